// Package ingest turns an upload into a stored run: it unpacks, redacts, parses and judges it, and
// then files it in one transaction. It also gives the verdicts that rest on several stored runs.
//
// It is part of the racedesk program and not a library: its API may change in any release.
package ingest

import (
	"context"
	"errors"
	"io"
	"runtime"
	"time"

	"github.com/racedesk/racedesk/internal/policy"
	"github.com/racedesk/racedesk/internal/redact"
	"github.com/racedesk/racedesk/internal/store"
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
	// Body is a log or an archive, or a form if ContentType says multipart.
	Body        io.Reader
	ContentType string
}

// Pipeline takes uploads into one store. It is safe for concurrent use.
type Pipeline struct {
	store  *store.Store
	now    func() time.Time
	limits limits
	// readers bounds how many runs are parsed at once, and so the memory that takes.
	readers chan struct{}
	// settling lets one Settle run at a time.
	settling chan struct{}
	rules    ruleCache
}

// New makes a pipeline.
func New(st *store.Store, now func() time.Time) *Pipeline {
	return &Pipeline{
		store: st, now: now, limits: defaultLimits,
		readers: make(chan struct{}, 2*runtime.GOMAXPROCS(0)), settling: make(chan struct{}, 1),
	}
}

// intake is one upload on its way through the pipeline. Each step fills in what later ones need.
type intake struct {
	*Pipeline
	ctx    context.Context
	upload Upload

	unpacked *unpacker
	project  triage.Project
	contents contents
	// policy is the upload's own, if it has one that can be read.
	policy     *policy.File
	policyText string
	redactor   *redact.Redactor
	record     *triage.Record
	digest     []byte
	writers    []*store.LogWriter
	logs       []triage.Log
	grounds    store.Grounds
	verdict    triage.Verdict
	reports    []triage.Reported
	run        triage.Run

	// rulesVersion is that of the registry when its rules were taken.
	rulesVersion int
	// before is a stored run as it was until it was judged again.
	before triage.Run
}

// steps run in order, outside any write transaction. file runs filingSteps inside one.
var steps = []func(*intake) error{
	(*intake).unpack,
	(*intake).findCompanions,
	(*intake).readPolicy,
	(*intake).loadProject,
	(*intake).redactPolicy,
	(*intake).readRecord,
	(*intake).settleOrigin,
	(*intake).settleTrust,
	(*intake).chooseLogs,
	(*intake).stopIfRepeat,
	(*intake).readRules,
	(*intake).dropForeignRules,
	(*intake).readLogs,
	(*intake).requireDetector,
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
// an upload it changes nothing, and created is false. An error about the upload itself is a *Refusal.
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
		return malformed("%v", err)
	}
	if in.unpacked, err = newUnpacker(in.store, in.limits); err != nil {
		return err
	}
	err = in.unpacked.body(in.upload.Body, in.upload.ContentType)
	in.run.ReceivedAt, in.run.Skipped = in.now(), in.unpacked.skipped
	return err
}

func (in *intake) cleanUp() {
	for _, writer := range in.writers {
		writer.Discard()
	}
	if in.unpacked != nil && in.unpacked.spool != nil {
		in.unpacked.spool.close()
	}
}

// startReading waits for a turn to parse, and returns the function that ends it.
func (p *Pipeline) startReading(ctx context.Context) (done func(), err error) {
	select {
	case p.readers <- struct{}{}:
		return func() { <-p.readers }, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
