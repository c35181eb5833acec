package triage

import (
	"fmt"
	"slices"
	"strings"

	"github.com/racedesk/racedesk/internal/text/plural"
	"github.com/racedesk/racedesk/suppressions"
)

// RuleWarnings says which of a job's rules, and of the detector's own, are about to expire, and which matched
// nothing. With no server, nothing else would.
func (v Verdict) RuleWarnings(rules []suppressions.Rule, terms suppressions.Terms) (warnings []string) {
	rules = slices.Clone(rules)
	for _, e := range v.Record.Exclusions {
		rule, explained := e.nativeRule()
		if explained && !slices.ContainsFunc(rules, func(known suppressions.Rule) bool { return known.Pattern == rule.Pattern }) {
			rules = append(rules, rule)
		}
	}
	var expiring, unmatched []string
	for _, rule := range rules {
		if rule.Job != "" && rule.Job != v.Record.Job || rule.Detector != "" && rule.Detector != v.Record.Detector {
			continue
		}
		item := suppressions.Assess(suppressions.Entry{Rule: rule}, suppressions.Usage{}, suppressions.Facts{}, terms)
		if item.Has(suppressions.NeedExpiring) {
			expiring = append(expiring, fmt.Sprintf("%s on %s (%s)", rule.Name(), suppressions.FormatTime(rule.ExpiresAt), rule.Owner))
		}
		if rule.CountsHits() && !v.matches(rule) {
			unmatched = append(unmatched, rule.Name())
		}
	}
	if len(expiring) > 0 {
		warnings = append(warnings, fmt.Sprintf("%s will soon expire, and then excuse nothing: %s.", plural.Count(len(expiring), "rule"), someOf(expiring)))
	}
	// A run that was cut short says nothing of a rule.
	if len(unmatched) > 0 && !hasCode(v.Reasons, CodeBuildFailed, CodeTimeout, CodeCrashed, CodeNotInstrumented, CodeNothingRan, CodeMarkerMissing) {
		warnings = append(warnings, fmt.Sprintf("%s matched nothing in this run, which a rare race can also cause: %s.", plural.Count(len(unmatched), "rule"), someOf(unmatched)))
	}
	return warnings
}

func (v Verdict) matches(rule suppressions.Rule) bool {
	return slices.ContainsFunc(v.NativeHits, func(hit NativeHit) bool { return hit.Pattern == rule.Pattern }) ||
		slices.ContainsFunc(v.Findings, func(f Finding) bool {
			return rule.Matches(Report{Conflict: f.Conflict, Fingerprint: f.Fingerprint}.Subject(v.Record.Job))
		})
}

func someOf(names []string) string {
	const most = 5
	if len(names) > most {
		names = append(names[:most:most], fmt.Sprintf("and %d more", len(names)-most))
	}
	return strings.Join(names, ", ")
}
