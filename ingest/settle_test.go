package ingest

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/racedesk/racedesk/internal/api"
	"github.com/racedesk/racedesk/internal/service/registry"
	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/suppressions"
	"github.com/racedesk/racedesk/triage"
)

func (d *desk) wantResult(id triage.ID, want triage.Result, when string) {
	d.t.Helper()
	if run := read(d, func(tx *store.Tx) (triage.Run, error) { return tx.Run(id) }); run.Result != want {
		d.t.Fatalf("%s, run %s is %s, want %s: %v", when, id, run.Result, want, run.Reasons)
	}
}

// hideLog makes a run's log unreadable until bringBack is called.
func (d *desk) hideLog(run triage.Run) (bringBack func()) {
	sum := run.Logs[0].SHA256
	path := filepath.Join(d.dir, "logs", sum[:2], sum+".zst")
	if err := errors.Join(os.Rename(path, path+".away"), os.Mkdir(path, 0o700)); err != nil {
		d.t.Fatal(err)
	}
	return func() {
		if err := errors.Join(os.Remove(path), os.Rename(path+".away", path)); err != nil {
			d.t.Fatal(err)
		}
	}
}

func TestARunThatCouldNotBeReadIsJudgedOnceItCan(t *testing.T) {
	d := newDesk(t)
	var ahead time.Duration
	d.now = func() time.Time { return time.Now().Add(ahead) }
	run := d.run(at([]int{1}, "Push"))

	bringBack := d.hideLog(run)
	d.suppress(1)
	ahead += firstRetryWait
	d.settleAll()
	bringBack()
	d.settleAll()
	d.wantResult(run.ID, triage.Failed, "before the next try")
	ahead += 2 * firstRetryWait
	d.settleAll()
	d.wantResult(run.ID, triage.Passed, "after it")

	bringBack = d.hideLog(run)
	d.suppress(1)
	d.wantResult(run.ID, triage.Incomplete, "with no log")
	bringBack()
	d.Pipeline = New(d.store, time.Now)
	d.settleAll()
	d.wantResult(run.ID, triage.Passed, "after a restart")
	if left := read(d, func(tx *store.Tx) ([]triage.ID, error) { return tx.UnreadableRuns(), nil }); len(left) > 0 {
		t.Errorf("runs %v would be tried for ever", left)
	}
}

func TestAForksRunFollowsARuleThatHasNoClustersYet(t *testing.T) {
	for name, end := range map[string]func(*desk, suppressions.Entry){
		"removed": func(d *desk, entry suppressions.Entry) {
			d.withRegistry(func(r *registry.Registry) error {
				_, err := r.Change(entry, api.ChangeRequest{Action: suppressions.Remove, By: "ann", Why: "A mistake.", Revision: entry.Revision}, nil)
				return err
			})
		},
		"approved for another cluster": func(d *desk, _ suppressions.Entry) { d.run(at([]int{1}, "PushBack")) },
	} {
		t.Run(name, func(t *testing.T) {
			d := newDesk(t)
			var entry suppressions.Entry
			d.withRegistry(func(r *registry.Registry) (err error) {
				entry, err = r.Add(api.AddRequest{Aim: api.Aim{Pattern: "race:example.com/shop/queue.Push"}, By: "ann", Parts: api.Parts{
					Owner: "@acme/queue", Reason: "Only a statistic.", Removal: suppressions.ParseCondition("the ring is gone"),
					ExpiresAt: time.Now().AddDate(0, 0, 7).Format(time.DateOnly),
				}}, nil)
				return err
			})
			run := d.run(at([]int{2}, "PushFront").in(7, triage.Fork))
			d.wantResult(run.ID, triage.Passed, "under the rule")
			end(d, entry)
			d.settleAll()
			d.wantResult(run.ID, triage.Failed, "afterwards")
		})
	}
}

func (d *desk) withRegistry(do func(*registry.Registry) error) {
	d.t.Helper()
	err := d.store.Update(func(tx *store.Tx) error {
		rules, err := registry.Open(tx, d.project, time.Now())
		if err != nil {
			return err
		}
		return do(rules)
	})
	if err != nil {
		d.t.Fatal(err)
	}
}

func TestAMergeHasRunsJudgedAgainOnlyIfSomeWereWaiting(t *testing.T) {
	d := newDesk(t)
	for i, race := range []string{"Push", "Pop", "Peek"} {
		d.run(at([]int{i + 1}, race))
	}
	isReevaluationQueued := func() bool {
		return read(d, func(tx *store.Tx) (bool, error) { return tx.IsReevaluationQueued(1), nil })
	}
	if d.decide(2, triage.Decision{Action: triage.Merge, Into: 1}); isReevaluationQueued() {
		t.Error("a merge alone has every log read again")
	}
	if err := d.store.Update(func(tx *store.Tx) error { return tx.QueueReevaluation(3) }); err != nil {
		t.Fatal(err)
	}
	if d.decide(3, triage.Decision{Action: triage.Merge, Into: 1}); !isReevaluationQueued() {
		t.Error("the part's runs are no longer judged again")
	}
}
