// Package verdicts gathers what a verdict rests on, for a run or for a commit, and has triage decide it.
// It also judges stored runs again when a suppression changes or expires.
package verdicts

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/racedesk/racedesk/internal/service/outbox"
	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/internal/system/admit"
	"github.com/racedesk/racedesk/triage"
)

const rereadTimeout = 30 * time.Second

// Service judges the runs of one store. It is safe for concurrent use.
type Service struct {
	// Rereading limits the reading of stored logs. An upload may need it while it holds a place of its own.
	Rereading admit.Lanes

	store  *store.Store
	now    func() time.Time
	rules  ruleCache
	parsed parseCache
	// reevaluating lets one Reevaluate run at a time, and guards retries.
	reevaluating chan struct{}
	// expiring is true while Reevaluate works through the runs of a rule that has expired.
	expiring atomic.Bool
	retries  retries
}

// New makes the service of a store.
func New(st *store.Store, now func() time.Time) *Service {
	medium, large := admit.LaneWidths()
	return &Service{
		store: st, now: now, reevaluating: make(chan struct{}, 1),
		parsed: parseCache{minText: admit.MediumSize, capacity: parseCacheSize},
		Rereading: admit.Lanes{
			Small:  admit.NewLimiter("reading other runs", runtime.GOMAXPROCS(0), 256, rereadTimeout),
			Medium: admit.NewLimiter("reading other runs", medium, 32, rereadTimeout),
			Large:  admit.NewLimiter("reading other large runs", large, 8, rereadTimeout),
		},
	}
}

// Evaluation is one run, with all that its verdict rests on.
type Evaluation struct {
	Project triage.Project
	Run     triage.Run
	// Record is nil for bare logs.
	Record  *triage.Record
	Logs    []triage.Log
	Inputs  store.VerdictInputs
	Verdict triage.Verdict

	// rulesVersion is that of the registry when its rules were loaded.
	rulesVersion int
}

// Judge gives a new run its verdict. Of Inputs the caller fills in LogProblem and the run's own Rules.
func (s *Service) Judge(ctx context.Context, e *Evaluation) error {
	s.parsed.put(e.Run.Logs, e.Logs)
	if err := s.gatherInputs(e); err != nil {
		return err
	}
	return s.judge(ctx, e, nil)
}

// judge applies today's rules. previous is nil for a new run.
func (s *Service) judge(ctx context.Context, e *Evaluation, previous *triage.Run) (err error) {
	if err := s.loadRules(e); err != nil {
		return err
	}
	if e.Verdict, err = s.decide(ctx, e, triage.Receipt{Origin: e.Run.Origin, Previous: previous}); err != nil {
		return err
	}
	verdict, run := e.Verdict, &e.Run
	run.Reasons, run.RaceCount, run.FirstConflict = verdict.Reasons, verdict.RaceCount, verdict.FirstConflict
	run.Result, run.Scope = verdict.Result, verdict.Scope
	return nil
}

// Save stores a run that Judge has judged, and sets its ID. The digest stands for its upload.
func (e *Evaluation) Save(tx *store.Tx, digest []byte) error {
	if err := tx.AddRun(e.Project, &e.Run, digest); err != nil {
		return err
	}
	if e.Record != nil {
		// The repository's facts have places of their own, and would otherwise be stored again with every run.
		record := *e.Record
		record.Repository = nil
		if err := tx.SaveRecord(e.Run.ID, record); err != nil {
			return err
		}
	}
	return errors.Join(tx.SaveVerdictInputs(e.Run.ID, e.Inputs), e.saveEquivalenceHash(tx), outbox.RunAdded(tx, e.Project, e.Run))
}

// saveEquivalenceHash must take in all that is asked of the runs that store.Tx.DistinctCommitRuns gives.
func (e *Evaluation) saveEquivalenceHash(tx *store.Tx) error {
	run := e.Run
	run.RunID, run.Attempt = "", 0
	raced := e.fingerprints()
	noteVariables(raced, e.Record)
	asked := []any{run.Origin, run.Detector, run.Command, run.Complete(), run.RaceCount == 0, raced}
	if e.Record != nil {
		asked = append(asked, e.Record.TestTarget, e.Record.WorkloadProfile)
	}
	text, err := json.Marshal(asked)
	if err != nil {
		return err
	}
	sum := sha256.Sum256(text)
	return tx.SaveEquivalenceHash(e.Project, e.Run, sum[:])
}
