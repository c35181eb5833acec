package ingest

import (
	"cmp"
	"errors"
	"io"

	"github.com/racedesk/racedesk/internal/service/projects"
	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/triage"
)

func (in *intake) readPolicy() error {
	err := in.bundle.ReadPolicy()
	in.policy = in.bundle.Policy
	return err
}

// loadProject also makes the redactor, which heeds the upload's own policy too.
func (in *intake) loadProject() error {
	var patterns []string
	if in.policy != nil {
		patterns = in.policy.Redact
	}
	return in.store.View(func(tx *store.Tx) (err error) {
		if in.Project, err = tx.Project(in.upload.Project); errors.Is(err, store.ErrNotFound) {
			in.Project = triage.Project{Name: in.upload.Project}
		} else if err != nil {
			return err
		}
		in.redactor, err = projects.Redactor(tx, in.Project, patterns...)
		return err
	})
}

func (in *intake) readRecord() error {
	err := in.bundle.ReadRecord(in.redactor)
	// Redaction may have spoilt the policy.
	in.Record, in.policy, in.Inputs.LogProblem = in.bundle.Record, in.bundle.Policy, in.bundle.LogProblem
	return err
}

func (in *intake) resolveOrigin() (err error) {
	in.Run.Origin, err = in.bundle.Origin(in.upload.Origin, in.upload.Vouched)
	return err
}

// stopIfRepeat lets the same job with other content through: that is a run of its own, and erases nothing.
func (in *intake) stopIfRepeat() (err error) {
	if in.digest, err = in.bundle.Digest(in.Run.Origin); err != nil {
		return err
	}
	if err := in.store.View(in.findRepeat); !errors.Is(err, errRepeat) {
		return err
	}
	// Readers see a commit a moment before it is on disk. A writer waits for that, and errRepeat has it write nothing.
	return in.store.Update(in.findRepeat)
}

func (in *intake) findRepeat(tx *store.Tx) error {
	run, found, err := tx.RunByDigest(in.Project, in.digest)
	if !found {
		return err
	}
	in.Run = run
	return errRepeat
}

func (in *intake) readRules() error {
	in.Inputs.Rules = in.bundle.ReadRules()
	return nil
}

func (in *intake) readLogs() error {
	done, err := in.capacity.parsing.Enter(in.ctx)
	if err != nil {
		return err
	}
	defer done()
	in.Logs, err = in.bundle.ReadLogs(in.ctx, in.storeLog)
	in.Run.Logs, in.Run.Skipped = in.bundle.RunLogs, in.bundle.Skipped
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
