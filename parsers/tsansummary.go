package parsers

import (
	"bytes"
	"slices"

	"github.com/racedesk/racedesk/internal/text/lazyregexp"
)

// loneTSanSummary keeps a report of which only the last line is left. Crashes have such a line too.
func (s *scanner) loneTSanSummary(before, after []byte) bool {
	_, title := tsanKind(after)
	if title == "" || s.isSentence(before) {
		return false
	}
	// A report that ran past the limits, or that a tool quotes again, is already counted.
	if !s.stream(before).tsan.summarised(after) {
		r := s.startTSan(before, nil, []byte(title), "")
		r.plausible, r.grammar.(*tsanReport).site = true, summarySite(after, &s.names)
		s.closeReport(r)
	}
	return true
}

// longTitle matches the titles that go on after their start in tsanTitles.
var longTitle = lazyregexp.New(
	`^(?:lock-order-inversion \(potential deadlock\)|unlock of an unlocked mutex \(or by a wrong thread\)|signal-unsafe call inside of a signal|` +
		`data race on vptr \(ctor/dtor vs virtual call\)|heap-use-after-free \(virtual call vs free\)|use of an invalid mutex \(e.g. uninitialized or destroyed\))`)

// summarySite reads the frame in "TITLE PLACE in FUNCTION", where the place is a line or a module's offset.
func summarySite(summary []byte, names *arena) []Frame {
	_, title := tsanKind(summary)
	place, function, _ := bytes.Cut(summary[max(len(title), len(longTitle.Find(summary))):], []byte(" in "))
	if place = bytes.TrimSpace(place); title == "" || len(place) == 0 {
		return nil
	}
	if len(function) == 0 {
		function = []byte("<null>")
	}
	if place[0] == '(' {
		place = append([]byte("<null> "), place...)
	}
	frame := parseTSanFrame(slices.Concat(function, []byte(" "), place), names)
	if frame.File == "" && frame.Module == "" {
		return nil
	}
	return []Frame{frame}
}

func (t *tsanReport) hasFrames() bool {
	return slices.ContainsFunc(t.conflict.Accesses, func(a Access) bool { return len(a.Stack)+len(a.Creation) > 0 })
}

// standOnSummary gives a report that has lost its stacks the one frame that is left.
func (t *tsanReport) standOnSummary() {
	c := t.conflict
	if t.site == nil {
		return
	}
	if len(c.Accesses) == 0 {
		c.Accesses = []Access{{}}
	}
	if c.Kind == ThreadLeak {
		c.Accesses[0].Creation = t.site
	} else {
		c.Accesses[0].Stack = t.site
	}
}
