package ingest

import "github.com/racedesk/racedesk/internal/store"

// requireDetector holds a stress test to the policy of the default branch, whatever its record says.
func (in *intake) requireDetector() error {
	if !in.record.IsStress() {
		return nil
	}
	return in.store.View(func(tx *store.Tx) (err error) {
		accepted := in.policy
		if accepted == nil || !in.run.OnDefaultBranch(in.project) {
			if accepted, err = keptPolicy(tx, in.project); err != nil {
				return err
			}
		}
		in.record.DetectorRequired = in.record.DetectorRequired || accepted.RequiresDetector(in.run.Job)
		return nil
	})
}
