package store

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestEveryOlderFormatHasAMigration(t *testing.T) {
	for n := oldestFormat; n <= format; n++ {
		if has := migrations[n] != nil; has != (n < format) {
			t.Errorf("today's format is %d, and a migration from %d exists: %v", format, n, has)
		}
	}
}

func TestAFormatFromBeforeTheFirstReleaseIsRefused(t *testing.T) {
	s := open(t, t.TempDir())
	check(t, errors.Join(s.Update(func(tx *Tx) error { return tx.prepare(oldestFormat - 1) }), s.Close()))
	if _, err := Open(s.dir); err == nil || !strings.Contains(err.Error(), "which no release of racedesk wrote") {
		t.Errorf("error %v", err)
	}
}

var migrationNote = key("note")

// appendNote is a step that leaves a trace, and then ends as told.
func appendNote(text string, result error) func(*Tx) error {
	return func(tx *Tx) error {
		return errors.Join(meta.in(tx).Put(migrationNote, []byte(string(meta.in(tx).Get(migrationNote))+text)), result)
	}
}

func wantFormatAndNote(t *testing.T, s *Store, wantFormat int, note string) {
	t.Helper()
	got, err := Read(s, func(tx *Tx) (string, error) {
		return fmt.Sprintf("%s %s", meta.in(tx).Get(formatKey), meta.in(tx).Get(migrationNote)), nil
	})
	if want := fmt.Sprint(wantFormat, " ", note); got != want || err != nil {
		t.Errorf("the database holds %q (%v), want %q", got, err, want)
	}
}

func databaseCopies(t *testing.T, s *Store) []string {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(s.dir, databaseName+".*"))
	check(t, err)
	return paths
}

func TestMigrationRunsItsStepsInOrderAfterABackup(t *testing.T) {
	s := open(t, t.TempDir())
	if s.Migration() != nil || len(databaseCopies(t, s)) > 0 {
		t.Error("a new folder was migrated")
	}
	check(t, s.Update(appendNote("old", nil)))
	check(t, s.migrate(format, format+2, map[int]func(*Tx) error{format: appendNote(" a", nil), format + 1: appendNote(" b", nil)}))
	wantFormatAndNote(t, s, format+2, "old a b")

	check(t, s.Close())
	check(t, os.Rename(s.Migration().Backup, filepath.Join(s.dir, databaseName)))
	wantFormatAndNote(t, open(t, s.dir), format, "old")
}

func TestFailedMigrationChangesNothingAndKeepsEachDifferentBackup(t *testing.T) {
	s := open(t, t.TempDir())
	fail := func(wantCopies int) {
		t.Helper()
		err := s.migrate(format, format+2, map[int]func(*Tx) error{format: appendNote("a", nil), format + 1: appendNote("b", errors.New("bad value"))})
		if err == nil || !strings.Contains(err.Error(), "changed nothing") || !strings.Contains(err.Error(), "bad value") {
			t.Errorf("error %v", err)
		}
		if copies := databaseCopies(t, s); len(copies) != wantCopies {
			t.Errorf("the backups are %v, want %d", copies, wantCopies)
		}
	}
	fail(1)
	fail(1)
	wantFormatAndNote(t, s, format, "")
	check(t, s.Update(appendNote("later work", nil)))
	fail(2)
}

func TestNoMigrationWithoutABackup(t *testing.T) {
	s := open(t, t.TempDir())
	check(t, os.Mkdir(filepath.Join(s.dir, fmt.Sprintf("%s.format%d-partial", databaseName, format)), 0o700))
	err := s.migrate(format, format+1, map[int]func(*Tx) error{format: appendNote("a", nil)})
	if err == nil || !strings.Contains(err.Error(), "the backup that comes first failed") {
		t.Errorf("error %v", err)
	}
	wantFormatAndNote(t, s, format, "")
}
