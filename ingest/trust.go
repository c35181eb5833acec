package ingest

import (
	"errors"
	"slices"

	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/suppressions"
	"github.com/racedesk/racedesk/triage"
)

// settleTrust lowers the run's trust for what its sender did not say.
func (in *intake) settleTrust() error {
	return in.store.View(func(tx *store.Tx) error {
		pull, _, err := tx.OpenPull(in.project, in.run.PR)
		if pull.Fork {
			in.run.Trust = triage.Fork
		}
		return err
	})
}

// dropForeignRules keeps, of the suppression file that came from a fork, only the rules that the
// default branch has too. Otherwise a change could excuse its own races.
func (in *intake) dropForeignRules() error {
	if !in.run.Trust.Untrusted() || len(in.grounds.Rules) == 0 {
		return nil
	}
	accepted, err := store.Read(in.store, in.acceptedRules)
	var kept []suppressions.Rule
	for _, rule := range in.grounds.Rules {
		// The default branch's copy is the one kept, so that its expiry and its limits hold.
		if i := slices.IndexFunc(accepted, func(other suppressions.Rule) bool { return other.Key() == rule.Key() }); i >= 0 {
			kept = append(kept, accepted[i])
		}
	}
	if len(kept) < len(in.grounds.Rules) {
		in.bundle.SkipRules("only its rules that the default branch has too were used, since the run is not the project's own")
	}
	in.grounds.Rules = kept
	return err
}

// acceptedRules gives the suppression file of the job's latest run on the default branch or, for a
// job that does not run there, of the run that set the policy.
func (in *intake) acceptedRules(tx *store.Tx) ([]suppressions.Rule, error) {
	latest, err := BaselineQuery{Job: in.run.Job}.latest(tx, in.project, false)
	kept, failure := tx.Policy(in.project)
	if latest.ID == 0 {
		latest.ID = kept.Run
	}
	if err := errors.Join(err, failure); err != nil || latest.ID == 0 {
		return nil, err
	}
	grounds, err := tx.VerdictInputs(latest.ID)
	return grounds.Rules[:len(grounds.Rules)-grounds.Registered], err
}
