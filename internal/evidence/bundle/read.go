package bundle

import (
	"cmp"
	"context"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/racedesk/racedesk/internal/evidence"
	"github.com/racedesk/racedesk/internal/evidence/policy"
	"github.com/racedesk/racedesk/internal/text"
	"github.com/racedesk/racedesk/internal/text/redact"
	"github.com/racedesk/racedesk/internal/text/refusal"
	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/suppressions"
	"github.com/racedesk/racedesk/triage"
)

const (
	maxRulesSize     = 4 << 20
	maxAncestrySize  = 256 << 10
	maxOriginLength  = 255
	maxSkippedListed = 100
)

func readCompanion(f *file, limit int64) ([]byte, error) {
	if f.size > limit {
		return nil, fmt.Errorf("it is larger than %d KiB", limit>>10)
	}
	return io.ReadAll(f.open())
}

// ReadPolicy finds out which file is what, and reads the policy. Like ReadRules it skips a file that it cannot
// read: to refuse the upload would lose its reports, and doing without the file can only make a verdict stricter.
func (b *Bundle) ReadPolicy() error {
	if err := b.findCompanions(); err != nil {
		return err
	}
	f := b.contents.policy
	if f == nil {
		return nil
	}
	text, err := readCompanion(f, policy.MaxSize)
	if err == nil {
		b.Policy, err = policy.Parse(text)
	}
	if b.PolicyText = string(text); err != nil {
		b.Policy = nil
		b.skip(*f, "it is no valid policy: "+err.Error())
	}
	return nil
}

// ReadRecord reads the record, if there is one. From here on all text passes through the redactor.
func (b *Bundle) ReadRecord(redactor *redact.Redactor) (err error) {
	b.redactor = redactor
	if err := b.redactPolicy(); err != nil || b.contents.record == nil {
		return err
	}
	if b.Record, err = evidence.DecodeRecord(b.contents.record.open(), redactor); err != nil {
		return refusal.Invalid.Errorf("%v", err)
	}
	b.chooseLogs()
	return nil
}

// ReadRules gives the rules of the suppression file that came with the run.
func (b *Bundle) ReadRules() []suppressions.Rule {
	f := b.contents.rules
	if f == nil {
		return nil
	}
	var rules suppressions.File
	text, err := readCompanion(f, maxRulesSize)
	if err == nil {
		rules, err = suppressions.Read(text)
	}
	if err != nil {
		b.skip(*f, "its rules cannot be read: "+err.Error())
		return nil
	}
	return evidence.RedactRules(rules.Rules, b.redactor)
}

// ReadAncestry gives the history that came with the run: in its record, or else beside its logs.
func (b *Bundle) ReadAncestry() (ancestry triage.Ancestry) {
	if b.Record != nil && b.Record.Repository != nil {
		ancestry = b.Record.Repository.Ancestry
	}
	f := b.contents.ancestry
	if f == nil || len(ancestry) > 0 {
		return ancestry
	}
	content, err := readCompanion(f, maxAncestrySize)
	if err == nil {
		err = json.Unmarshal(text.Bytes(content), &ancestry)
	}
	if err == nil && len(ancestry) > triage.MaxAncestors {
		err = fmt.Errorf("it has more than %d commits", triage.MaxAncestors)
	}
	if err != nil {
		b.skip(*f, "it is no valid ancestry, which maps each commit to a list of its parents: "+err.Error())
		return nil
	}
	return ancestry
}

// SkipRules lists the suppression file as skipped, for a caller that does not use all its rules.
func (b *Bundle) SkipRules(reason string) { b.skip(*b.contents.rules, reason) }

// queueBranches starts the name of each branch that GitHub's merge queue makes.
const queueBranches = "gh-readonly-queue/"

// Origin completes what the sender said from the record, and checks it. If the CI system itself
// vouched for the origin, the record's branch, pull request and run are ignored.
func (b *Bundle) Origin(origin triage.Origin, vouched bool) (triage.Origin, error) {
	if record := b.Record; record != nil {
		origin.Commit, origin.TestedCommit = cmp.Or(origin.Commit, record.Commit), cmp.Or(origin.TestedCommit, record.TestedCommit)
		origin.Attempt, origin.Job = cmp.Or(origin.Attempt, record.Attempt), cmp.Or(origin.Job, record.Job)
		origin.Trust = origin.Trust.Min(record.Trust)
		if !vouched {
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
			return origin, refusal.Malformed.Errorf("%s must be one line of text, of at most %d bytes", name, maxOriginLength)
		}
	}
	if strings.HasPrefix(origin.Branch, queueBranches) {
		origin.Trust = origin.Trust.Min(triage.Queued)
	}
	return origin, nil
}

// Sink keeps the redacted text of one log, which it gets by calling write, and returns the text's hash and size.
// If write fails, it keeps nothing and returns that error.
type Sink func(write func(io.Writer) error) (sha256 string, size int64, err error)

// Discard is a Sink that keeps nothing, and gives no hash.
func Discard(write func(io.Writer) error) (sha256 string, size int64, err error) {
	var count counter
	err = write(&count)
	return "", int64(count), err
}

type counter int64

func (c *counter) Write(p []byte) (int, error) {
	*c += counter(len(p))
	return len(p), nil
}

// ReadLogs redacts each log into the sink, and parses what it writes there.
func (b *Bundle) ReadLogs(ctx context.Context, sink Sink) ([]triage.Log, error) {
	reader := evidence.Reader{Redactor: b.redactor}
	if b.Record != nil {
		reader.Marker = b.Record.Marker
	}
	b.RunLogs = []triage.RunLog{}
	for _, f := range b.contents.logs {
		if err := b.readLog(ctx, &reader, f, sink); err != nil {
			return nil, err
		}
	}
	b.tidySkipped()
	if b.Record == nil && !slices.ContainsFunc(b.RunLogs, func(log triage.RunLog) bool { return log.Size > 0 }) {
		return nil, b.noLog()
	}
	return reader.Logs(), nil
}

func (b *Bundle) readLog(ctx context.Context, reader *evidence.Reader, f file, sink Sink) error {
	name, before := cmp.Or(f.name, evidence.LogFile), len(reader.Logs())
	var readErr error
	sum, size, err := sink(func(redacted io.Writer) error {
		readErr = reader.Read(name, evidence.Abortable(ctx, f.open()), redacted)
		return readErr
	})
	if err == nil {
		// A record may give the hash of its log as it was kept, which is compressed.
		if f.compressed != nil && b.Record != nil && strings.EqualFold(hex.EncodeToString(f.compressed.Sum(nil)), b.Record.LogSHA256) {
			reader.Logs()[before].SHA256 = b.Record.LogSHA256
		}
		b.RunLogs = append(b.RunLogs, triage.RunLog{Name: b.redactor.String(name), SHA256: sum, Size: size})
	}
	if readErr == nil {
		return err
	}
	cause := strings.TrimPrefix(err.Error(), name+": ")
	switch {
	case !errors.Is(err, parsers.ErrBinary):
		return blame(f.title(), err)
	case f.archived && len(reader.Logs()) == before:
		b.skip(f, "it is "+cause)
		return nil
	default:
		return refusal.Invalid.Errorf("%s is binary, and %s", f.title(), cause)
	}
}

func (b *Bundle) tidySkipped() {
	skipped := b.Skipped
	if more := len(skipped) - maxSkippedListed; more > 0 {
		skipped = append(skipped[:maxSkippedListed], triage.SkippedFile{
			Name: fmt.Sprintf("%d more files", more), Reason: "they are too many to list",
		})
	}
	for i, f := range skipped {
		skipped[i] = triage.SkippedFile{Name: b.redactor.String(f.Name), Reason: b.redactor.String(f.Reason)}
	}
	b.Skipped = skipped
}

func (b *Bundle) noLog() error {
	if skipped := b.Skipped; len(skipped) > 0 {
		return refusal.Invalid.Errorf("the upload holds no log: %s was skipped because %s", skipped[0].Name, skipped[0].Reason)
	}
	return refusal.Invalid.Errorf("the upload is empty, and holds no log: send the detector's output, with its standard error (2>&1)")
}
