package ingest

import (
	"errors"
	"slices"

	"github.com/racedesk/racedesk/internal/service/baselines"
	"github.com/racedesk/racedesk/internal/service/projects"
	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/suppressions"
	"github.com/racedesk/racedesk/triage"
)

// resolveTrust lowers the run's trust for what its sender did not say.
func (in *intake) resolveTrust() error {
	return in.store.View(func(tx *store.Tx) error {
		pull, _, err := tx.OpenPull(in.Project, in.Run.PR)
		if pull.Fork {
			in.Run.Trust = triage.Fork
		}
		return err
	})
}

// dropUntrustedRules keeps, of the suppression file that came from a fork, only the rules that the
// default branch has too. Otherwise a change could excuse its own races.
func (in *intake) dropUntrustedRules() error {
	if !in.Run.Trust.Untrusted() || len(in.Inputs.Rules) == 0 {
		return nil
	}
	accepted, err := store.Read(in.store, in.acceptedRules)
	var kept []suppressions.Rule
	for _, rule := range in.Inputs.Rules {
		// The default branch's copy is the one kept, so that its expiry and its limits hold.
		if i := slices.IndexFunc(accepted, func(other suppressions.Rule) bool { return other.Key() == rule.Key() }); i >= 0 {
			kept = append(kept, accepted[i])
		}
	}
	if len(kept) < len(in.Inputs.Rules) {
		in.bundle.SkipRules("only its rules that the default branch has too were used, since the run is not the project's own")
	}
	in.Inputs.Rules = kept
	return err
}

// acceptedRules gives the suppression file of the job's latest run on the default branch or, for a
// job that does not run there, of the run that set the policy.
func (in *intake) acceptedRules(tx *store.Tx) ([]suppressions.Rule, error) {
	latest, err := baselines.Query{Job: in.Run.Job}.Latest(tx, in.Project, false)
	kept, failure := tx.Policy(in.Project)
	if latest.ID == 0 {
		latest.ID = kept.Run
	}
	if err := errors.Join(err, failure); err != nil || latest.ID == 0 {
		return nil, err
	}
	inputs, err := tx.VerdictInputs(latest.ID)
	return inputs.Rules[:len(inputs.Rules)-inputs.Registered], err
}

// requireDetector holds a stress test to the policy of the default branch, whatever its record says.
func (in *intake) requireDetector() error {
	if !in.Record.IsStress() {
		return nil
	}
	return in.store.View(func(tx *store.Tx) (err error) {
		accepted := in.policy
		if accepted == nil || !in.Run.OnDefaultBranch(in.Project) {
			if accepted, err = projects.Policy(tx, in.Project); err != nil {
				return err
			}
		}
		in.Record.DetectorRequired = in.Record.DetectorRequired || accepted.RequiresDetector(in.Run.Job)
		return nil
	})
}
