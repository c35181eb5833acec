package triage

import (
	"fmt"
	"strings"

	"github.com/racedesk/racedesk/internal/text/lazyregexp"
	"github.com/racedesk/racedesk/suppressions"
)

// ExclusionKind is a way of keeping code or reports from the detector.
type ExclusionKind string

// The kinds of exclusion.
const (
	ExcludedByBuildTag    ExclusionKind = "build-tag"
	ExcludedByNorace      ExclusionKind = "norace"
	ExcludedByNoSanitize  ExclusionKind = "no-sanitize"
	ExcludedByIgnoreList  ExclusionKind = "ignore-list"
	ExcludedBySkip        ExclusionKind = "skipped-test"
	ExcludedByOption      ExclusionKind = "option"
	ExcludedBySuppression ExclusionKind = "native-suppression"
	// ExcludedChild is a process under a detector whose reports could not be collected.
	ExcludedChild ExclusionKind = "child-process"
)

// Exclusion is something that the detector was told not to see.
type Exclusion struct {
	Kind ExclusionKind `json:"kind"`
	// Name is the file, function, test, option or rule.
	Name string `json:"name"`
	Path string `json:"path,omitempty"`
	Line int    `json:"line,omitempty"`
	// Concern says why it needs a reason, such as "this change adds it". Empty when it needs none.
	Concern string `json:"concern,omitempty"`
	Reason  string `json:"reason,omitempty"`
	// ReasonAdded is true when the change itself brings the reason.
	ReasonAdded bool `json:"reason_added,omitempty"`
}

// Excusable reports whether a reason in the policy can explain the exclusion. One has no owner and no
// expiry, so it cannot stand in for a suppression, nor for all of them at once.
func (e Exclusion) Excusable() bool {
	return e.Kind != ExcludedBySuppression && !e.sets("suppressions") && !e.sets("report_bugs")
}

func (e Exclusion) sets(option string) bool {
	return e.Kind == ExcludedByOption && strings.HasPrefix(e.Name, option+"=")
}

// Unexplained reports whether the exclusion blocks the run, at whatever time and under whatever policy.
func (e Exclusion) Unexplained() bool {
	if e.Excusable() {
		return e.Concern != "" && e.Reason == ""
	}
	rule, explained := e.nativeRule()
	if !explained {
		return true
	}
	state, _ := rule.Standing(suppressions.Terms{Now: rule.ExpiresAt})
	return state == suppressions.Draft
}

// HidesUnapproved is the concern about a rule that was approved for certain races, and given to the detector.
const HidesUnapproved = "the detector hides all that it matches, and not only the races that it was approved for"

// NativeReason is the reason of a rule that the detector applied. It holds the rule's four parts.
func NativeReason(rule suppressions.Rule) string {
	return fmt.Sprintf("%s (owner %s; remove when %s; expires %s)", rule.Reason, rule.Owner, rule.Removal, suppressions.FormatTime(rule.ExpiresAt))
}

var nativeReasonForm = lazyregexp.New(`(?s)^(.+) \(owner (.+?); remove when (.+); expires (\S+)\)$`)

// nativeRule reads what NativeReason wrote, so that a record's word for the rule need not be taken.
func (e Exclusion) nativeRule() (suppressions.Rule, bool) {
	m := nativeReasonForm.FindStringSubmatch(e.Reason)
	if m == nil || e.Kind != ExcludedBySuppression {
		return suppressions.Rule{}, false
	}
	expiry, err := suppressions.ParseTime(m[4])
	return suppressions.Rule{
		Target: suppressions.ByPattern, Pattern: e.Name,
		Reason: m[1], Owner: m[2], Removal: suppressions.Condition{Kind: suppressions.Manual, Text: m[3]}, ExpiresAt: expiry,
	}, err == nil
}

// Blocks says why the exclusion blocks a run that is held to the terms, if it does.
func (e Exclusion) Blocks(terms suppressions.Terms) (reason Reason, blocks bool) {
	reason = Reason{Code: CodeUnexplainedExclusion, Message: fmt.Sprintf("%s %s: %s", e.Kind, e.Name, e.Concern)}
	excuse := "or give a reason: " + InitCommand + " asks for one, and puts `exclusions: [" + e.Entry("REASON") + "]` into .racedesk.yaml."
	_, explained := e.nativeRule()
	_, unreadable := suppressions.ParsePattern(e.Name)
	switch {
	case e.Kind == ExcludedByNoSanitize:
		reason.Remedy = "Let the detector instrument it, " + excuse
	case e.Excusable():
		reason.Remedy = "Remove it, " + excuse
	case e.sets("report_bugs"):
		reason.Remedy = "Remove it, and run again. That run prints the command that gives each known race a rule."
	case e.sets("suppressions"):
		reason.Remedy = "Take the file from the detector and pass it to 'racedesk run --suppressions', or name it by a path with no variable in it."
	case unreadable != nil:
		reason.Remedy = "Mend what that names. An entry under exclusions in .racedesk.yaml does not excuse it."
	case explained || strings.Contains(e.Concern, "it expired on "):
		reason.Remedy = "Remove the rule, or have its owner renew it, with `# expires: " + suppressions.FormatTime(terms.DefaultExpiry()) + "` in the place of that line."
	case strings.Contains(e.Concern, "it is too broad"):
		reason.Remedy = "Remove the rule, and run again. That run prints the command that gives each race that it hid a narrow one."
	default:
		reason.Remedy = "Remove the rule, or have " + InitCommand + " put `# owner:`, `# reason:`, `# remove-when:` and `# expires:` above it. " +
			"An entry under exclusions in .racedesk.yaml does not excuse it."
	}
	if rule, explained := e.nativeRule(); explained {
		state, problem := rule.Standing(terms)
		reason.Message += ", and " + problem
		return reason, state != suppressions.Active
	}
	return reason, e.Unexplained()
}
