package ingest

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/racedesk/racedesk/internal/evidence"
	"github.com/racedesk/racedesk/internal/evidence/policy"
	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/triage"
)

// contents says what each file of an upload is.
type contents struct {
	record, policy, rules *file
	// logs starts as all the other files, and chooseLogs narrows it.
	logs []file
}

func (f file) named(name string) bool { return path.Base(f.name) == name }

func (f file) isRecord() bool { return f.field == recordField || f.named(evidence.RecordFile) }

// findCompanions picks out the files that come with a log and are none themselves.
func (in *intake) findCompanions() error {
	files, found := in.unpacked.files, &in.contents
	for i, f := range files {
		if !f.isRecord() {
			continue
		}
		if found.record != nil {
			return unusable("the upload holds two records, %s and %s: send each run by itself", found.record.title(), f.title())
		}
		found.record = &files[i]
	}
	for i, f := range files {
		beside := found.record != nil && (!f.archived || path.Dir(f.name) == path.Dir(found.record.name))
		switch {
		case f.isRecord():
		case f.field == policyField, f.named(policy.FileName), beside && f.named(evidence.PolicyFile):
			found.policy = &files[i]
		case beside && f.named(evidence.RulesFile):
			found.rules = &files[i]
		case beside && (f.named(evidence.PacketFile) || f.named(evidence.SARIFFile) || f.named(evidence.RegistryFile)):
			// The packet and the SARIF file quote the log's reports, and the server's own rules are the current ones.
		case beside && f.named(".gitignore"):
			// racedesk run leaves one in a new folder.
		default:
			found.logs = append(found.logs, f)
		}
	}
	return nil
}

// chooseLogs puts the record's own log first, and leaves out what is known to be no log of the run.
func (in *intake) chooseLogs() error {
	if in.record == nil {
		return nil
	}
	var own, others []file
	for _, f := range in.contents.logs {
		switch {
		case in.isArtifact(f):
			own = append(own, f)
		case in.isLeftBeside(f):
			in.skip(f, "it is in the run's folder, and is not the log that the record names")
		default:
			others = append(others, f)
		}
	}
	// A log sent as a part of its own stands for the record's, whatever it is called.
	if len(own) == 0 && (in.contents.record.archived || len(others) == 0) {
		in.grounds.LogProblem = fmt.Sprintf("the log %q is not in the upload", in.record.ArtifactPath)
	}
	in.contents.logs = slices.Concat(own, others)
	return nil
}

// inRunFolder returns the name of a file below the record's folder.
func (in *intake) inRunFolder(f file) (name string, inside bool) {
	folder, _ := path.Split(in.contents.record.name)
	name, inside = strings.CutPrefix(f.name, folder)
	return name, inside && f.archived && in.contents.record.archived
}

func (in *intake) isArtifact(f file) bool {
	artifact := cleanName(in.record.ArtifactPath)
	name, inside := in.inRunFolder(f)
	if in.record.Format > 0 && in.contents.record.archived {
		return inside && name == artifact
	}
	// Another script's path may start anywhere, and may name a folder or a compressed file.
	artifact = strings.TrimSuffix(strings.TrimSuffix(artifact, ".gz"), ".zst")
	return f.named(path.Base(artifact)) || strings.Contains("/"+f.name, "/"+path.Base(artifact)+"/")
}

// isLeftBeside knows the other files of a folder that racedesk wrote. Its log holds all that the
// job reported, and the rest, such as the replay of a Loom model, would count a report twice.
func (in *intake) isLeftBeside(f file) bool {
	if _, inside := in.inRunFolder(f); inside {
		return in.record.Format > 0
	}
	return in.record.Models != nil && slices.ContainsFunc(in.record.Models.Replays, func(replay triage.Replay) bool {
		return f.named(path.Base(replay.Log)) || f.named(path.Base(replay.Checkpoint))
	})
}

func (in *intake) skip(f file, reason string) {
	in.run.Skipped = append(in.run.Skipped, triage.SkippedFile{Name: f.title(), Reason: reason})
}

// stopIfRepeat goes by the origin and the content, so a retry may pack the same files another way.
// The same job with other content is a run of its own, and erases nothing.
func (in *intake) stopIfRepeat() error {
	var sums [][]byte
	for _, f := range in.contents.logs {
		sums = append(sums, f.sum[:])
	}
	slices.SortFunc(sums, bytes.Compare)
	for _, f := range []*file{in.contents.record, in.contents.policy, in.contents.rules} {
		if sums = append(sums, nil); f != nil {
			sums = append(sums, f.sum[:])
		}
	}
	hash := sha256.New()
	if err := json.NewEncoder(hash).Encode([]any{in.run.Origin, sums}); err != nil {
		return err
	}
	in.digest = hash.Sum(nil)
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
