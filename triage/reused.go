package triage

import (
	"slices"
	"time"

	"github.com/racedesk/racedesk/internal/text/plural"
)

// Reused is a Go package for which an earlier clean run of the same binary and inputs stands.
type Reused struct {
	Package string    `json:"package"`
	At      time.Time `json:"at"`
	Commit  string    `json:"commit"`
	RunID   string    `json:"run_id"`
}

// IsSample reports whether a run's silence counts towards a rate: it has a record, and ran all its tests itself.
func (r *Record) IsSample() bool { return r != nil && len(r.Reused) == 0 }

func reusedScope(reused []Reused) string {
	if len(reused) == 0 {
		return ""
	}
	oldest := slices.MinFunc(reused, func(a, b Reused) int { return a.At.Compare(b.At) })
	return plural.Count(len(reused), "package") + " reused from clean runs since " + oldest.At.UTC().Format("2006-01-02 15:04 UTC")
}
