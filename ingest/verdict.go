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

func (p *Pipeline) decide(ctx context.Context, run triage.Run, record *triage.Record, logs []triage.Log, grounds store.Grounds) (triage.Verdict, error) {
	earlier, err := p.earlierFindings(ctx, grounds.Earlier)
	if err != nil {
		return triage.Verdict{}, err
	}
	return triage.Decide(triage.Evidence{
		Record: record, Logs: logs, LogProblem: grounds.LogProblem, Rules: grounds.Rules,
		MaxDays: grounds.MaxDays, Job: run.Job, Repository: triage.Project{Name: run.Project}.Repository(),
		Baseline: grounds.Baseline, Earlier: earlier, AllowAttested: grounds.AllowAttested, Now: run.ReceivedAt,
	}), nil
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
	var record *triage.Record
	grounds, err := store.Read(p.store, func(tx *store.Tx) (_ store.Grounds, err error) {
		if record, err = tx.Record(run.ID); err != nil {
			return store.Grounds{}, err
		}
		return tx.Grounds(run.ID)
	})
	if err != nil {
		return triage.Verdict{}, err
	}
	logs, err := p.readStored(ctx, run)
	if err != nil {
		return triage.Verdict{}, err
	}
	for i, received := range grounds.Received {
		logs[i].SHA256, logs[i].HasMarker, logs[i].Leaks = received.SHA256, received.HasMarker, nil
		for _, leak := range received.Leaks {
			logs[i].Leaks = append(logs[i].Leaks, triage.Leak(leak))
		}
	}
	verdict, err := p.decide(ctx, run, record, logs, grounds)
	// What was answered stands, even if a later racedesk would read the logs otherwise.
	verdict.Result, verdict.Reasons = run.Result, run.Reasons
	return verdict, err
}

func (p *Pipeline) readStored(ctx context.Context, run triage.Run) ([]triage.Log, error) {
	done, err := p.startReading(ctx)
	if err != nil {
		return nil, err
	}
	defer done()
	var reader evidence.Reader
	for _, log := range run.Logs {
		text, err := p.store.OpenLog(log.SHA256)
		if err != nil {
			return nil, err
		}
		if err := errors.Join(cmp.Or(ctx.Err(), reader.Read(log.Name, text, io.Discard)), text.Close()); err != nil {
			return nil, err
		}
	}
	return reader.Logs(), nil
}
