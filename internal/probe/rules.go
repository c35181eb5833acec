package probe

import (
	"fmt"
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
	for _, native := range file.Rules {
		if native.Pattern == "" || !loaded(text, native.Pattern) {
			continue
		}
		exclusion := triage.Exclusion{Kind: triage.ExcludedBySuppression, Name: native.Pattern, Path: shownPath, Line: native.Line}
		exclusion.Concern, exclusion.Reason = explain(job, native)
		found = append(found, exclusion)
	}
	return found
}

// loaded tells a rule that the detector reads from one that an export has left in a comment.
func loaded(text, pattern string) bool {
	// Reading the rules has replaced what is not UTF-8.
	valid := func(text string) string { return strings.ReplaceAll(strings.ToValidUTF8(text, ""), "\uFFFD", "") }
	return slices.ContainsFunc(strings.Split(text, "\n"), func(line string) bool {
		return strings.Contains(valid(line), valid(pattern)) && !strings.HasPrefix(strings.TrimSpace(line), "#")
	})
}

func explain(job *Job, native suppressions.Rule) (concern, reason string) {
	const hides = "the detector hides what it matches"
	var cause string
	for _, rule := range append([]suppressions.Rule{native}, job.Rules...) {
		if rule.Pattern != native.Pattern {
			continue
		}
		var state suppressions.State
		if state, cause = rule.Standing(job.Terms); state != suppressions.Active {
			continue
		}
		if rule.Job == "" || rule.Job == job.Name {
			return hides, fmt.Sprintf("%s (owner %s; remove when %s; expires %s)",
				rule.Reason, rule.Owner, rule.Removal, suppressions.FormatTime(rule.ExpiresAt))
		}
		cause = "it is limited to the job " + rule.Job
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
