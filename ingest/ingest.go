// Package ingest turns an upload into a stored run: it unpacks, redacts, parses and judges it, and
// then files it in one transaction.
//
// It is part of the racedesk program and not a library: its API may change in any release.
package ingest

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/racedesk/racedesk/internal/evidence/bundle"
	"github.com/racedesk/racedesk/internal/evidence/policy"
	"github.com/racedesk/racedesk/internal/service"
	"github.com/racedesk/racedesk/internal/service/verdicts"
	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/internal/text/redact"
	"github.com/racedesk/racedesk/internal/text/refusal"
	"github.com/racedesk/racedesk/triage"
)

// Upload is one run as it is sent.
type Upload = bundle.Upload

// Pipeline takes uploads into one store. It is safe for concurrent use.
type Pipeline struct {
	store    *store.Store
	now      func() time.Time
	verdicts *verdicts.Service
	limits   bundle.Limits
	capacity capacity
	filing   grouper
}

// New makes a pipeline.
func New(services *service.Services) *Pipeline {
	return &Pipeline{
		store: services.Store, now: services.Now, verdicts: services.Verdicts,
		limits: bundle.DefaultLimits, capacity: newCapacity(), filing: grouper{store: services.Store},
	}
}

// intake is one upload on its way through the pipeline. Each step fills in what later ones need.
type intake struct {
	*Pipeline
	verdicts.Evaluation
	ctx    context.Context
	upload Upload

	// places are given back when the upload ends.
	places []func()
	bundle *bundle.Bundle
	// policy is the upload's own, if it has one that can be read.
	policy   *policy.File
	redactor *redact.Redactor
	digest   []byte
	ancestry triage.Ancestry
	writers  []*store.LogWriter
	reports  []triage.Reported
	names    triage.SourceNames
}

// steps run in order, outside any write transaction. file runs filingSteps inside one.
var steps = []func(*intake) error{
	(*intake).unpack,
	(*intake).awaitTurn,
	(*intake).readPolicy,
	(*intake).loadProject,
	(*intake).readRecord,
	(*intake).resolveOrigin,
	(*intake).resolveTrust,
	(*intake).stopIfRepeat,
	(*intake).readRules,
	(*intake).dropUntrustedRules,
	(*intake).readAncestry,
	(*intake).readLogs,
	(*intake).requireDetector,
	(*intake).judge,
	(*intake).keepLogs,
	(*intake).file,
	(*intake).noteFiled,
}

// errRepeat ends the steps of an upload that is stored already.
var errRepeat = errors.New("the upload is a repeat")

// Ingest stores an upload, all or nothing, and returns its run once that is on disk. For a repeat of
// an upload it changes nothing, and created is false. An error about the upload itself is a refusal,
// and one that had to wait too long gets admit.ErrBusy.
func (p *Pipeline) Ingest(ctx context.Context, upload Upload) (run triage.Run, created bool, err error) {
	in := &intake{Pipeline: p, ctx: ctx, upload: upload}
	defer in.cleanUp()
	for _, step := range steps {
		if err := step(in); errors.Is(err, errRepeat) {
			return in.Run, false, nil
		} else if err != nil {
			return triage.Run{}, false, err
		}
	}
	return in.Run, true, nil
}

func (in *intake) unpack() (err error) {
	if err := triage.CheckProjectName(in.upload.Project); err != nil {
		return refusal.Malformed.Errorf("%v", err)
	}
	if err := in.limits.CheckSize(in.upload.Size); err != nil {
		return err
	}
	if err := in.hold(in.capacity.entrance(in.upload).Enter(in.ctx)); err != nil {
		return err
	}
	in.bundle, err = bundle.Unpack(in.ctx, in.upload.Body, bundle.Options{
		ContentType: in.upload.ContentType, Size: in.upload.Size, Piped: in.upload.Piped, Limits: in.limits,
		ScratchFile: in.store.ScratchFile, ScratchSpace: in.capacity.scratch, TakeWindow: in.capacity.windows.Take,
	})
	in.Run.ReceivedAt = in.now()
	return err
}

func (in *intake) awaitTurn() error {
	weight, files := in.bundle.Weight()
	return in.hold(in.capacity.working.Enter(in.ctx, weight, files))
}

// judge also does the part of clustering that needs no transaction.
func (in *intake) judge() error {
	in.Inputs.LogProblem = cmp.Or(in.Inputs.LogProblem, in.upload.Lost)
	if err := in.verdicts.Judge(in.ctx, &in.Evaluation); err != nil {
		return err
	}
	in.reports = in.Verdict.Reports(in.Logs, in.repository().Source)
	in.names = triage.SourceNames{}
	in.names.Learn(in.Verdict, in.Logs, in.repository().Source)
	return nil
}

func (in *intake) hold(leave func(), err error) error {
	if err == nil {
		in.places = append(in.places, leave)
	}
	return err
}

func (in *intake) cleanUp() {
	for _, writer := range in.writers {
		writer.Discard()
	}
	if in.bundle != nil {
		in.bundle.Close()
	}
	for _, leave := range in.places {
		leave()
	}
}
