package ingest

import (
	"cmp"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/racedesk/racedesk/internal/evidence"
	"github.com/racedesk/racedesk/internal/evidence/policy"
	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/internal/text/redact"
	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/suppressions"
	"github.com/racedesk/racedesk/triage"
)

const (
	maxRulesSize     = 4 << 20
	maxOriginLength  = 255
	maxSkippedListed = 100
)

func readCompanion(f *file, limit int64) ([]byte, error) {
	if f.size > limit {
		return nil, fmt.Errorf("it is larger than %d KiB", limit>>10)
	}
	return io.ReadAll(f.open())
}

// readPolicy and readRules skip a file that they cannot read. To refuse the upload would lose its
// reports, and doing without the file can only make a verdict stricter.
func (in *intake) readPolicy() error {
	f := in.contents.policy
	if f == nil {
		return nil
	}
	text, err := readCompanion(f, policy.MaxSize)
	if err == nil {
		in.policy, err = policy.Parse(text)
	}
	if in.policyText = string(text); err != nil {
		in.policy = nil
		in.skip(*f, "it is no valid policy: "+err.Error())
	}
	return nil
}

func (in *intake) readRules() error {
	f := in.contents.rules
	if f == nil {
		return nil
	}
	var rules suppressions.File
	text, err := readCompanion(f, maxRulesSize)
	if err == nil {
		rules, err = suppressions.Read(text)
	}
	if err != nil {
		in.skip(*f, "its rules cannot be read: "+err.Error())
	} else {
		in.grounds.Rules = evidence.RedactRules(rules.Rules, in.redactor)
	}
	return nil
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

func (in *intake) readRecord() (err error) {
	if in.contents.record == nil {
		return nil
	}
	if in.record, err = evidence.DecodeRecord(in.contents.record.open(), in.redactor); err != nil {
		return unusable("%v", err)
	}
	return nil
}

func (in *intake) settleOrigin() error {
	origin := in.upload.Origin
	if record := in.record; record != nil {
		origin.Commit, origin.TestedCommit = cmp.Or(origin.Commit, record.Commit), cmp.Or(origin.TestedCommit, record.TestedCommit)
		origin.Attempt, origin.Job = cmp.Or(origin.Attempt, record.Attempt), cmp.Or(origin.Job, record.Job)
		origin.Trust = origin.Trust.Lesser(record.Trust)
		if !in.upload.Vouched {
			origin.Branch, origin.PR = cmp.Or(origin.Branch, record.Branch), cmp.Or(origin.PR, record.PR)
			origin.RunID = cmp.Or(origin.RunID, record.RunID)
		}
	}
	origin.Branch = triage.BranchName(origin.Branch)
	for name, value := range map[string]*string{
		"commit": &origin.Commit, "branch": &origin.Branch, "run_id": &origin.RunID, "job": &origin.Job,
		"tested_commit": &origin.TestedCommit,
	} {
		*value = strings.TrimSpace(*value)
		if len(*value) > maxOriginLength || !utf8.ValidString(*value) || strings.ContainsFunc(*value, unicode.IsControl) {
			return malformed("%s must be one line of text, of at most %d bytes", name, maxOriginLength)
		}
	}
	in.run.Origin = origin
	return nil
}

// readLogs redacts each log into the store's scratch space, and parses what it writes there.
func (in *intake) readLogs() error {
	done, err := in.capacity.parsing.Enter(in.ctx)
	if err != nil {
		return err
	}
	defer done()
	reader := evidence.Reader{Redactor: in.redactor}
	if in.record != nil {
		reader.Marker = in.record.Marker
	}
	in.run.Logs = []triage.RunLog{}
	for _, f := range in.contents.logs {
		if err := in.readLog(&reader, f); err != nil {
			return err
		}
	}
	in.logs = reader.Logs()
	in.tidySkipped()
	if in.record == nil && !slices.ContainsFunc(in.run.Logs, func(log triage.RunLog) bool { return log.Size > 0 }) {
		return in.noLog()
	}
	return nil
}

func (in *intake) readLog(reader *evidence.Reader, f file) error {
	writer, err := in.store.NewLog()
	if err != nil {
		return err
	}
	name, before := cmp.Or(f.name, evidence.LogFile), len(reader.Logs())
	err = cmp.Or(reader.Read(name, abortable{in.ctx, f.open()}, writer), writer.Close())
	if err == nil {
		// A record may give the hash of its log as it was kept, which is compressed.
		if f.compressed != nil && in.record != nil && strings.EqualFold(hex.EncodeToString(f.compressed.Sum(nil)), in.record.LogSHA256) {
			reader.Logs()[before].SHA256 = in.record.LogSHA256
		}
		in.writers = append(in.writers, writer)
		in.run.Logs = append(in.run.Logs, triage.RunLog{Name: in.redactor.String(name), SHA256: writer.SHA256(), Size: writer.Size()})
		return nil
	}
	writer.Discard()
	cause := strings.TrimPrefix(err.Error(), name+": ")
	switch {
	case !errors.Is(err, parsers.ErrBinary):
		return blame(f.title(), err)
	case f.archived && len(reader.Logs()) == before:
		in.skip(f, "it is "+cause)
		return nil
	default:
		return unusable("%s is binary, and %s", f.title(), cause)
	}
}

func (in *intake) tidySkipped() {
	skipped := in.run.Skipped
	if more := len(skipped) - maxSkippedListed; more > 0 {
		skipped = append(skipped[:maxSkippedListed], triage.SkippedFile{
			Name: fmt.Sprintf("%d more files", more), Reason: "they are too many to list",
		})
	}
	for i, f := range skipped {
		skipped[i] = triage.SkippedFile{Name: in.redactor.String(f.Name), Reason: in.redactor.String(f.Reason)}
	}
	in.run.Skipped = skipped
}

func (in *intake) noLog() error {
	if skipped := in.run.Skipped; len(skipped) > 0 {
		return unusable("the upload holds no log: %s was skipped because %s", skipped[0].Name, skipped[0].Reason)
	}
	return unusable("the upload is empty, and holds no log: send the detector's output, with its standard error (2>&1)")
}
