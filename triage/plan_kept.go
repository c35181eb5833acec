package triage

import (
	"math"
	"path"
	"slices"
	"strconv"
	"time"
)

// PlanFor returns the record's plan for a fingerprint, if it has one that can be replayed.
func (r *Record) PlanFor(fingerprint string) (Plan, bool) {
	if r != nil && r.Schedules != nil && fingerprint != "" {
		for _, plan := range r.Schedules.Plans {
			if plan.Fingerprint == fingerprint && plan.Check() == nil {
				return plan, true
			}
		}
	}
	return Plan{}, false
}

// Forced reports whether a fingerprint showed only after the command's own run.
func (r *Record) Forced(fingerprint string) bool {
	return r != nil && r.Schedules != nil && slices.Contains(r.Schedules.Forced, fingerprint)
}

// StoredPlan is a plan as a server keeps it.
type StoredPlan struct {
	Plan Plan `json:"plan"`
	// Run brought it, or else the person By sent it.
	Run    ID        `json:"run,omitempty"`
	By     string    `json:"by,omitempty"`
	Commit string    `json:"commit,omitempty"`
	At     time.Time `json:"at"`
	// Proposed is true for the plan of a run off the default branch, whose code may never be merged.
	Proposed bool `json:"proposed,omitempty"`
}

// Beats reports whether a plan is to be kept in place of another. Of two that are equally sure to
// fire, the newer one is likelier to fit the code.
func (s StoredPlan) Beats(other StoredPlan) bool {
	own, others := s.Plan.Rate.surety(), other.Plan.Rate.surety()
	switch {
	case own != others:
		return own > others
	case s.Proposed != other.Proposed:
		return other.Proposed
	}
	return !s.At.Before(other.At)
}

// surety is the rate that can be relied on, so that 1 of 1 runs ranks below 18 of 20.
// From 9 in 10 all plans are as good, or a perfect one could never be renewed.
func (h Hits) surety() float64 { return min(h.lowerBound(), Hits{9, 10}.lowerBound()) }

// lowerBound is that of Wilson's 95% interval.
func (h Hits) lowerBound() float64 {
	if h.Hits <= 0 || h.Hits > h.Runs {
		return 0
	}
	const z = 1.96
	hits, runs := float64(h.Hits), float64(h.Runs)
	return (hits + z*z/2 - z*math.Sqrt(hits*(runs-hits)/runs+z*z/4)) / (runs + z*z)
}

// VariantFor chooses, among variants, the one whose race a plan fires: by its lines, or else the one
// seen last. It returns false if none has the plan's fingerprint.
func (p *Plan) VariantFor(variants []Variant) (best Variant, found bool) {
	most := -1
	for _, variant := range variants {
		if variant.Fingerprint != p.Fingerprint || variant.Reports == 0 {
			continue
		}
		fit := 0
		for _, step := range p.Steps {
			if step.Access && slices.Contains(variant.Lines, path.Base(step.File)+":"+strconv.Itoa(step.Line)) {
				fit++
			}
		}
		if fit > most || fit == most && variant.LastSeen.Run > best.LastSeen.Run {
			best, most = variant, fit
		}
	}
	return best, most >= 0
}
