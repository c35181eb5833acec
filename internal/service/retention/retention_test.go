package retention

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/racedesk/racedesk/ingest"
	"github.com/racedesk/racedesk/internal/service"
	"github.com/racedesk/racedesk/internal/service/baselines"
	"github.com/racedesk/racedesk/internal/service/verdicts"
	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/internal/test/testenv"
	"github.com/racedesk/racedesk/triage"
)

const day = 24 * time.Hour

// desk is a real store whose clock a test moves.
type desk struct {
	t        *testing.T
	store    *store.Store
	pipeline *ingest.Pipeline
	project  triage.Project
	now      time.Time
	uploads  int
}

func newDesk(t *testing.T) *desk {
	st, err := store.Open(t.TempDir())
	d := &desk{t: t, store: st, now: time.Date(2026, 1, 5, 9, 0, 0, 0, time.UTC)}
	d.check(err)
	t.Cleanup(func() { _ = st.Close() })
	st.SkipSyncs()
	d.pipeline = ingest.New(service.New(st, func() time.Time { return d.now }, nil))
	d.update(func(tx *store.Tx) (err error) {
		d.project, err = tx.EnsureProject("acme/shop", d.now)
		d.project.AllowAttested = true
		return errors.Join(err, tx.SaveProject(d.project))
	})
	return d
}

func (d *desk) check(err error) {
	d.t.Helper()
	if err != nil {
		d.t.Fatal(err)
	}
}

func (d *desk) update(write func(*store.Tx) error) {
	d.t.Helper()
	d.check(d.store.Update(write))
}

func read[T any](d *desk, from func(*store.Tx) (T, error)) T {
	d.t.Helper()
	value, err := store.Read(d.store, from)
	d.check(err)
	return value
}

func commit(n int) string { return fmt.Sprintf("%07x%033x", n, 0) }

type ciJob struct {
	triage.Origin
	race, log string
	record    map[string]any
	files     map[string]string
}

func onMain(n int) ciJob {
	return ciJob{Origin: triage.Origin{Commit: commit(n), Branch: "main", Job: "race"}}
}
func onBranch(n int) ciJob {
	return ciJob{Origin: triage.Origin{Commit: commit(n), Branch: "work", Job: "race"}}
}

func inPull(number, n int) ciJob {
	job := onBranch(n)
	job.PR = number
	return job
}

func (j ciJob) racing() ciJob {
	j.race = "Push"
	return j
}

func (j ciJob) with(name, text string) ciJob {
	j.files = map[string]string{name: text}
	return j
}

func (j ciJob) recording(field string, value any) ciJob {
	j.record = map[string]any{field: value}
	return j
}

// run gives each run a log of its own, unless the job names one.
func (d *desk) run(j ciJob) triage.Run {
	d.t.Helper()
	d.uploads++
	if j.log == "" {
		j.log = fmt.Sprintf("upload %d\n%s", d.uploads, testenv.CleanLog)
	}
	record := map[string]any{"commit": j.Commit, "run_id": fmt.Sprint("ci-", d.uploads)}
	if j.race != "" {
		j.log += testenv.RaceLog(j.race)
		maps.Copy(record, map[string]any{"result": "failed", "exit_code": 66, "race_count": 1, "first_conflict": "queue/ring.go:41"})
	}
	maps.Copy(record, j.record)
	files := map[string]string{"record.json": testenv.ScriptRecord(record), "output.log": j.log}
	maps.Copy(files, j.files)
	run, _, err := d.pipeline.Ingest(d.t.Context(), ingest.Upload{Project: d.project.Name, Origin: j.Origin, Body: strings.NewReader(testenv.Zip(d.t, files))})
	d.check(err)
	return run
}

// wantRemoved keeps 30 days. It wants those runs gone and no other, and a store that is consistent and has no spare log.
func (d *desk) wantRemoved(want ...triage.Run) {
	d.t.Helper()
	removed, err := Remove(d.t.Context(), d.store, d.now.Add(-30*day))
	d.check(err)
	if removed != len(want) {
		d.t.Errorf("%d runs were removed, want %d", removed, len(want))
	}
	for _, run := range want {
		if _, err := store.Read(d.store, func(tx *store.Tx) (triage.Run, error) { return tx.Run(run.ID) }); !errors.Is(err, store.ErrNotFound) {
			d.t.Errorf("run %s is still there (%v)", run.ID, err)
		}
	}
	_, err = d.store.SweepLogs(d.t.Context())
	d.check(err)
	if report, err := d.store.Check(d.t.Context()); !report.Consistent || report.UnusedLogs > 0 || err != nil {
		d.t.Errorf("check: %+v, %v", report, err)
	}
}

func (d *desk) wait(days time.Duration) { d.now = d.now.Add(days * day) }

func (d *desk) verdict(n int) triage.CommitVerdict {
	return read(d, func(tx *store.Tx) (triage.CommitVerdict, error) {
		return verdicts.OfCommit(tx, d.project, commit(n))
	})
}

func TestOnlyOldCommitsThatAreWhollyCleanGo(t *testing.T) {
	d := newDesk(t)
	var old []triage.Run
	for n := range batch + 20 {
		old = append(old, d.run(onBranch(1000+n/2)))
	}
	d.run(onBranch(1).racing())
	d.run(onBranch(2).recording("exit_code", 2))
	if rerun := d.run(onBranch(2)); rerun.Result != triage.Passed {
		t.Fatalf("the rerun is %s", rerun.Result)
	}
	if excused := d.run(onBranch(3).racing().with("suppressions.json", excuse)); excused.Result != triage.Passed || excused.RaceCount != 1 {
		t.Fatalf("the suppressed run is %+v", excused)
	}
	d.run(onBranch(4))
	d.wait(29)
	d.wantRemoved()

	d.run(onBranch(4))
	d.wait(2)
	overview := func(tx *store.Tx) (triage.Overview, error) { return tx.Overview(d.project, d.now), nil }
	before := read(d, overview)
	d.wantRemoved(old...)
	d.wantRemoved()
	if after := read(d, overview); !slices.Equal(before.Weeks, after.Weeks) {
		t.Errorf("the weeks were %v, and are %v", before.Weeks, after.Weeks)
	}
	for n, want := range map[int]triage.Result{1: triage.Failed, 2: triage.Passed, 3: triage.Passed, 4: triage.Passed, 1000: triage.Incomplete} {
		if got := d.verdict(n).Result; got != want {
			t.Errorf("commit %d is %s, want %s", n, got, want)
		}
	}
	if reasons := d.verdict(1000).Reasons; len(reasons) != 1 || !strings.Contains(reasons[0].Message, "removed as old") {
		t.Errorf("a removed commit has the reasons %v", reasons)
	}
}

const excuse = `[{"target": "pattern", "pattern": "race:example.com/shop/queue.Push", "owner": "@acme/queue", "reason": "The counter is only logged.",
	"removal_condition": {"kind": "manual", "text": "The counter is atomic."}, "expires_at": "2026-03-01T00:00:00Z"}]`

func TestASharedLogStaysForItsLastRun(t *testing.T) {
	d := newDesk(t)
	first, second := onBranch(1), onBranch(2)
	first.log, second.log = testenv.CleanLog, testenv.CleanLog
	older := d.run(first)
	d.wait(31)
	newer := d.run(second)
	d.wantRemoved(older)
	d.wait(31)
	d.wantRemoved(newer)
	if _, err := d.store.OpenLog(newer.Logs[0].SHA256); err == nil {
		t.Error("the log outlived its runs")
	}
}

func TestBaselinesThePolicyAndProofsKeepTheirRuns(t *testing.T) {
	d := newDesk(t)
	d.run(onMain(1).with("policy.yaml", "required_jobs: {}\n"))
	d.run(onMain(2).racing())
	spare := d.run(onMain(3))
	d.run(onMain(4))
	d.run(onMain(5))
	nightly := onMain(6)
	nightly.Job = "nightly"
	d.run(nightly)
	d.run(onBranch(7))
	d.update(func(tx *store.Tx) error {
		_, err := tx.AddProof(d.project, &triage.StoredProof{Commit: commit(7)}, []byte("digest"))
		return err
	})
	d.wait(31)
	d.wantRemoved(spare)
	// The clean runs that followed it do not show that the race of commit 2 has gone.
	for _, next := range []ciJob{onMain(5).racing(), inPull(1, 8).racing()} {
		if next.PR != 0 {
			next = next.recording("base_commit", commit(4))
		}
		run := d.run(next)
		found := read(d, func(tx *store.Tx) ([]triage.Occurrence, error) { return tx.RunOccurrences(run.ID) })
		if found[0].Baseline != triage.PreExisting {
			t.Errorf("the race of %s is %s", run.Commit, found[0].Baseline)
		}
	}
}

func TestActivePullRequestsKeepTheirRunsAndBases(t *testing.T) {
	d := newDesk(t)
	openBase, _, unused := d.run(onMain(1)), d.run(onMain(2)), d.run(onMain(3))
	d.run(onMain(4))
	d.run(onMain(5))
	open := []triage.Run{d.run(inPull(1, 11)), d.run(inPull(1, 12).recording("base_commit", commit(1)))}
	d.update(func(tx *store.Tx) error {
		return tx.SaveOpenPull(d.project, store.OpenPull{Number: 1, Head: commit(12)})
	})
	d.run(inPull(2, 21))
	stale := d.run(inPull(3, 31))
	d.wait(31)
	d.run(inPull(2, 22).recording("base_commit", commit(2)))
	d.wantRemoved(unused, stale)

	d.update(func(tx *store.Tx) error { return tx.ForgetPull(d.project, 1) })
	d.wantRemoved(append(open, openBase)...)
}

func TestARerunOfARemovedCommitIsNotTheLatest(t *testing.T) {
	d := newDesk(t)
	lax := onMain(1).with("policy.yaml", "required_jobs: {}\n")
	gone := []triage.Run{d.run(lax), d.run(inPull(1, 11))}
	d.run(onMain(2))
	d.run(onMain(3).with("policy.yaml", "required_jobs: {race: {paths: [\"**\"]}}\n"))
	d.run(inPull(1, 12).racing())
	d.wait(31)
	d.wantRemoved(gone...)

	d.run(lax)
	d.run(inPull(1, 11))
	if policy := read(d, func(tx *store.Tx) (store.BranchFile, error) { return tx.Policy(d.project) }); policy.Commit != commit(3) {
		t.Errorf("the policy is that of %s", policy.Commit)
	}
	baseline := read(d, func(tx *store.Tx) (triage.Baseline, error) {
		return baselines.Find(tx, d.project, baselines.Query{Job: "race"})
	})
	if baseline.Commit != commit(3) {
		t.Errorf("the baseline is %s", baseline.Commit)
	}
	commits := read(d, func(tx *store.Tx) (store.List[string], error) { return tx.PullCommits(d.project, 1, store.Page{}) })
	if !slices.Equal(commits.Items, []string{commit(12), commit(11)}) {
		t.Errorf("the pull request has the commits %v", commits.Items)
	}
	d.wantRemoved()
}
