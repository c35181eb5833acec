package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/racedesk/racedesk/internal/text/version"
)

// Backup writes a backup of a data folder that no server holds, and changes nothing in it.
func Backup(ctx context.Context, dir string, out io.Writer) error {
	s, err := openSound(ctx, dir)
	if err != nil {
		return err
	}
	defer func() { _ = s.Close() }()
	if found, _, err := s.readFormat(); err != nil {
		return err
	} else if found < format {
		return fmt.Errorf("%s is of format %d: back it up with the racedesk that wrote it, or serve it once with this one", dir, found)
	}
	return s.writeBackup(ctx, out)
}

// Backup writes a backup of the store as of now, while it goes on taking writes.
// No transaction waits for out: the database is first copied on the folder's own disk.
func (s *Store) Backup(ctx context.Context, out io.Writer) error {
	defer s.holdAllLogs()()
	snapshot, err := s.scratchCopy()
	if err != nil {
		return err
	}
	defer func() {
		_ = snapshot.Close()
		_ = os.Remove(snapshot.path)
	}()
	if err := snapshot.requireSoundPages(ctx); err != nil {
		return err
	}
	return snapshot.writeBackup(ctx, out)
}

// openSound is openStopped for work that would carry damage into a new file.
func openSound(ctx context.Context, dir string) (*Store, error) {
	s, err := openStopped(dir)
	if err == nil {
		if err = s.requireSoundPages(ctx); err != nil {
			_ = s.Close()
		}
	}
	if damage, ok := errors.AsType[*damageError](err); ok {
		return nil, fmt.Errorf("the database in %s is damaged (%w): see 'racedesk check'", dir, damage.cause)
	}
	return s, err
}

func (s *Store) requireSoundPages(ctx context.Context) error {
	return s.View(func(tx *Tx) error {
		report := newReport()
		if sound, err := checkPages(ctx, tx.bolt, report); sound || err != nil {
			return err
		}
		return damaged("%s", report.Problems[0])
	})
}

// writeBackup is for a database that nobody writes to. It runs the check that Restore will, and takes each
// log as that comes to it, so the end of the backup can say what a restore will find.
func (s *Store) writeBackup(ctx context.Context, out io.Writer) error {
	w, err := newBackupWriter(out, backupHead{Format: backupFormat, DatabaseFormat: format, Racedesk: version.Number, TakenAt: time.Now().UTC()})
	if err != nil {
		return err
	}
	if err := s.View(func(tx *Tx) error { return w.add(databaseName, tx.bolt.Size(), tx.bolt) }); err != nil {
		return err
	}
	report, err := s.checkStopped(&checker{ctx: ctx, report: newReport(), takeLog: func(sum string) error { return s.addLog(w, sum) }})
	if err != nil {
		return err
	}
	lost := report.kinds[logProblems]
	end := backupEnd{Logs: report.Logs - lost, LostLogs: lost}
	for kind, count := range report.kinds {
		if kind != logProblems {
			end.Problems += count
		}
	}
	return w.finish(end)
}

func (s *Store) addLog(w *backupWriter, sum string) error {
	file, err := os.Open(s.logPath(sum))
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	return w.add(backupLogName(sum), info.Size(), file)
}
