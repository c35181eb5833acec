package bundle

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/racedesk/racedesk/internal/evidence"
	"github.com/racedesk/racedesk/internal/evidence/policy"
	"github.com/racedesk/racedesk/internal/text/refusal"
	"github.com/racedesk/racedesk/triage"
)

// contents says what each file of an upload is.
type contents struct {
	record, policy, rules, ancestry *file
	// logs starts as all the other files, and chooseLogs narrows it.
	logs []file
}

func (f file) named(name string) bool { return path.Base(f.name) == name }

func (f file) isRecord() bool { return f.field == recordField || f.named(evidence.RecordFile) }

// findCompanions picks out the files that come with a log and are none themselves.
func (b *Bundle) findCompanions() error {
	files, found := b.files, &b.contents
	for i, f := range files {
		if !f.isRecord() {
			continue
		}
		if found.record != nil {
			return refusal.Invalid.Errorf("the upload holds two records, %s and %s: send each run by itself", found.record.title(), f.title())
		}
		found.record = &files[i]
	}
	for i, f := range files {
		beside := found.record != nil && (!f.archived || path.Dir(f.name) == path.Dir(found.record.name))
		switch {
		case f.isRecord():
		case f.field == evidence.AncestryField:
			found.ancestry = &files[i]
		case f.field == policyField, f.named(policy.FileName), beside && f.named(evidence.PolicyFile):
			found.policy = &files[i]
		case beside && f.named(evidence.RulesFile):
			found.rules = &files[i]
		case beside && (f.named(evidence.PacketFile) || f.named(evidence.SARIFFile) || f.named(evidence.CodeQualityFile) || f.named(evidence.RegistryFile)):
			// The first three quote the log's reports, and the server's own rules are the current ones.
		case beside && isPlanFile(f.name):
			// The record holds the plans too.
		case beside && f.named(".gitignore"):
			// racedesk run leaves one in a new folder.
		default:
			found.logs = append(found.logs, f)
		}
	}
	return nil
}

func isPlanFile(name string) bool {
	matches, _ := path.Match((&triage.Plan{Fingerprint: "v*"}).FileName(), path.Base(name))
	return matches
}

// chooseLogs puts the record's own log first, and leaves out what is known to be no log of the run.
func (b *Bundle) chooseLogs() {
	var own, others []file
	for _, f := range b.contents.logs {
		switch {
		case b.isArtifact(f):
			own = append(own, f)
		case b.isLeftBeside(f):
			b.skip(f, "it is in the run's folder, and is not the log that the record names")
		default:
			others = append(others, f)
		}
	}
	// A log sent as a part of its own stands for the record's, whatever it is called.
	if len(own) == 0 && (b.contents.record.archived || len(others) == 0) {
		b.LogProblem = fmt.Sprintf("the log %q is not in the upload", b.Record.ArtifactPath)
	}
	b.contents.logs = slices.Concat(own, others)
}

// inRunFolder returns the name of a file below the record's folder.
func (b *Bundle) inRunFolder(f file) (name string, inside bool) {
	folder, _ := path.Split(b.contents.record.name)
	name, inside = strings.CutPrefix(f.name, folder)
	return name, inside && f.archived && b.contents.record.archived
}

func (b *Bundle) isArtifact(f file) bool {
	artifact := cleanName(b.Record.ArtifactPath)
	name, inside := b.inRunFolder(f)
	if b.Record.Format > 0 && b.contents.record.archived {
		return inside && name == artifact
	}
	// Another script's path may start anywhere, and may name a folder or a compressed file.
	artifact = strings.TrimSuffix(strings.TrimSuffix(artifact, ".gz"), ".zst")
	return f.named(path.Base(artifact)) || strings.Contains("/"+f.name, "/"+path.Base(artifact)+"/")
}

// isLeftBeside knows the other files of a folder that racedesk wrote. Its log holds all that the
// job reported, and the rest, such as the replay of a Loom model, would count a report twice.
func (b *Bundle) isLeftBeside(f file) bool {
	if _, inside := b.inRunFolder(f); inside {
		return b.Record.Format > 0
	}
	return b.Record.Models != nil && slices.ContainsFunc(b.Record.Models.Replays, func(replay triage.Replay) bool {
		return f.named(path.Base(replay.Log)) || f.named(path.Base(replay.Checkpoint))
	})
}

func (b *Bundle) skip(f file, reason string) {
	b.Skipped = append(b.Skipped, triage.SkippedFile{Name: f.title(), Reason: reason})
}

// Digest identifies a run by its origin and its content, so a retry may pack the same files another way.
func (b *Bundle) Digest(origin triage.Origin) ([]byte, error) {
	var sums [][]byte
	for _, f := range b.contents.logs {
		sums = append(sums, f.sum[:])
	}
	slices.SortFunc(sums, bytes.Compare)
	for _, f := range []*file{b.contents.record, b.contents.policy, b.contents.rules} {
		if sums = append(sums, nil); f != nil {
			sums = append(sums, f.sum[:])
		}
	}
	hash := sha256.New()
	err := json.NewEncoder(hash).Encode([]any{origin, sums})
	return hash.Sum(nil), err
}
