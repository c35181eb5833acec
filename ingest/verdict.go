package ingest

import (
	"cmp"
	"context"
	"errors"
	"io"

	"github.com/racedesk/racedesk/internal/evidence"
	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/triage"
)

// decide is given the stored run as answered, unless the run is to be judged.
func (in *intake) decide(answered *triage.Run) (triage.Verdict, error) {
	run, grounds := in.run, in.grounds
	earlier, err := in.earlierFindings(in.ctx, grounds.Earlier)
	if err != nil {
		return triage.Verdict{}, err
	}
	return triage.DecideUpload(triage.Evidence{
		Record: in.record, Logs: in.logs, LogProblem: grounds.LogProblem, Rules: grounds.Rules,
		MaxDays: grounds.MaxDays, Job: run.Job, Repository: triage.Project{Name: run.Project}.Repository(),
		Baseline: grounds.Baseline, Earlier: earlier, AllowAttested: grounds.AllowAttested, Now: cmp.Or(grounds.JudgedAt, run.ReceivedAt),
	}, triage.Receipt{Origin: run.Origin, Answered: answered}), nil
}

func (p *Pipeline) earlierFindings(ctx context.Context, ids []triage.ID) ([]triage.Finding, error) {
	var findings []triage.Finding
	for _, id := range ids {
		run, err := store.Read(p.store, func(tx *store.Tx) (triage.Run, error) { return tx.Run(id) })
		if err != nil {
			return nil, err
		}
		logs, err := p.readStored(ctx, run)
		if err != nil {
			return nil, err
		}
		for _, finding := range triage.Decide(triage.Evidence{Logs: logs}).Findings {
			finding.EarlierRun = "run " + id.String()
			findings = append(findings, finding)
		}
	}
	return findings, nil
}

// Verdict returns the verdict that a run was given, with its conflicts read again from its logs.
func (p *Pipeline) Verdict(ctx context.Context, run triage.Run) (triage.Verdict, error) {
	in := &intake{Pipeline: p, ctx: ctx, run: run}
	if err := in.reopen(); err != nil {
		return triage.Verdict{}, err
	}
	verdict, err := in.decide(&run)
	if err == nil {
		verdict.Proofs, err = store.Read(p.store, func(tx *store.Tx) ([]triage.StoredProof, error) { return tx.RunProofs(run) })
	}
	return verdict, err
}

// reopen loads the record, the grounds and the logs of a stored run.
func (in *intake) reopen() error {
	err := in.store.View(func(tx *store.Tx) (err error) {
		if in.record, err = tx.Record(in.run.ID); err == nil {
			in.grounds, err = tx.VerdictInputs(in.run.ID)
		}
		return err
	})
	if err != nil {
		return err
	}
	if in.logs, err = in.readStored(in.ctx, in.run); err != nil {
		return err
	}
	for i, received := range in.grounds.Received {
		log := &in.logs[i]
		log.SHA256, log.HasMarker, log.Leaks = received.SHA256, received.HasMarker, nil
		for _, leak := range received.Leaks {
			log.Leaks = append(log.Leaks, triage.Leak(leak))
		}
	}
	return nil
}

func (p *Pipeline) readStored(ctx context.Context, run triage.Run) ([]triage.Log, error) {
	if logs := p.parsed.get(run.Logs); logs != nil {
		return logs, nil
	}
	done, err := p.capacity.rereading.enter(ctx, textSize(run.Logs), len(run.Logs))
	if err != nil {
		return nil, err
	}
	defer done()
	// Whoever had the place before may have read the same run.
	if logs := p.parsed.get(run.Logs); logs != nil {
		return logs, nil
	}
	var reader evidence.Reader
	for _, log := range run.Logs {
		text, err := p.store.OpenLog(log.SHA256)
		if err != nil {
			return nil, err
		}
		if err := errors.Join(reader.Read(log.Name, evidence.Abortable(ctx, text), io.Discard), text.Close()); err != nil {
			return nil, err
		}
	}
	p.parsed.put(run.Logs, reader.Logs())
	return reader.Logs(), nil
}
