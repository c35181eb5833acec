package verdicts

import (
	"maps"
	"slices"

	"github.com/racedesk/racedesk/internal/service/baselines"
	"github.com/racedesk/racedesk/internal/service/projects"
	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/triage"
)

// gatherInputs collects what the store knows that bears on the verdict.
func (s *Service) gatherInputs(e *Evaluation) error {
	e.Run.Project, e.Run.Detector = e.Project.Name, e.detector()
	if e.Record != nil {
		e.Run.Command = e.Record.Command
		e.Inputs.AllowAttested = e.Project.AllowAttested
		for _, log := range e.Logs {
			e.Inputs.Received = append(e.Inputs.Received, store.ReceivedLog{SHA256: log.SHA256, HasMarker: log.HasMarker, Leaks: log.Leaks})
		}
	}
	return s.store.View(func(tx *store.Tx) (err error) {
		if e.Inputs.MaxDays, err = e.maxRuleDays(tx); err != nil {
			return err
		}
		if e.Inputs.Earlier, err = e.earlierRuns(tx); err != nil {
			return err
		}
		if len(e.fingerprints()) == 0 && len(e.Inputs.Earlier) == 0 {
			return nil
		}
		return e.gatherBaseline(tx)
	})
}

func (e *Evaluation) gatherBaseline(tx *store.Tx) error {
	own := e.fingerprints()
	all := maps.Clone(own)
	for _, id := range e.Inputs.Earlier {
		occurrences, err := tx.RunOccurrences(id)
		if err != nil {
			return err
		}
		for _, occurrence := range occurrences {
			all[occurrence.Fingerprint] = true
		}
	}
	fingerprints := slices.Sorted(maps.Keys(all))
	baseline, err := baselines.Compare(tx, e.Project, baselines.QueryOf(e.Run, e.Record), fingerprints, func(fingerprint string) triage.Hits {
		if own[fingerprint] && !e.Record.Forced(fingerprint) {
			return triage.Hits{Hits: 1, Runs: 1}
		}
		return triage.Hits{Runs: 1}
	})
	if baseline.Comparable || len(baseline.Fingerprints) > 0 {
		baseline.Keep(fingerprints)
		e.Inputs.Baseline = &baseline
	}
	return err
}

// maxRuleDays takes the record's word only where the run may set the policy, or there is none yet.
func (e *Evaluation) maxRuleDays(tx *store.Tx) (int, error) {
	stored, err := tx.Policy(e.Project)
	if err != nil {
		return 0, err
	}
	if e.Record != nil && !e.Run.Trust.Untrusted() && (stored.Run == 0 || e.Run.OnDefaultBranch(e.Project)) {
		return e.Record.MaxSuppressionDays, nil
	}
	kept, err := projects.Policy(tx, e.Project)
	if err != nil {
		return 0, err
	}
	return kept.MaxSuppressionDays, nil
}

func (e *Evaluation) detector() string {
	if e.Record != nil {
		return e.Record.Detector
	}
	for _, log := range e.Logs {
		if len(log.Reports) == 0 {
			continue
		}
		return string(log.Reports[0].Conflict.Detector.Info().Family)
	}
	return ""
}

func (e *Evaluation) fingerprints() map[string]bool {
	set := map[string]bool{}
	for _, log := range e.Record.Explain(e.Logs) {
		for _, report := range log.Reports {
			set[report.Fingerprint] = true
		}
	}
	return set
}

// earlierRuns finds the runs of the same commit and job that reported what this one does not, so
// that pressing "re-run" until the race hides does not pass. A bare log can never pass, and needs none.
func (e *Evaluation) earlierRuns(tx *store.Tx) ([]triage.ID, error) {
	if e.Record == nil || !triage.IsCommitHash(e.Run.Commit) {
		return nil, nil
	}
	var earlier []triage.ID
	known := e.fingerprints()
	noteVariables(known, e.Record)
	for run, err := range tx.DistinctCommitRuns(e.Project, e.Run.Commit) {
		if err != nil {
			return nil, err
		}
		if run.RaceCount == 0 || !run.SameJob(e.Run) {
			continue
		}
		same, err := e.isSameWorkload(tx, run)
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
		record, err := tx.Record(run.ID)
		if err != nil {
			return nil, err
		}
		before := len(known)
		noteVariables(known, record)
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

// noteVariables adds what raced to a set of fingerprints, since a rule may excuse a fingerprint for one variable only.
func noteVariables(set map[string]bool, record *triage.Record) {
	if record == nil {
		return
	}
	for _, explained := range record.Explained {
		if explained.Variable != "" {
			set["variable "+explained.Variable] = true
		}
	}
}

// isSameWorkload tells jobs with no name apart by their records too, since another script's has no command.
func (e *Evaluation) isSameWorkload(tx *store.Tx, run triage.Run) (bool, error) {
	if run.Job != "" {
		return true, nil
	}
	record, err := tx.Record(run.ID)
	return record != nil && record.TestTarget == e.Record.TestTarget && record.WorkloadProfile == e.Record.WorkloadProfile, err
}
