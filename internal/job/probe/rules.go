package probe

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/racedesk/racedesk/suppressions"
	"github.com/racedesk/racedesk/triage"
)

// NativeRules lists the rules in the file that a suppressions= option names.
func NativeRules(job *Job, path string) []triage.Exclusion {
	text, err := os.ReadFile(path)
	if err != nil {
		return []triage.Exclusion{unreadRules(job.Shown(path), err)}
	}
	return NativeRuleText(job, job.Shown(path), string(text))
}

// NativeRuleText lists rules that the detector itself applied. One is explained when it, or a rule
// of the job with the same pattern, has an owner, a reason, a removal condition and time left.
func NativeRuleText(job *Job, shownPath, text string) []triage.Exclusion {
	file, err := suppressions.Read([]byte(text))
	if err != nil {
		return []triage.Exclusion{unreadRules(shownPath, err)}
	}
	var found []triage.Exclusion
	lines := strings.Split(lineEnds.Replace(text), "\n")
	badDate := slices.IndexFunc(file.Warnings, func(warning string) bool { return strings.Contains(warning, ": expires: ") })
	for _, native := range file.Rules {
		// An export leaves a rule that is not in force in a comment.
		if native.Pattern == "" || native.Line > 0 && native.Line <= len(lines) && strings.HasPrefix(strings.TrimSpace(lines[native.Line-1]), "#") {
			continue
		}
		exclusion := triage.Exclusion{Kind: triage.ExcludedBySuppression, Name: native.Pattern, Path: shownPath, Line: native.Line}
		exclusion.Concern, exclusion.Reason = explain(job, native)
		// A date that cannot be read is only missing from the rule, and a warning names it.
		if exclusion.Reason == "" && native.ExpiresAt.IsZero() && badDate >= 0 {
			exclusion.Concern += " (" + file.Warnings[badDate] + ")"
		}
		found = append(found, exclusion)
	}
	return found
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

func explain(job *Job, native suppressions.Rule) (concern, reason string) {
	const hides = "the detector hides what it matches"
	explained := func(rule suppressions.Rule) (string, string) {
		if rule.IsForCertainRaces() {
			return triage.HidesUnapproved, triage.NativeReason(rule)
		}
		return hides, triage.NativeReason(rule)
	}
	cause := native.ProblemIn(job.Name, job.Terms)
	if cause == "" {
		return explained(native)
	}
	for _, rule := range job.Rules {
		if rule.Pattern != native.Pattern {
			continue
		}
		if cause = rule.ProblemIn(job.Name, job.Terms); cause == "" {
			return explained(rule)
		}
	}
	return hides + ", and " + cause, ""
}

func unreadRules(path string, err error) triage.Exclusion {
	return triage.Exclusion{
		Kind: triage.ExcludedBySuppression, Name: path, Path: path,
		Concern: "the detector was given these rules, and racedesk cannot read them: " + err.Error(),
	}
}

// Shown returns an absolute path as a record spells it: relative to Root, if it lies below.
func (j *Job) Shown(path string) string {
	if relative, err := filepath.Rel(j.Root, path); err == nil && filepath.IsLocal(relative) {
		return filepath.ToSlash(relative)
	}
	return path
}
