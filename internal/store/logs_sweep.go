package store

import (
	"context"
	"encoding/hex"
	"errors"
	"io/fs"
	"iter"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/racedesk/racedesk/triage"
)

// releasedLogs has the logs of removed runs. Other runs may share them.
var releasedLogs = newBucket("released-logs") // hash

const (
	// sweptAtOnce bounds the memory of a sweep, each round of which reads every run.
	sweptAtOnce = 100_000
	// sweepBatch keeps a sweep's transactions short.
	sweepBatch = 500
)

// SweepLogs removes the logs of removed runs, and of uploads that were never stored, unless something
// else refers to them. It returns how many files went. Only one may run at a time.
func (s *Store) SweepLogs(ctx context.Context) (removed int, err error) {
	for {
		suspects, err := s.suspectLogs()
		if err != nil || len(suspects) == 0 {
			return removed, err
		}
		gone, resolved, err := s.sweep(ctx, suspects)
		if removed += gone; err != nil || resolved == 0 || len(suspects) < sweptAtOnce {
			return removed, err
		}
	}
}

// suspectLogs leaves out the uploads in flight, so that a busy server has none and reads no run.
func (s *Store) suspectLogs() ([]string, error) {
	marks, err := os.ReadDir(s.unfiledDir())
	if err != nil {
		return nil, err
	}
	var suspects []string
	for _, mark := range marks {
		if s.isOrphanMark(mark.Name()) {
			suspects = append(suspects, mark.Name())
		}
	}
	err = s.View(func(tx *Tx) error {
		for sum := range releasedLogs.backwards(tx, nil, nil) {
			if suspects = append(suspects, hex.EncodeToString(sum)); len(suspects) >= sweptAtOnce {
				break
			}
		}
		return nil
	})
	return suspects, err
}

func (s *Store) isOrphanMark(sum string) bool {
	s.guard.Lock()
	defer s.guard.Unlock()
	_, err := os.Lstat(filepath.Join(s.unfiledDir(), sum))
	return err == nil && isLogSum(sum) && s.guard.held[sum] == 0
}

func (s *Store) sweep(ctx context.Context, suspects []string) (removed, resolved int, err error) {
	defer s.watchUploads()()
	used := make(map[string]bool, len(suspects))
	for _, sum := range suspects {
		used[sum] = false
	}
	err = s.eachLogReference(ctx, func(log triage.RunLog) error {
		if _, suspect := used[log.SHA256]; suspect {
			used[log.SHA256] = true
		}
		return nil
	})
	if err != nil {
		return 0, 0, err
	}
	for batch := range slices.Chunk(slices.Sorted(maps.Keys(used)), sweepBatch) {
		var done []string
		for _, sum := range batch {
			gone, busy, err := s.resolveLog(sum, used[sum])
			if err != nil {
				return removed, resolved, err
			}
			if gone {
				removed++
			}
			if !busy {
				done = append(done, sum)
			}
		}
		if err := errors.Join(s.forgetReleased(done), ctx.Err()); err != nil {
			return removed, resolved, err
		}
		resolved += len(done)
	}
	return removed, resolved, nil
}

// watchUploads notes the logs whose references may be committed too late for the sweep to see.
func (s *Store) watchUploads() (stop func()) {
	s.guard.Lock()
	defer s.guard.Unlock()
	s.guard.spared = map[string]bool{}
	for sum := range s.guard.held {
		s.guard.spared[sum] = true
	}
	return func() {
		s.guard.Lock()
		defer s.guard.Unlock()
		s.guard.spared = nil
	}
}

// resolveLog removes a log's file, unless it is used, before its mark: a crash between the two loses no orphan.
// A log that is busy stays a suspect.
func (s *Store) resolveLog(sum string, used bool) (gone, busy bool, err error) {
	s.guard.Lock()
	defer s.guard.Unlock()
	if !used {
		if s.guard.spared[sum] || s.guard.readers > 0 {
			return false, true, nil
		}
		if gone, err = removeIfThere(s.logPath(sum)); err != nil {
			return false, false, err
		}
	}
	_, err = removeIfThere(filepath.Join(s.unfiledDir(), sum))
	return gone, false, err
}

func removeIfThere(path string) (removed bool, err error) {
	if err = os.Remove(path); errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}

func (s *Store) forgetReleased(sums []string) error {
	if len(sums) == 0 {
		return nil
	}
	return s.Update(func(tx *Tx) (err error) {
		for _, sum := range sums {
			raw, _ := hex.DecodeString(sum)
			err = errors.Join(err, releasedLogs.in(tx).Delete(raw))
		}
		return err
	})
}

// eachLogReference visits the logs of every run and proof. It does so outside its transactions, which are short.
func (s *Store) eachLogReference(ctx context.Context, visit func(triage.RunLog) error) error {
	for _, next := range []func(*Tx, key) ([]triage.RunLog, key, error){(*Tx).runLogsBefore, (*Tx).proofLogsBefore} {
		for before, more := key(nil), true; more; more = before != nil {
			logs, err := Read(s, func(tx *Tx) (logs []triage.RunLog, err error) {
				logs, before, err = next(tx, before)
				return logs, err
			})
			if err := errors.Join(err, ctx.Err()); err != nil {
				return err
			}
			for _, log := range logs {
				if err := visit(log); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (tx *Tx) runLogsBefore(before key) ([]triage.RunLog, key, error) {
	return logsOfBatch(runs.backwards(tx, nil, before), func(id triage.ID) ([]triage.RunLog, error) {
		run, err := tx.Run(id)
		return run.Logs, err
	})
}

func (tx *Tx) proofLogsBefore(before key) ([]triage.RunLog, key, error) {
	return logsOfBatch(proofs.backwards(tx, nil, before), func(id triage.ID) ([]triage.RunLog, error) {
		proof, err := tx.Proof(id)
		return proof.Logs, err
	})
}

// logsOfBatch returns the key at which it stopped, and nil at the end.
func logsOfBatch(owners iter.Seq2[[]byte, []byte], load func(triage.ID) ([]triage.RunLog, error)) (all []triage.RunLog, last key, err error) {
	count := 0
	for k := range owners {
		logs, err := load(lastID(k))
		if err != nil {
			return nil, nil, err
		}
		all = append(all, logs...)
		if count++; count == sweepBatch {
			return all, idKey(lastID(k)), nil
		}
	}
	return all, nil, nil
}
