package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/racedesk/racedesk/triage"
)

// Passes lets the tests that need the demo's data check a change that is not committed. It spares them the second reading.
func Passes(ctx context.Context, tx *bolt.Tx) bool {
	c := &checker{ctx: ctx, report: newReport()}
	return !c.readFirst(&Tx{bolt: tx}) && c.report.Consistent
}

func BucketNames() (names []string) {
	for _, b := range buckets {
		names = append(names, string(b))
	}
	return names
}

func TestCheckAccountsForEveryBucket(t *testing.T) {
	c := &checker{ctx: t.Context(), report: newReport()}
	check(t, open(t, t.TempDir()).View(c.checkDatabase))
	for _, b := range buckets {
		if !c.read[b] {
			t.Errorf("no check reads the bucket %s: add it to one of checks", b)
		}
	}
}

var checkedProject = triage.Project{ID: 1, Name: "acme/shop"}

// storeRuns adds clean runs that share a log, and returns its hash.
func storeRuns(s *Store, text string, count int) (string, error) {
	log, err := s.NewLog()
	if err != nil {
		return "", err
	}
	defer log.Discard()
	_, err = io.WriteString(log, text)
	if err := errors.Join(err, log.Close(), log.Keep()); err != nil {
		return "", err
	}
	return log.SHA256(), s.Update(func(tx *Tx) error {
		project, err := tx.EnsureProject(checkedProject.Name, time.Now())
		for i := range count {
			run := triage.Run{
				Origin: triage.Origin{Commit: fmt.Sprintf("%07x", i*7919), Branch: "main"}, Result: triage.Passed, ReceivedAt: time.Now(),
				Logs: []triage.RunLog{{SHA256: log.SHA256(), Size: log.Size()}},
			}
			err = errors.Join(err, tx.AddRun(project, &run, fmt.Append(nil, text, i)), tx.SaveVerdictInputs(run.ID, VerdictInputs{}))
		}
		return err
	})
}

func mustStoreRuns(t *testing.T, s *Store, text string, count int) string {
	t.Helper()
	sum, err := storeRuns(s, text, count)
	check(t, err)
	return sum
}

func wantProblems(t *testing.T, s *Store, parts ...string) Report {
	t.Helper()
	report, err := s.Check(t.Context())
	check(t, err)
	all := strings.Join(report.Problems, "\n")
	for _, part := range parts {
		if !strings.Contains(all, part) {
			t.Errorf("the problems lack %q:\n%s", part, all)
		}
	}
	if report.Consistent != (len(parts) == 0) {
		t.Errorf("consistent is %v:\n%s", report.Consistent, all)
	}
	return report
}

func TestCheckNamesEachProblemAndBoundsTheirNumber(t *testing.T) {
	s := open(t, t.TempDir())
	mustStoreRuns(t, s, "ok", 50)
	check(t, s.Update(func(tx *Tx) error {
		_, err := tx.AddToken(checkedProject, "ci", "secret", time.Now())
		return errors.Join(err, tx.addCount(runCounter(checkedProject, triage.Passed), 1), tokens.in(tx).SetSequence(0),
			tokensByProject.in(tx).Delete(idKey(1).id(1)), clustersByProject.mark(tx, idKey(1).id(7)))
	}))
	named := []string{
		`counters: 1/"runs"/"passed" is 51, and should be 50`, "clusters-by-project: the entry 1/7 is stale",
		"tokens-by-project: the entry 1/1 -> ", " is missing", "its ID would be given out again",
	}
	if report := wantProblems(t, s, named...); len(report.Problems) != 4 || report.MoreProblems {
		t.Errorf("%+v", report)
	}
	check(t, s.Update(func(tx *Tx) (err error) {
		for id := range triage.ID(5000) {
			err = errors.Join(err, briefsByCluster.mark(tx, idKey(id).id(id)))
		}
		return err
	}))
	if report := wantProblems(t, s, named...); len(report.Problems) != 4+maxProblemsOfKind || !report.MoreProblems {
		t.Errorf("%+v", report)
	}
}

func TestCheckOfLogs(t *testing.T) {
	s := open(t, t.TempDir())
	lost, swapped, whole := mustStoreRuns(t, s, "lost", 3), mustStoreRuns(t, s, "swapped", 1), mustStoreRuns(t, s, "whole", 1)
	unused := mustStoreRuns(t, s, "unused", 0)
	if report := wantProblems(t, s); report.Runs != 5 || report.Logs != 3 || report.UnusedLogs != 1 {
		t.Errorf("%+v", report)
	}
	check(t, errors.Join(os.Remove(s.logPath(lost)), os.Rename(s.logPath(unused), s.logPath(swapped))))
	check(t, s.Update(func(tx *Tx) error {
		_, err := tx.AddProof(checkedProject, &triage.StoredProof{Logs: []triage.RunLog{{SHA256: whole, Size: 6}}}, []byte("proof"))
		return err
	}))
	report := wantProblems(t, s, lost+".zst, of run 1: its file is missing", swapped+".zst, of run 4: its file is cut off or altered",
		whole+".zst, of proof 1: it has 5 bytes, and should have 6")
	if len(report.Problems) != 3 {
		t.Error(report.Problems)
	}
}

func TestCheckBesideWritesSeesOneMoment(t *testing.T) {
	s := open(t, t.TempDir())
	s.SkipSyncs()
	ctx, stop := context.WithCancel(t.Context())
	var writing sync.WaitGroup
	writing.Go(func() {
		for i := 0; i < 2000 && ctx.Err() == nil; i++ {
			if _, err := storeRuns(s, fmt.Sprint(i), 1); err != nil {
				t.Error(err)
			}
		}
	})
	defer writing.Wait()
	defer stop()
	for range 5 {
		wantProblems(t, s)
		// This is how a disk with no room for a copy is checked.
		if report, err := s.check(s, &checker{ctx: t.Context(), report: newReport()}); err != nil || !report.Consistent {
			t.Errorf("%+v, %v", report, err)
		}
	}
	if left, err := os.ReadDir(s.scratchDir()); err != nil || len(left) > 1 {
		t.Errorf("left behind: %v, %v", left, err)
	}
}

// A page in use is never passed when it is zeroed, and no damage to one makes check crash or hang.
func TestCheckOfDamagedPages(t *testing.T) {
	s := open(t, t.TempDir())
	s.SkipSyncs()
	mustStoreRuns(t, s, "ok", 150)
	var used []int64
	size := s.db.Load().Info().PageSize
	check(t, s.View(func(tx *Tx) error {
		for id := 2; id < int(tx.bolt.Size())/size; id++ {
			page, err := tx.bolt.Page(id)
			if check(t, err); page.Type != "free" {
				used, id = append(used, int64(id*size)), id+page.OverflowCount
			}
		}
		return nil
	}))
	check(t, s.Close())
	file, err := os.OpenFile(s.path, os.O_RDWR, 0)
	check(t, err)
	defer func() { check(t, file.Close()) }()
	consistentWith := func(offset int64, damage []byte) bool {
		good := make([]byte, len(damage))
		_, err := file.ReadAt(good, offset)
		_, writeErr := file.WriteAt(damage, offset)
		report, checkErr := Check(t.Context(), s.dir)
		_, undoErr := file.WriteAt(good, offset)
		check(t, errors.Join(err, writeErr, checkErr, undoErr))
		return report.Consistent
	}
	random := rand.New(rand.NewPCG(1, 0))
	for _, offset := range used {
		if consistentWith(offset, make([]byte, size)) {
			t.Errorf("page %d was zeroed, and passes", offset/int64(size))
		}
		for range 6 {
			consistentWith(offset+8+random.Int64N(56), []byte{byte(random.Uint32())})
		}
	}
	if len(used) < 5 || !consistentWith(0, nil) {
		t.Errorf("%d pages are in use, or the file was not mended", len(used))
	}
}
