package evidence

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/racedesk/racedesk/internal/text/redact"
	"github.com/racedesk/racedesk/suppressions"
	"github.com/racedesk/racedesk/triage"
)

// The files of a run's folder.
const (
	RecordFile = "record.json"
	LogFile    = "output.log"
	PacketFile = "packet.md"
	SARIFFile  = "results.sarif"
	// CodeQualityFile has the name that GitLab's own templates use.
	CodeQualityFile = "gl-code-quality-report.json"
	// RulesFile holds the rules of the committed suppression file, which a server applies too.
	RulesFile = "suppressions.json"
	// RegistryFile holds the rules that came from a server. That server uses its current ones.
	RegistryFile = "registry.json"
	// PolicyFile is a copy of .racedesk.yaml.
	PolicyFile = "policy.yaml"
)

// Run is what goes into a folder beside its log.
type Run struct {
	Record *triage.Record
	// Logs is what ReadLog gave.
	Logs []triage.Log
	// Rules come from the committed file, and Registry from a server.
	Rules, Registry []suppressions.Rule
	// Policy is the text of .racedesk.yaml, if there is one.
	Policy []byte
	// These are the verdict as it is rendered.
	Packet, SARIF, CodeQuality []byte
}

// ReadLog reads the log that racedesk run has written, through that redactor, to its folder.
func ReadLog(dir, marker string, redactor *redact.Redactor) ([]triage.Log, error) {
	file, err := os.Open(filepath.Join(dir, LogFile))
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	reader := Reader{Marker: redactor.String(marker)}
	err = reader.Read(LogFile, file, io.Discard)
	return reader.Logs(), err
}

// Redacted gives a copy that is fit to be written: redacted, and with a record that describes its log.
func (r Run) Redacted(redactor *redact.Redactor) Run {
	r.Record = redactRecord(*r.Record, redactor)
	r.Record.Format, r.Record.ArtifactPath, r.Record.RedactionStatus = triage.RecordFormat, LogFile, triage.RedactionComplete
	if len(r.Logs) > 0 {
		r.Record.LogSHA256 = r.Logs[0].SHA256
	}
	r.Rules, r.Registry = RedactRules(r.Rules, redactor), RedactRules(r.Registry, redactor)
	return r
}

// Evidence gives what triage decides on. It shares the record with r.
func (r Run) Evidence(now time.Time) triage.Evidence {
	return triage.Evidence{Record: r.Record, Logs: r.Logs, Rules: slices.Concat(r.Rules, r.Registry), MaxDays: r.Record.MaxSuppressionDays, Now: now}
}

// Write writes all of the folder but the log.
func Write(dir string, run Run) error {
	var record bytes.Buffer
	encoder := json.NewEncoder(&record)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	err := errors.Join(
		encoder.Encode(run.Record),
		writeRules(dir, RulesFile, run.Rules),
		writeRules(dir, RegistryFile, run.Registry),
		writeFile(dir, PolicyFile, run.Policy),
		writeFile(dir, PacketFile, run.Packet),
		writeFile(dir, SARIFFile, run.SARIF),
		writeFile(dir, CodeQualityFile, run.CodeQuality),
	)
	if err != nil {
		return err
	}
	// The record comes last, so that a folder that was left half written has none.
	return writeFile(dir, RecordFile, record.Bytes())
}

// RedactRules redacts the prose of rules. It keeps owners and patterns, without which a rule is of no use.
func RedactRules(rules []suppressions.Rule, redactor *redact.Redactor) []suppressions.Rule {
	rules = slices.Clone(rules)
	for i := range rules {
		rule := &rules[i]
		rule.Reason, rule.Removal.Text = redactor.String(rule.Reason), redactor.String(rule.Removal.Text)
		rule.Links = redactor.Args(rule.Links)
	}
	return rules
}

func writeRules(dir, name string, rules []suppressions.Rule) error {
	if len(rules) == 0 {
		return writeFile(dir, name, nil)
	}
	text, err := suppressions.JSON(rules)
	if err != nil {
		return err
	}
	return writeFile(dir, name, text)
}

// writeFile replaces what an earlier run left under that name, and with no content only removes it.
func writeFile(dir, name string, content []byte) error {
	path := filepath.Join(dir, name)
	if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if len(content) == 0 {
		return nil
	}
	return os.WriteFile(path, content, 0o644)
}

// Load reads a folder that racedesk run, or another script, has written. A missing record or log
// is no error: the verdict says so.
func Load(dir string) (triage.Evidence, error) {
	var loaded triage.Evidence
	root, err := os.OpenRoot(dir)
	if errors.Is(err, fs.ErrNotExist) {
		loaded.LogProblem = "the folder " + dir + " does not exist"
		return loaded, nil
	}
	if err != nil {
		return loaded, fmt.Errorf("%w: name the folder that holds %s", err, RecordFile)
	}
	defer func() { _ = root.Close() }()

	if loaded.Record, err = loadRecord(root); err != nil {
		return loaded, fmt.Errorf("%s: %w", filepath.Join(dir, RecordFile), err)
	}
	if loaded.Record != nil {
		loaded.MaxDays = loaded.Record.MaxSuppressionDays
	}
	for _, name := range []string{RulesFile, RegistryFile} {
		rules, err := loadRules(root, name)
		if err != nil {
			return loaded, fmt.Errorf("%s: %w", filepath.Join(dir, name), err)
		}
		loaded.Rules = append(loaded.Rules, rules...)
	}
	return loaded, loadLog(root, &loaded)
}

func loadRecord(root *os.Root) (*triage.Record, error) {
	file, err := root.Open(RecordFile)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return DecodeRecord(file, nil)
}

func loadRules(root *os.Root, name string) ([]suppressions.Rule, error) {
	text, err := root.ReadFile(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	file, err := suppressions.Read(text)
	return file.Rules, err
}

func loadLog(root *os.Root, loaded *triage.Evidence) error {
	name, reader := LogFile, Reader{}
	if record := loaded.Record; record != nil {
		name, reader.Marker = record.ArtifactPath, record.Marker
	}
	file, problem := openLog(root, name)
	if loaded.LogProblem = problem; file == nil {
		return nil
	}
	defer func() { _ = file.Close() }()
	err := reader.Read(name, file, io.Discard)
	loaded.Logs = loaded.Record.Explain(reader.Logs())
	return err
}

// openLog says why, when it gives no file. The root refuses a link that leads out of the folder.
func openLog(root *os.Root, name string) (file *os.File, problem string) {
	if !filepath.IsLocal(name) {
		return nil, fmt.Sprintf("artifact_path %q is not a path inside the run's folder", name)
	}
	info, err := root.Stat(name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Sprintf("the log %q is not in the run's folder", name)
	case err == nil && !info.Mode().IsRegular():
		return nil, fmt.Sprintf("the log %q is not a file", name)
	}
	if file, err = root.Open(name); err != nil {
		return nil, "the log cannot be read: " + err.Error()
	}
	return file, ""
}
