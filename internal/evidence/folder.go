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
	"github.com/racedesk/racedesk/views"
	"github.com/racedesk/racedesk/views/sarif"
)

// The files of a run's folder.
const (
	RecordFile = "record.json"
	LogFile    = "output.log"
	PacketFile = "packet.md"
	SARIFFile  = "results.sarif"
	// RulesFile holds the rules of the committed suppression file, which a server applies too.
	RulesFile = "suppressions.json"
	// RegistryFile holds the rules that came from a server. That server uses its current ones.
	RegistryFile = "registry.json"
	// PolicyFile is a copy of .racedesk.yaml.
	PolicyFile = "policy.yaml"
)

// Run is what goes into a folder beside its log.
type Run struct {
	Record triage.Record
	// Logs is what ReadLog gave.
	Logs []triage.Log
	// Rules come from the committed file, and Registry from a server.
	Rules, Registry []suppressions.Rule
	// Policy is the text of .racedesk.yaml, if there is one.
	Policy []byte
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

// Write redacts and completes the record, decides, and writes all of the folder but the log.
// The verdict holds the record as it was written.
func Write(dir string, run Run, redactor *redact.Redactor, now time.Time) (triage.Verdict, error) {
	record := redactRecord(run.Record, redactor)
	record.Format, record.ArtifactPath, record.RedactionStatus = triage.RecordFormat, LogFile, triage.RedactionComplete
	if len(run.Logs) > 0 {
		record.LogSHA256 = run.Logs[0].SHA256
	}
	rules, registry := RedactRules(run.Rules, redactor), RedactRules(run.Registry, redactor)
	verdict := triage.Conclude(triage.Evidence{
		Record: record, Logs: run.Logs, Rules: slices.Concat(rules, registry), MaxDays: record.MaxSuppressionDays, Now: now,
	})

	var packet, results, recordText bytes.Buffer
	encoder := json.NewEncoder(&recordText)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	err := errors.Join(
		views.Packet(&packet, verdict),
		sarif.Write(&results, sarif.OfVerdict(verdict, LogFile)),
		encoder.Encode(record),
		writeRules(dir, RulesFile, rules),
		writeRules(dir, RegistryFile, registry),
		writeFile(dir, PolicyFile, run.Policy),
	)
	if err == nil {
		err = errors.Join(writeFile(dir, PacketFile, packet.Bytes()), writeFile(dir, SARIFFile, results.Bytes()))
	}
	if err == nil {
		// The record comes last, so that a folder that was left half written has none.
		err = writeFile(dir, RecordFile, recordText.Bytes())
	}
	return verdict, err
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
	loaded.Logs = reader.Logs()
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
