package probe

import (
	"slices"

	"github.com/racedesk/racedesk/internal/checkout/declarations"
	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/suppressions"
	"github.com/racedesk/racedesk/triage"
)

// Excuses is what a hook needs to tell whether the job's rules excuse a process's conflicts, and so
// whether the job may go on. The verdict judges them again.
type Excuses struct {
	Job   string
	Root  string
	Rules []suppressions.Rule
	Terms suppressions.Terms
}

// Excuses returns the job's rules in a form that can be handed to a hook as JSON.
func (j *Job) Excuses() Excuses {
	return Excuses{Job: j.Name, Root: j.Root, Rules: j.Rules, Terms: j.Terms}
}

// Cover reports whether there are conflicts, and rules excuse them all.
func (e Excuses) Cover(conflicts []parsers.Conflict) bool {
	names := declarations.In(e.Root)
	return len(conflicts) > 0 && len(e.Rules) > 0 && !slices.ContainsFunc(conflicts, func(conflict parsers.Conflict) bool {
		conflict = names.Name(conflict)
		subject := triage.Report{Conflict: conflict, Fingerprint: triage.Fingerprint(conflict)}.Subject(e.Job)
		judgement := suppressions.Judge(e.Rules, subject, e.Terms)
		return judgement == nil || !judgement.Excused
	})
}
