package suppressions

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"golang.org/x/mod/semver"

	"github.com/racedesk/racedesk/internal/text/plural"
)

const (
	week = 7 * day
	// keptWeeks is how long the hits of single weeks are kept.
	keptWeeks = 26
	// A rule is stale after this many runs without a hit, or after staleAfter with at least one such
	// run. Staleness only puts a rule on the agenda, so a rare race that trips it loses nothing.
	staleRuns  = 10
	staleAfter = 30 * day
)

// Usage is what runs have shown of a rule.
type Usage struct {
	// Hits counts the runs in which the rule matched, in racedesk or in the detector.
	Hits int `json:"hits"`
	// NativeHits counts the reports that the detector itself hid under the rule.
	NativeHits int       `json:"native_hits"`
	LastHitAt  time.Time `json:"last_hit_at,omitzero"`
	// ByWeek maps the Monday of a week, as YYYY-MM-DD, to the week's hits.
	ByWeek map[string]int `json:"by_week,omitempty"`
	// Drift holds fingerprints that the rule matched without being approved for them.
	Drift []string `json:"drift,omitempty"`
	// DriftVariables says what raced in those matches, each as NAME@FINGERPRINT.
	DriftVariables []string `json:"drift_variables,omitempty"`
	// QuietRuns counts the runs since the last hit that would have hit the rule.
	QuietRuns int `json:"quiet_runs"`
}

// drifted is all that a meeting must have seen to have answered the drift.
func (u Usage) drifted() []string { return slices.Concat(u.Drift, u.DriftVariables) }

// AddHit counts one run in which the rule matched.
func (u *Usage) AddHit(now time.Time) {
	u.Hits, u.LastHitAt, u.QuietRuns = u.Hits+1, now, 0
	if u.ByWeek == nil {
		u.ByWeek = map[string]int{}
	}
	u.ByWeek[weekOf(now, 0)]++
	oldest := weekOf(now, keptWeeks)
	maps.DeleteFunc(u.ByWeek, func(monday string, _ int) bool { return monday < oldest })
}

func dayOf(t time.Time) string { return t.UTC().Format(time.DateOnly) }

// weekOf relies on the zero time, from which Truncate counts, being a Monday.
func weekOf(t time.Time, weeksAgo int) string {
	return dayOf(t.Truncate(week).Add(-time.Duration(weeksAgo) * week))
}

// Weekly gives the hits of each of the last weeks, ending with this one.
func (u Usage) Weekly(now time.Time, weeks int) []int {
	hits := make([]int, weeks)
	for i := range hits {
		hits[i] = u.ByWeek[weekOf(now, weeks-1-i)]
	}
	return hits
}

func (u Usage) staleness(rule Rule, now time.Time) string {
	since := rule.CreatedAt
	if u.LastHitAt.After(since) {
		since = u.LastHitAt
	}
	if !rule.CountsHits() || u.QuietRuns == 0 || (u.QuietRuns < staleRuns && now.Sub(since) < staleAfter) {
		return ""
	}
	return "it matched nothing in the last " + plural.Count(u.QuietRuns, "run") + " that would have hit it"
}

// Facts are what the world outside a rule says of its removal condition.
type Facts struct {
	// Dependencies maps a module or crate to its version in the latest run of the default branch that had it.
	Dependencies map[string]string
	// Closed holds the issues that are closed and the pull requests that are merged, by Condition.IssueKey.
	Closed map[string]bool
	// Verified holds the fingerprints whose fix is verified.
	Verified map[string]bool
}

// ConditionMet reports whether the rule's removal condition holds, and says how it stands.
func (r Rule) ConditionMet(usage Usage, facts Facts, now time.Time) (bool, string) {
	switch c := r.Removal; c.Kind {
	case OnDate:
		date, err := ParseTime(c.Date)
		if err == nil && !now.Before(date) {
			return true, c.Date + " has come"
		}
		return false, "not yet"
	case NotHit:
		return c.Runs > 0 && usage.QuietRuns >= c.Runs, "not hit in the last " + plural.Count(usage.QuietRuns, "run") + " that would have hit it"
	case IssueClosed:
		if facts.Closed[c.IssueKey()] {
			return true, c.String()
		}
		return false, "not known to be closed or merged"
	case Dependency:
		version, known := facts.Dependencies[c.Module]
		if !known {
			return false, "no run of the default branch has shown a version of " + c.Module
		}
		// Compare puts a version that it cannot read below all others.
		return semver.IsValid(asSemver(c.Version)) && semver.Compare(asSemver(version), asSemver(c.Version)) >= 0, c.Module + " is at " + version
	case FixVerified:
		verified := 0
		for _, fingerprint := range r.Fingerprints {
			if facts.Verified[fingerprint] {
				verified++
			}
		}
		if verified == 0 {
			return false, "no fix is verified yet"
		}
		return verified == len(r.Fingerprints), fmt.Sprintf("the fix is verified for %d of %s", verified, plural.Count(len(r.Fingerprints), "cluster"))
	}
	return false, ""
}
