// Package ingest turns an upload into a stored run: it unpacks, redacts, parses and judges it, and
// then files it in one transaction. It also gives the verdicts that rest on several stored runs.
//
// It is part of the racedesk program and not a library: its API may change in any release.
package ingest

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/racedesk/racedesk/internal/evidence/bundle"
	"github.com/racedesk/racedesk/internal/evidence/policy"
	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/internal/text/redact"
	"github.com/racedesk/racedesk/internal/text/refusal"
	"github.com/racedesk/racedesk/triage"
)

// Upload is one run as it is sent.
type Upload struct {
	// Project is made if it is new, so the caller must have checked the right to that.
	Project string
	// Origin overrides the record, where it is not empty.
	Origin triage.Origin
	// Vouched says that the CI system itself gave Origin. The record's branch, pull request and run
	// are then ignored, even where Origin has none.
	Vouched bool
	// Lost says why the evidence of a run that took place cannot be had. Body is then a log that says so too.
	Lost string
	// Body is a log or an archive, or a form if ContentType says multipart.
	Body        io.Reader
	ContentType string
	// Size is the length of Body, where it is known. One that is too large is then refused unread.
	Size int64
	// Piped says that Body may be the output of a job that is still running, and so may take as long.
	Piped bool
}

// Pipeline takes uploads into one store. It is safe for concurrent use.
type Pipeline struct {
	store    *store.Store
	now      func() time.Time
	limits   bundle.Limits
	capacity capacity
	filing   grouper
	// settling lets one Reevaluate run at a time.
	settling chan struct{}
	retries  retries
	rules    ruleCache
	parsed   parseCache
}

// New makes a pipeline.
func New(st *store.Store, now func() time.Time) *Pipeline {
	return &Pipeline{
		store: st, now: now, limits: bundle.DefaultLimits,
		capacity: newCapacity(), filing: grouper{store: st}, settling: make(chan struct{}, 1),
		parsed: parseCache{leastText: mediumRun, room: parseCacheSize},
	}
}

// intake is one upload on its way through the pipeline. Each step fills in what later ones need.
type intake struct {
	*Pipeline
	ctx    context.Context
	upload Upload

	// places are given back when the upload ends.
	places  []func()
	bundle  *bundle.Bundle
	project triage.Project
	// policy is the upload's own, if it has one that can be read.
	policy   *policy.File
	redactor *redact.Redactor
	record   *triage.Record
	digest   []byte
	writers  []*store.LogWriter
	logs     []triage.Log
	grounds  store.VerdictInputs
	verdict  triage.Verdict
	reports  []triage.Reported
	run      triage.Run

	// rulesVersion is that of the registry when its rules were taken.
	rulesVersion int
	// before is a stored run as it was until it was judged again.
	before triage.Run
}

// steps run in order, outside any write transaction. file runs filingSteps inside one.
var steps = []func(*intake) error{
	(*intake).unpack,
	(*intake).awaitTurn,
	(*intake).readPolicy,
	(*intake).loadProject,
	(*intake).readRecord,
	(*intake).settleOrigin,
	(*intake).settleTrust,
	(*intake).stopIfRepeat,
	(*intake).readRules,
	(*intake).dropForeignRules,
	(*intake).readLogs,
	(*intake).requireDetector,
	(*intake).rememberLogs,
	(*intake).gatherGrounds,
	(*intake).takeRegistry,
	(*intake).judge,
	(*intake).sortReports,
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
			return in.run, false, nil
		} else if err != nil {
			return triage.Run{}, false, err
		}
	}
	return in.run, true, nil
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
	in.run.ReceivedAt = in.now()
	return err
}

func (in *intake) awaitTurn() error {
	weight, files := in.bundle.Weight()
	return in.hold(in.capacity.working.enter(in.ctx, weight, files))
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
