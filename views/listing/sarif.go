package listing

import (
	"fmt"
	"io"
	"slices"

	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/triage"
	"github.com/racedesk/racedesk/views/sarif"
)

// NewSARIF returns a Writer of SARIF 2.1.0, with one result for each distinct fingerprint. Paths are
// relative to the checkout or, in a log that was made elsewhere, to the folder of the checkout's name.
func NewSARIF(out io.Writer, checkout triage.Checkout) Writer {
	return &sarifWriter{out: out, checkout: checkout, index: map[string]int{}}
}

type sarifWriter struct {
	out      io.Writer
	checkout triage.Checkout
	log      sarif.Log
	// index gives the place of a fingerprint among the findings, and -1 for one past the limit.
	index    map[string]int
	examples budget
}

func (w *sarifWriter) Conflict(log string, conflict parsers.Conflict) error {
	fingerprint := triage.Fingerprint(conflict)
	i, seen := w.index[fingerprint]
	switch {
	case !seen && (len(w.log.Findings) == sarif.MaxResults || !w.examples.takes(conflict)):
		if len(w.index) < maxListed {
			w.index[fingerprint] = -1
		}
		w.log.Omitted++
	case !seen:
		w.index[fingerprint] = len(w.log.Findings)
		w.log.Findings = append(w.log.Findings, sarif.Finding{
			Finding: triage.Finding{Conflict: conflict, Fingerprint: fingerprint, Count: 1}, Checkout: w.checkoutOf(conflict), LogName: log,
		})
	case i >= 0:
		finding := &w.log.Findings[i]
		if finding.Count++; conflict.Complete && !finding.Conflict.Complete && w.examples.takes(conflict) {
			finding.Conflict, finding.Checkout, finding.LogName = conflict, w.checkoutOf(conflict), log
		}
	}
	return nil
}

func (w *sarifWriter) checkoutOf(conflict parsers.Conflict) triage.Checkout {
	if slices.ContainsFunc(w.checkout.Sites(conflict), func(site triage.Site) bool { return site.Path != "" }) {
		return w.checkout
	}
	return triage.Checkout{Name: w.checkout.Name}
}

func (w *sarifWriter) Summary(log string, summary parsers.Summary) {
	for _, p := range summary.Problems {
		w.log.Problems = append(w.log.Problems, fmt.Sprintf("%s at %s:%d: %s", p.Kind, log, p.Line, p.Message))
	}
}

func (w *sarifWriter) Close() error { return sarif.Write(w.out, w.log) }
