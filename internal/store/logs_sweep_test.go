package store

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/racedesk/racedesk/triage"
)

// keptLog is an upload that has come as far as its transaction.
func keptLog(t *testing.T, s *Store, text string) *LogWriter {
	t.Helper()
	w, err := s.NewLog()
	check(t, err)
	_, err = w.Write([]byte(text))
	check(t, errors.Join(err, w.Close(), w.Keep()))
	return w
}

func commitRunWith(t *testing.T, s *Store, w *LogWriter) triage.Run {
	t.Helper()
	run := triage.Run{Result: triage.Passed, Logs: []triage.RunLog{{Name: "output.log", SHA256: w.SHA256(), Size: w.Size()}}}
	check(t, s.Update(func(tx *Tx) error {
		project, err := tx.EnsureProject("acme/shop", time.Now())
		return errors.Join(err, tx.AddRun(project, &run, fmt.Append(nil, w.file.Name())), tx.SaveVerdictInputs(run.ID, VerdictInputs{}))
	}))
	return run
}

func storeRunWith(t *testing.T, s *Store, text string) triage.Run {
	t.Helper()
	w := keptLog(t, s, text)
	defer w.Discard()
	defer w.Filed()
	return commitRunWith(t, s, w)
}

func wantSwept(t *testing.T, s *Store, want int, kept ...string) {
	t.Helper()
	if got, err := s.SweepLogs(t.Context()); got != want || err != nil {
		t.Errorf("the sweep removed %d logs (%v), want %d", got, err, want)
	}
	for _, sum := range kept {
		if _, err := os.Stat(s.logPath(sum)); err != nil {
			t.Error(err)
		}
	}
}

func TestSweepAfterACrashRemovesOnlyWhatWasNeverStored(t *testing.T) {
	s := open(t, t.TempDir())
	s.SkipSyncs()
	committed := keptLog(t, s, "the crash came after the commit")
	commitRunWith(t, s, committed)
	// These put that run beyond the sweep's first transaction.
	for range sweepBatch {
		storeRunWith(t, s, "ok")
	}
	orphan := keptLog(t, s, "the crash came before the commit")
	proved := keptLog(t, s, "half of a proof")
	check(t, s.Update(func(tx *Tx) error {
		_, err := tx.AddProof(triage.Project{ID: 1}, &triage.StoredProof{Logs: []triage.RunLog{{SHA256: proved.SHA256()}}}, nil)
		return err
	}))
	check(t, s.Close())

	s = open(t, s.dir)
	wantSwept(t, s, 1, committed.SHA256(), proved.SHA256())
	if _, err := os.Stat(s.logPath(orphan.SHA256())); err == nil {
		t.Error("the orphan is still there")
	}
	if marks, err := os.ReadDir(s.unfiledDir()); len(marks) > 0 || err != nil {
		t.Errorf("marks are left: %v, %v", marks, err)
	}
}

func TestSweepSparesWorkInFlight(t *testing.T) {
	s := open(t, t.TempDir())
	upload := keptLog(t, s, "slow")
	wantSwept(t, s, 0, upload.SHA256())
	upload.Discard()

	release := s.holdAllLogs()
	wantSwept(t, s, 0, upload.SHA256())
	release()

	// A retry comes and goes after the sweep has read the runs.
	stop := s.watchUploads()
	keptLog(t, s, "slow").Discard()
	if gone, busy, err := s.resolveLog(upload.SHA256(), false); gone || !busy || err != nil {
		t.Errorf("gone %v, busy %v, %v", gone, busy, err)
	}
	stop()
	wantSwept(t, s, 1)
}

func TestSweepLeavesTheLogsThatAnOlderDatabaseDoesNotKnow(t *testing.T) {
	s := open(t, t.TempDir())
	storeRunWith(t, s, "earlier")
	older, err := s.copyDatabase(format)
	check(t, err)
	keptLog(t, s, "later").Discard()
	later := storeRunWith(t, s, "later")
	check(t, errors.Join(s.Close(), os.Rename(older, filepath.Join(s.dir, databaseName))))

	s = open(t, s.dir)
	// An upload that fails must not make a suspect of a file that it found in place.
	keptLog(t, s, "later").Discard()
	wantSwept(t, s, 0, later.Logs[0].SHA256)
}

func TestWithdrawRemovesOnlyALogThatNoOneElseCountsOn(t *testing.T) {
	s := open(t, t.TempDir())
	withdraw := func(w *LogWriter, wantKept bool, what string) {
		t.Helper()
		w.Withdraw()
		w.Discard()
		if _, err := os.Stat(s.logPath(w.SHA256())); (err == nil) != wantKept {
			t.Errorf("%s: kept is %t", what, err == nil)
		}
	}
	withdraw(keptLog(t, s, "alone"), false, "a new log")
	if marks, err := os.ReadDir(s.unfiledDir()); len(marks) > 0 || err != nil {
		t.Errorf("marks still take its space: %v, %v", marks, err)
	}

	storeRunWith(t, s, "earlier")
	withdraw(keptLog(t, s, "earlier"), true, "the log of a stored run")

	overtaken := keptLog(t, s, "overtaken")
	storeRunWith(t, s, "overtaken")
	withdraw(overtaken, true, "a log that was stored meanwhile")

	first, second := keptLog(t, s, "twins"), keptLog(t, s, "twins")
	withdraw(first, true, "a log that another upload holds")
	second.Discard()

	s.repair.takeBack = 1
	withdraw(keptLog(t, s, "in doubt"), true, "the log of a commit that may be on disk")
	s.repair.takeBack = 0
}
