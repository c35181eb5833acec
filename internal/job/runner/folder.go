package runner

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/racedesk/racedesk/internal/evidence"
	"github.com/racedesk/racedesk/internal/job/probe"
	"github.com/racedesk/racedesk/triage"
)

// clearFolder makes the folder, and removes what an earlier run wrote there and nothing else.
func clearFolder(dir string, keep ...string) error {
	if err := makeFolder(dir); err != nil {
		return err
	}
	stale := []string{
		evidence.RecordFile, evidence.LogFile, evidence.PacketFile, evidence.SARIFFile, evidence.CodeQualityFile,
		evidence.RulesFile, evidence.RegistryFile, evidence.PolicyFile,
	}
	var earlier triage.Record
	text, _ := os.ReadFile(filepath.Join(dir, evidence.RecordFile))
	if json.Unmarshal(text, &earlier) != nil || earlier.Format == 0 {
		if err := refuseOthersFiles(dir, evidence.RulesFile, evidence.RegistryFile, evidence.PolicyFile); err != nil {
			return err
		}
	} else if earlier.Models != nil {
		for _, replay := range earlier.Models.Replays {
			stale = append(stale, replay.Log, replay.Checkpoint)
		}
	}
	if earlier.Schedules != nil {
		for _, plan := range earlier.Schedules.Plans {
			// A plan may be replayed from where it lies.
			if !slices.Contains(keep, filepath.Join(dir, plan.FileName())) {
				stale = append(stale, plan.FileName())
			}
		}
	}
	for _, name := range stale {
		if !isPlainName(name) {
			continue
		}
		if err := os.Remove(filepath.Join(dir, name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	// Find out now, not after an hour of tests, if the folder cannot be written.
	trial, err := os.CreateTemp(dir, ".trial")
	if err != nil {
		return err
	}
	return errors.Join(trial.Close(), os.Remove(trial.Name()))
}

// refuseOthersFiles keeps racedesk from replacing a user's file that has the name of one of its own.
func refuseOthersFiles(dir string, names ...string) error {
	if _, err := os.Stat(filepath.Join(dir, evidence.LogFile)); err == nil {
		return nil
	}
	for _, name := range names {
		if _, err := os.Stat(filepath.Join(dir, name)); err == nil {
			return fmt.Errorf("it holds a %s that is not from an earlier run; give --out a folder of its own", name)
		}
	}
	return nil
}

// makeFolder has git ignore a folder that is new, so that evidence never looks like part of a change.
func makeFolder(dir string) error {
	if info, err := os.Stat(dir); err == nil && info.IsDir() {
		return nil
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, ".gitignore"), []byte("*\n"), 0o644)
}

func isPlainName(name string) bool {
	return filepath.IsLocal(name) && name != "." && filepath.Base(name) == name
}

// publish moves the staged files to the run's folder.
func publish(stage, out string) error {
	if err := makeFolder(out); err != nil {
		return err
	}
	entries, err := os.ReadDir(stage)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		from, to := filepath.Join(stage, entry.Name()), filepath.Join(out, entry.Name())
		if os.Rename(from, to) == nil {
			continue
		}
		if err := writeFile(to, func(w io.Writer) error { return probe.CopyFile(w, from) }); err != nil {
			return err
		}
	}
	return nil
}

// keep stores a probe's file, redacted, beside the log.
func (r *run) keep(name string, content io.Reader) error {
	if !isPlainName(name) {
		return fmt.Errorf("%q is not a plain file name", name)
	}
	return writeFile(filepath.Join(r.stage, name), func(w io.Writer) error {
		return r.redacted(w, func(w io.Writer) error {
			_, err := io.Copy(w, content)
			return err
		})
	})
}

// writeFile appends, so that a probe may shorten the log in between.
func writeFile(path string, write func(io.Writer) error) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	return errors.Join(write(file), file.Close())
}

// redacted passes all that write writes to w, redacted.
func (r *run) redacted(w io.Writer, write func(io.Writer) error) error {
	stream := r.redactor.Writer(w)
	return errors.Join(write(probe.AsText(stream)), stream.Close())
}
