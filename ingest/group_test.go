package ingest

import (
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/internal/test/testenv"
	"github.com/racedesk/racedesk/triage"
)

// inOneGroup runs jobs that each write once, and holds the commit back until all have joined, in their order.
func (d *desk) inOneGroup(jobs ...func()) {
	joined := func() int {
		d.filing.mutex.Lock()
		defer d.filing.mutex.Unlock()
		if d.filing.open == nil {
			return 0
		}
		return len(d.filing.open.writes)
	}
	var running sync.WaitGroup
	d.filing.committing.Lock()
	for i, job := range jobs {
		for running.Go(job); joined() <= i; {
			time.Sleep(time.Millisecond)
		}
	}
	d.filing.committing.Unlock()
	running.Wait()
}

func (d *desk) uploading(job string, wantID triage.ID, wantCreated bool) func() {
	return func() {
		run, created, err := d.Try(triage.Origin{Job: job}, testenv.RaceLog("Push"))
		if err != nil || run.ID != wantID && wantID != 0 || run.Job != job || created != wantCreated {
			d.T.Errorf("job %s: run %s of job %s, created %t, error %v", job, run.ID, run.Job, created, err)
		}
	}
}

func TestAGroupSharesOneTransactionAndDetectsARepeat(t *testing.T) {
	d := newDesk(t)
	var seen []*store.Tx
	watch := func() {
		_ = d.filing.update(func(tx *store.Tx) error {
			seen = append(seen, tx)
			return nil
		})
	}
	d.inOneGroup(watch, d.uploading("a", 1, true), d.uploading("a", 1, false), d.uploading("b", 2, true), watch)
	if len(seen) != 2 || seen[0] != seen[1] {
		t.Errorf("the writes ran in %v", seen)
	}
	if d.RunCount() != 2 || d.AllClusters()[0].Occurrences != 2 {
		t.Errorf("%d runs, clusters %+v", d.RunCount(), d.AllClusters())
	}
}

func TestAFailureInAGroupStaysItsOwn(t *testing.T) {
	for name, fail := range map[string]func() error{
		"error": func() error { return errors.New("half done") },
		"panic": func() error { panic("half done") },
	} {
		t.Run(name, func(t *testing.T) {
			d := newDesk(t)
			var outcome any
			failing := func() {
				defer func() {
					if cause := recover(); cause != nil {
						outcome = cause
					}
				}()
				outcome = d.filing.update(func(tx *store.Tx) error {
					_, err := tx.EnsureProject("acme/half", time.Now())
					return errors.Join(err, fail())
				})
			}
			d.inOneGroup(d.uploading("a", 0, true), failing, d.uploading("b", 0, true))
			_, err := store.Read(d.Store, func(tx *store.Tx) (triage.Project, error) { return tx.Project("acme/half") })
			if outcome == nil || !errors.Is(err, store.ErrNotFound) {
				t.Errorf("the failing write ended with %v, and its project gives %v", outcome, err)
			}
			if got := fmt.Sprint(d.RunCount(), len(d.AllClusters()), d.AllClusters()[0].Occurrences); got != "2 1 2" {
				t.Errorf("runs, clusters and occurrences: %s", got)
			}
		})
	}
}
