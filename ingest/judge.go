package ingest

import (
	"cmp"
	"slices"

	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/triage"
)

// gatherGrounds collects what the store knows that bears on the verdict.
func (in *intake) gatherGrounds() error {
	in.run.Project, in.run.Detector = in.project.Name, in.detector()
	in.grounds.LogProblem = cmp.Or(in.grounds.LogProblem, in.upload.Lost)
	query := BaselineQuery{Job: in.run.Job, Detector: in.run.Detector, head: in.run.Commit}
	if in.record != nil {
		in.run.Command = in.record.Command
		query.Commit, in.grounds.AllowAttested = in.record.BaseCommit, in.project.AllowAttested
		for _, log := range in.logs {
			received := store.ReceivedLog{SHA256: log.SHA256, HasMarker: log.HasMarker}
			for _, leak := range log.Leaks {
				received.Leaks = append(received.Leaks, store.Leak(leak))
			}
			in.grounds.Received = append(in.grounds.Received, received)
		}
	}
	return in.store.View(func(tx *store.Tx) (err error) {
		if in.grounds.MaxDays, err = in.maxRuleDays(tx); err != nil {
			return err
		}
		if in.grounds.Earlier, err = in.earlierRuns(tx); err != nil {
			return err
		}
		if len(in.fingerprints()) == 0 && len(in.grounds.Earlier) == 0 {
			return nil
		}
		baseline, err := Baseline(tx, in.project, query)
		if baseline.Comparable || len(baseline.Fingerprints) > 0 {
			in.grounds.Baseline = &baseline
		}
		return err
	})
}

// maxRuleDays takes the record's word only where the run may set the policy, or there is none yet.
func (in *intake) maxRuleDays(tx *store.Tx) (int, error) {
	stored, err := tx.Policy(in.project)
	if err != nil {
		return 0, err
	}
	if in.record != nil && !in.run.Trust.Untrusted() && (stored.Run == 0 || in.run.OnDefaultBranch(in.project)) {
		return in.record.MaxSuppressionDays, nil
	}
	kept, err := keptPolicy(tx, in.project)
	if err != nil {
		return 0, err
	}
	return kept.MaxSuppressionDays, nil
}

func (in *intake) detector() string {
	if in.record != nil {
		return in.record.Detector
	}
	for _, log := range in.logs {
		if len(log.Reports) == 0 {
			continue
		}
		return string(log.Reports[0].Conflict.Detector.Info().Family)
	}
	return ""
}

func (in *intake) fingerprints() map[string]bool {
	set := map[string]bool{}
	for _, log := range in.logs {
		for _, report := range log.Reports {
			set[report.Fingerprint] = true
		}
	}
	return set
}

// earlierRuns finds the runs of the same commit and job that reported what this one does not, so
// that pressing "re-run" until the race hides does not pass. A bare log can never pass, and needs none.
func (in *intake) earlierRuns(tx *store.Tx) ([]triage.ID, error) {
	if in.record == nil || !triage.IsCommitHash(in.run.Commit) {
		return nil, nil
	}
	var earlier []triage.ID
	known := in.fingerprints()
	for run, err := range tx.DistinctCommitRuns(in.project, in.run.Commit) {
		if err != nil {
			return nil, err
		}
		if run.RaceCount == 0 || !run.SameJob(in.run) {
			continue
		}
		same, err := in.isSameWorkload(tx, run)
		if err != nil {
			return nil, err
		}
		if !same {
			continue
		}
		occurrences, err := tx.RunOccurrences(run.ID)
		if err != nil {
			return nil, err
		}
		before := len(known)
		for _, occurrence := range occurrences {
			known[occurrence.Fingerprint] = true
		}
		if len(occurrences) == 0 {
			// All it has is a sign of a race with no report.
			known[""] = true
		}
		if len(known) > before {
			earlier = append(earlier, run.ID)
		}
	}
	return earlier, nil
}

// isSameWorkload tells jobs with no name apart by their records too, since another script's has no command.
func (in *intake) isSameWorkload(tx *store.Tx, run triage.Run) (bool, error) {
	if run.Job != "" {
		return true, nil
	}
	record, err := tx.Record(run.ID)
	return record != nil && record.TestTarget == in.record.TestTarget && record.WorkloadProfile == in.record.WorkloadProfile, err
}

func (in *intake) judge() (err error) {
	if in.verdict, err = in.decide(nil); err != nil {
		return err
	}
	verdict, run := in.verdict, &in.run
	run.Reasons, run.RaceCount, run.FirstConflict = verdict.Reasons, verdict.RaceCount, verdict.FirstConflict
	run.Result, run.Scope = verdict.Result, verdict.Scope
	if baseline := in.grounds.Baseline; baseline != nil {
		// The rest of the base's fingerprints would be stored again with every run.
		baseline.Fingerprints = slices.DeleteFunc(baseline.Fingerprints, func(fingerprint string) bool {
			return !slices.ContainsFunc(verdict.Findings, func(f triage.Finding) bool { return f.Fingerprint == fingerprint })
		})
	}
	return nil
}
