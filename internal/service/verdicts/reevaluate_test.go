package verdicts_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/racedesk/racedesk/ingest"
	"github.com/racedesk/racedesk/internal/api"
	"github.com/racedesk/racedesk/internal/service/registry"
	"github.com/racedesk/racedesk/internal/service/verdicts"
	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/internal/test/servicetest"
	"github.com/racedesk/racedesk/suppressions"
	"github.com/racedesk/racedesk/triage"
)

// hideLog makes a run's log unreadable until bringBack is called.
func hideLog(d *servicetest.Desk, run triage.Run) (bringBack func()) {
	sum := run.Logs[0].SHA256
	path := filepath.Join(d.Dir, "logs", sum[:2], sum+".zst")
	if err := errors.Join(os.Rename(path, path+".away"), os.Mkdir(path, 0o700)); err != nil {
		d.T.Fatal(err)
	}
	return func() {
		if err := errors.Join(os.Remove(path), os.Rename(path+".away", path)); err != nil {
			d.T.Fatal(err)
		}
	}
}

func TestARunThatCouldNotBeReadIsJudgedOnceItCan(t *testing.T) {
	d := servicetest.New(t, ingest.New)
	run := d.Run(servicetest.At([]int{1}, "Push"))

	bringBack := hideLog(d, run)
	d.Suppress(1)
	d.Ahead += verdicts.FirstRetryWait
	d.ReevaluateAll()
	bringBack()
	d.ReevaluateAll()
	d.WantResult(run.ID, triage.Failed, "before the next try")
	d.Ahead += 2 * verdicts.FirstRetryWait
	d.ReevaluateAll()
	d.WantResult(run.ID, triage.Passed, "after it")

	bringBack = hideLog(d, run)
	d.Suppress(1)
	d.WantResult(run.ID, triage.Incomplete, "with no log")
	bringBack()
	d.Restart()
	d.ReevaluateAll()
	d.WantResult(run.ID, triage.Passed, "after a restart")
	if left := servicetest.Read(d, func(tx *store.Tx) ([]triage.ID, error) { return tx.UnreadableRuns(), nil }); len(left) > 0 {
		t.Errorf("runs %v would be tried for ever", left)
	}
}

func TestAForksRunFollowsARuleThatHasNoClustersYet(t *testing.T) {
	for name, end := range map[string]func(*servicetest.Desk, suppressions.Entry){
		"removed": func(d *servicetest.Desk, entry suppressions.Entry) {
			d.WithRegistry(func(r *registry.Registry) error {
				_, err := r.Change(entry, api.ChangeRequest{Action: suppressions.Remove, By: "ann", Why: "A mistake.", Revision: entry.Revision}, nil)
				return err
			})
		},
		"approved for another cluster": func(d *servicetest.Desk, _ suppressions.Entry) { d.Run(servicetest.At([]int{1}, "PushBack")) },
	} {
		t.Run(name, func(t *testing.T) {
			d := servicetest.New(t, ingest.New)
			var entry suppressions.Entry
			d.WithRegistry(func(r *registry.Registry) (err error) {
				entry, err = r.Add(api.AddRequest{Aim: api.Aim{Pattern: "race:example.com/shop/queue.Push"}, By: "ann", Parts: api.Parts{
					Owner: "@acme/queue", Reason: "Only a statistic.", Removal: suppressions.ParseCondition("the ring is gone"),
					ExpiresAt: time.Now().AddDate(0, 0, 7).Format(time.DateOnly),
				}}, nil)
				return err
			})
			run := d.Run(servicetest.At([]int{2}, "PushFront").InPull(7, triage.Fork))
			d.WantResult(run.ID, triage.Passed, "under the rule")
			end(d, entry)
			d.ReevaluateAll()
			d.WantResult(run.ID, triage.Failed, "afterwards")
		})
	}
}

func TestAMergeHasRunsJudgedAgainOnlyIfSomeWereWaiting(t *testing.T) {
	d := servicetest.New(t, ingest.New)
	for i, race := range []string{"Push", "Pop", "Peek"} {
		d.Run(servicetest.At([]int{i + 1}, race))
	}
	isReevaluationQueued := func() bool {
		return servicetest.Read(d, func(tx *store.Tx) (bool, error) { return tx.IsReevaluationQueued(1), nil })
	}
	if d.Decide(2, triage.Decision{Action: triage.Merge, Into: 1}); isReevaluationQueued() {
		t.Error("a merge alone has every log read again")
	}
	if err := d.Store.Update(func(tx *store.Tx) error { return tx.QueueReevaluation(3) }); err != nil {
		t.Fatal(err)
	}
	if d.Decide(3, triage.Decision{Action: triage.Merge, Into: 1}); !isReevaluationQueued() {
		t.Error("the part's runs are no longer judged again")
	}
}

func TestAnExpiryIsDueUntilItsRunHasFailed(t *testing.T) {
	d := servicetest.New(t, ingest.New)
	run := d.Run(servicetest.At([]int{1}, "Push"))
	d.Suppress(1)
	d.WantResult(run.ID, triage.Passed, "under the rule")

	// Each time that the worker looks at the clock, a request comes in.
	var service *verdicts.Service
	asking := false
	service = verdicts.New(d.Store, func() time.Time {
		if !asking {
			if asking = true; !service.ExpiryDue() {
				d.WantResult(run.ID, triage.Failed, "for a request that sees no reason to wait")
			}
			asking = false
		}
		return time.Now().AddDate(1, 0, 0)
	})
	if _, err := service.Reevaluate(t.Context(), 10); err != nil || service.ExpiryDue() {
		t.Errorf("the expiry is still due, with the error %v", err)
	}
	d.WantResult(run.ID, triage.Failed, "afterwards")
}
