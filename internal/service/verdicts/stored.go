package verdicts

import (
	"cmp"
	"context"
	"errors"
	"io"

	"github.com/racedesk/racedesk/internal/evidence"
	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/triage"
)

func (s *Service) decide(ctx context.Context, e *Evaluation, receipt triage.Receipt) (triage.Verdict, error) {
	run, inputs := e.Run, e.Inputs
	earlier, err := s.earlierFindings(ctx, inputs.Earlier)
	if err != nil {
		return triage.Verdict{}, err
	}
	return triage.DecideUpload(triage.Evidence{
		Record: e.Record, Logs: e.Logs, LogProblem: inputs.LogProblem, Rules: inputs.Rules,
		MaxDays: inputs.MaxDays, Job: run.Job, Repository: triage.Project{Name: run.Project}.Repository(),
		Baseline: inputs.Baseline, Earlier: earlier, AllowAttested: inputs.AllowAttested, Now: cmp.Or(inputs.JudgedAt, run.ReceivedAt),
	}, receipt), nil
}

func (s *Service) earlierFindings(ctx context.Context, ids []triage.ID) ([]triage.Finding, error) {
	var findings []triage.Finding
	for _, id := range ids {
		var earlier Evaluation
		var err error
		if earlier.Run, err = store.Read(s.store, func(tx *store.Tx) (triage.Run, error) { return tx.Run(id) }); err != nil {
			return nil, err
		}
		if err := s.Load(ctx, &earlier); err != nil {
			return nil, err
		}
		for _, finding := range triage.Decide(triage.Evidence{Logs: earlier.Record.Explain(earlier.Logs)}).Findings {
			finding.EarlierRun = "run " + id.String()
			findings = append(findings, finding)
		}
	}
	return findings, nil
}

// OfRun returns the verdict that a run was given, with its conflicts read again from its logs.
func (s *Service) OfRun(ctx context.Context, run triage.Run) (triage.Verdict, error) {
	e := &Evaluation{Run: run}
	if err := s.Load(ctx, e); err != nil {
		return triage.Verdict{}, err
	}
	verdict, err := s.decide(ctx, e, triage.Receipt{Origin: run.Origin, Answered: &run})
	if err == nil {
		verdict.Proofs, err = store.Read(s.store, func(tx *store.Tx) ([]triage.StoredProof, error) { return tx.RunProofs(run) })
	}
	return verdict, err
}

// Load fills in the record, the inputs and the logs of the stored run e.Run.
func (s *Service) Load(ctx context.Context, e *Evaluation) error {
	err := s.store.View(func(tx *store.Tx) (err error) {
		if e.Record, err = tx.Record(e.Run.ID); err == nil {
			e.Inputs, err = tx.VerdictInputs(e.Run.ID)
		}
		return err
	})
	if err != nil {
		return err
	}
	if e.Logs, err = s.readStored(ctx, e.Run); err != nil {
		return err
	}
	for i, received := range e.Inputs.Received {
		log := &e.Logs[i]
		log.SHA256, log.HasMarker, log.Leaks = received.SHA256, received.HasMarker, received.Leaks
	}
	return nil
}

func (s *Service) readStored(ctx context.Context, run triage.Run) ([]triage.Log, error) {
	if logs := s.parsed.get(run.Logs); logs != nil {
		return logs, nil
	}
	done, err := s.Rereading.Enter(ctx, textSize(run.Logs), len(run.Logs))
	if err != nil {
		return nil, err
	}
	defer done()
	// Whoever had the place before may have read the same run.
	if logs := s.parsed.get(run.Logs); logs != nil {
		return logs, nil
	}
	var reader evidence.Reader
	for _, log := range run.Logs {
		text, err := s.store.OpenLog(log.SHA256)
		if err != nil {
			return nil, err
		}
		if err := errors.Join(reader.Read(log.Name, evidence.Abortable(ctx, text), io.Discard), text.Close()); err != nil {
			return nil, err
		}
	}
	s.parsed.put(run.Logs, reader.Logs())
	return reader.Logs(), nil
}
