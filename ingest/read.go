package ingest

import (
	"cmp"
	"errors"
	"io"
	"slices"

	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/internal/text/redact"
	"github.com/racedesk/racedesk/triage"
)

func (in *intake) readPolicy() error {
	err := in.bundle.ReadPolicy()
	in.policy = in.bundle.Policy
	return err
}

// loadProject also makes the redactor, from the settings, the kept policy and the upload's own.
func (in *intake) loadProject() error {
	var patterns []string
	err := in.store.View(func(tx *store.Tx) (err error) {
		if in.project, err = tx.Project(in.upload.Project); err != nil {
			return err
		}
		kept, err := keptPolicy(tx, in.project)
		if err == nil {
			patterns = slices.Concat(in.project.Redact, kept.Redact)
		}
		return err
	})
	if errors.Is(err, store.ErrNotFound) {
		in.project = triage.Project{Name: in.upload.Project}
	} else if err != nil {
		return err
	}
	if in.policy != nil {
		patterns = append(patterns, in.policy.Redact...)
	}
	slices.Sort(patterns)
	in.redactor, err = redact.New(slices.Compact(patterns), nil)
	return err
}

func (in *intake) readRecord() error {
	err := in.bundle.ReadRecord(in.redactor)
	// Redaction may have spoilt the policy.
	in.record, in.policy, in.grounds.LogProblem = in.bundle.Record, in.bundle.Policy, in.bundle.LogProblem
	return err
}

func (in *intake) settleOrigin() (err error) {
	in.run.Origin, err = in.bundle.Origin(in.upload.Origin, in.upload.Vouched)
	return err
}

// stopIfRepeat lets the same job with other content through: that is a run of its own, and erases nothing.
func (in *intake) stopIfRepeat() (err error) {
	if in.digest, err = in.bundle.Digest(in.run.Origin); err != nil {
		return err
	}
	if err := in.store.View(in.findRepeat); !errors.Is(err, errRepeat) {
		return err
	}
	// Readers see a commit a moment before it is on disk. A writer waits for that, and errRepeat has it write nothing.
	return in.store.Update(in.findRepeat)
}

func (in *intake) findRepeat(tx *store.Tx) error {
	run, found, err := tx.RunByDigest(in.project, in.digest)
	if !found {
		return err
	}
	in.run = run
	return errRepeat
}

func (in *intake) readRules() error {
	in.grounds.Rules = in.bundle.ReadRules()
	return nil
}

func (in *intake) readLogs() error {
	done, err := in.capacity.parsing.Enter(in.ctx)
	if err != nil {
		return err
	}
	defer done()
	in.logs, err = in.bundle.ReadLogs(in.ctx, in.storeLog)
	in.run.Logs, in.run.Skipped = in.bundle.RunLogs, in.bundle.Skipped
	return err
}

// storeLog is a bundle.Sink that writes to the store's scratch space.
func (in *intake) storeLog(write func(io.Writer) error) (sha256 string, size int64, err error) {
	writer, err := in.store.NewLog()
	if err != nil {
		return "", 0, err
	}
	if err := cmp.Or(write(writer), writer.Close()); err != nil {
		writer.Discard()
		return "", 0, err
	}
	in.writers = append(in.writers, writer)
	return writer.SHA256(), writer.Size(), nil
}
