package store

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/racedesk/racedesk/triage"
)

// logProblems is the kind of problem that leaves the database sound.
const logProblems = "logs"

// logUse is a reference to a log, kept small because there is one for each run.
type logUse struct {
	// start is the first 8 bytes of the hash.
	start uint64
	size  int64
	// owner is a run, or the negative of a proof.
	owner int64
}

func hashStart(sum string) (uint64, bool) {
	start, err := strconv.ParseUint(sum[:min(len(sum), 16)], 16, 64)
	return start, err == nil && isLogSum(sum)
}

func (c *checker) useLogs(owner int64, logs []triage.RunLog) error {
	for _, log := range logs {
		start, ok := hashStart(log.SHA256)
		if !ok {
			return fmt.Errorf("%.70q is not the hash of a log", log.SHA256)
		}
		if !c.naming {
			c.logs = append(c.logs, logUse{start, log.Size, owner})
		}
	}
	return nil
}

// checkLogs reads each log that is in use once. It holds no transaction, since it can take long.
func (s *Store) checkLogs(c *checker) error {
	ctx, uses, report := c.ctx, c.logs, c.report
	slices.SortFunc(uses, func(a, b logUse) int { return cmp.Or(cmp.Compare(a.start, b.start), cmp.Compare(a.owner, b.owner)) })
	for folder := range uint64(256) {
		files, err := s.logFiles(folder)
		if err != nil {
			return err
		}
		for len(uses) > 0 && uses[0].start>>56 == folder && ctx.Err() == nil {
			start := uses[0].start
			shared := 1
			for shared < len(uses) && uses[shared].start == start {
				shared++
			}
			s.checkLog(files[start], uses[:shared], report)
			for _, sum := range files[start] {
				if c.takeLog == nil {
					break
				}
				if err := c.takeLog(sum); err != nil {
					return err
				}
			}
			delete(files, start)
			uses = uses[shared:]
		}
		report.UnusedLogs += len(files)
	}
	return ctx.Err()
}

// logFiles maps the start of each hash in a folder of logs to the hashes that have it, which is nearly always one.
func (s *Store) logFiles(folder uint64) (map[uint64][]string, error) {
	entries, err := os.ReadDir(filepath.Dir(s.logPath(fmt.Sprintf("%02x", folder))))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	files := map[uint64][]string{}
	for _, entry := range entries {
		sum, isLog := strings.CutSuffix(entry.Name(), ".zst")
		if start, ok := hashStart(sum); ok && isLog {
			files[start] = append(files[start], sum)
		}
	}
	return files, nil
}

func (s *Store) checkLog(candidates []string, uses []logUse, report *Report) {
	report.Logs++
	if len(candidates) == 1 {
		size, err := s.measureLog(candidates[0])
		if err == nil && !slices.ContainsFunc(uses, func(use logUse) bool { return use.size != size }) {
			return
		}
	}
	// Each owner is read again, for the whole hash and because retention may have removed it since.
	sizes := map[string]int64{}
	for _, use := range uses {
		owner, logs, err := s.logsOf(use.owner)
		if err != nil && !errors.Is(err, ErrNotFound) {
			report.add(logProblems, "those of %s cannot be checked: %v", owner, withoutPath(err))
			return
		}
		for _, log := range logs {
			if start, _ := hashStart(log.SHA256); start != use.start {
				continue
			}
			var err error
			if sizes[log.SHA256] != log.Size || log.Size == 0 {
				sizes[log.SHA256], err = s.measureLog(log.SHA256)
			}
			if size := sizes[log.SHA256]; err == nil && size != log.Size {
				err = fmt.Errorf("it has %d bytes, and should have %d", size, log.Size)
			}
			if err != nil {
				report.add(logProblems, "%s/%s.zst, of %s: %v", log.SHA256[:2], log.SHA256, owner, err)
				return
			}
		}
	}
}

func (s *Store) logsOf(owner int64) (name string, logs []triage.RunLog, err error) {
	if owner < 0 {
		proof, err := Read(s, func(tx *Tx) (triage.StoredProof, error) { return tx.Proof(triage.ID(-owner)) })
		return fmt.Sprint("proof ", -owner), proof.Logs, err
	}
	run, err := Read(s, func(tx *Tx) (triage.Run, error) { return tx.Run(triage.ID(owner)) })
	return fmt.Sprint("run ", owner), run.Logs, err
}

// measureLog returns the length of a log that is whole.
func (s *Store) measureLog(sum string) (size int64, err error) {
	text, err := s.OpenLog(sum)
	if err == nil {
		defer func() { _ = text.Close() }()
		size, err = io.Copy(io.Discard, text)
	}
	if damage, ok := errors.AsType[*damageError](err); ok {
		return 0, damage.cause
	}
	return size, withoutPath(err)
}
