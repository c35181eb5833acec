package triage

import "github.com/racedesk/racedesk/internal/text/printable"

// maxShapes is how many shapes of one fingerprint a run keeps apart. More are counted with the first.
const maxShapes = 16

// Reported is all of a run's conflicts of one shape.
type Reported struct {
	Shape Shape
	// Sample is the best of them. Occurrence lacks the IDs, which filing gives it.
	Sample     Sample
	Occurrence Occurrence
	// After is the position of the one that came first in its process, and -1 if there is none.
	After int
}

// Reports sorts the conflicts of a run's logs by shape, in order of appearance.
func (v Verdict) Reports(logs []Log, source Source) []Reported {
	findings := map[string]Finding{}
	for _, finding := range v.Findings {
		findings[finding.Fingerprint] = finding
	}
	var all []Reported
	byShape, byFingerprint := map[string]int{}, map[string][]int{}
	for logIndex, log := range v.Record.Explain(logs) {
		// The output of Go's packages can be interleaved.
		leaders := map[string]int{}
		for _, report := range log.Reports {
			conflict, fingerprint := report.Conflict, report.Fingerprint
			if fingerprint == "" {
				continue
			}
			sample := Sample{Conflict: conflict, Checkout: v.Checkout, Source: source.For(v.Checkout, conflict), Log: logIndex}
			shape := ShapeOf(fingerprint, sample)
			at, seen := byShape[shape.Key()]
			if known := byFingerprint[fingerprint]; !seen && len(known) >= maxShapes {
				at = known[0]
			} else if !seen {
				at = len(all)
				byShape[shape.Key()], byFingerprint[fingerprint] = at, append(known, at)
				all = append(all, Reported{Shape: shape, Sample: sample, After: -1, Occurrence: Occurrence{
					Fingerprint: fingerprint, Baseline: findings[fingerprint].Baseline, Excused: findings[fingerprint].Excused(),
					Log: logIndex, Lines: conflict.Lines, Test: printable.Truncate(conflict.Test, maxTestName), Forced: v.Record.Forced(fingerprint),
				}})
			} else if sample.Quality() > all[at].Sample.Quality() {
				all[at].Sample = sample
			}
			all[at].Occurrence.Count += 1 + report.Repeats
			if leader, led := leaders[conflict.Package]; conflict.First {
				all[at].Occurrence.First, leaders[conflict.Package] = true, at
			} else if led && leader != at && all[at].After < 0 {
				all[at].After = leader
			}
		}
	}
	return all
}

// maxTestName keeps a generated subtest's name from filling the store.
const maxTestName = 120
