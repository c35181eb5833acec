package triage

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/racedesk/racedesk/internal/text/lazyregexp"
	"github.com/racedesk/racedesk/parsers"
)

// ID identifies a stored thing for ever. It is a string in JSON, and 0 stands for none.
type ID uint64

// ParseID reads what String wrote.
func ParseID(text string) (ID, error) {
	n, err := strconv.ParseUint(text, 10, 64)
	if err != nil {
		return 0, fmt.Errorf("%q is not an id", text)
	}
	return ID(n), nil
}

func (id ID) String() string { return strconv.FormatUint(uint64(id), 10) }

// MarshalText implements encoding.TextMarshaler.
func (id ID) MarshalText() ([]byte, error) { return []byte(id.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (id *ID) UnmarshalText(text []byte) (err error) {
	*id, err = ParseID(string(text))
	return err
}

// Origin says which CI job a run was. Any part of it may be unknown.
type Origin struct {
	Commit string `json:"commit,omitempty"`
	Branch string `json:"branch,omitempty"`
	PR     int    `json:"pr,omitempty"`
	// RunID is the CI system's name for the run, which its jobs and attempts share.
	RunID   string `json:"run_id,omitempty"`
	Attempt int    `json:"attempt,omitempty"`
	Job     string `json:"job,omitempty"`
	// TestedCommit is the test merge that the job ran on, where Commit is the head of a pull request.
	TestedCommit string `json:"tested_commit,omitempty"`
	Trust        Trust  `json:"trust,omitempty"`
}

// OnDefaultBranch reports whether the job ran on code that the project has accepted.
// A pull request, a fork or a merge queue never has, whatever its branch is called.
func (o Origin) OnDefaultBranch(project Project) bool {
	return o.PR == 0 && o.Trust == Own && slices.Contains(project.DefaultBranches(), o.Branch)
}

// ShortCommit is the length from which an abbreviated hash stands for the whole.
const ShortCommit = 7

var commitHash = lazyregexp.New(`^[0-9a-fA-F]{7,64}$`)

// IsCommitHash reports whether a text is a commit's hash, whole or abbreviated.
func IsCommitHash(text string) bool { return commitHash.MatchString(text) }

// SameCommit reports whether two hashes name one commit. Either may be abbreviated.
func SameCommit(a, b string) bool {
	if n := min(len(a), len(b)); n >= ShortCommit {
		a, b = a[:n], b[:n]
	}
	return a != "" && strings.EqualFold(a, b)
}

// Run is one execution of one CI job, as a server keeps it. Its conflicts are in its logs.
type Run struct {
	ID      ID     `json:"id"`
	Project string `json:"project"`
	Origin
	ReceivedAt time.Time `json:"received_at"`
	// Detector is the record's, or for a bare log that of its first conflict.
	Detector string `json:"detector,omitempty"`
	// Command is the record's, if it has one.
	Command []string `json:"command,omitempty"`

	Result        Result   `json:"result"`
	Reasons       []Reason `json:"reasons"`
	RaceCount     int      `json:"race_count"`
	FirstConflict string   `json:"first_conflict"`
	// Scope says which workload the result is about. It is empty for a bare log.
	Scope string `json:"scope,omitempty"`

	Logs []RunLog `json:"logs"`
	// Skipped lists the files of the upload that were not read as logs.
	Skipped []SkippedFile `json:"skipped,omitempty"`
}

// Path is the path of the run's page.
func (r Run) Path() string { return "/runs/" + r.ID.String() }

// Brief is as much of the run's verdict as the run itself holds.
func (r Run) Brief() Verdict {
	verdict := Verdict{Result: r.Result, Reasons: r.Reasons, Scope: r.Scope}
	if r.Result == Passed {
		verdict.SuppressedCount = r.RaceCount
	}
	if r.Detector == string(parsers.Stress) {
		verdict.Record = &Record{Detector: r.Detector, Workload: &Workload{Stress: true}}
	}
	return verdict
}

// Complete reports whether no evidence is missing, so that what the run did not report counts too.
func (r Run) Complete() bool {
	return r.Result != Incomplete && !slices.ContainsFunc(r.Reasons, func(reason Reason) bool {
		return reason.Code != CodeFinding && reason.Code != CodeTestFailed
	})
}

// Clean reports whether the run passed with no report, not even a suppressed one.
func (r Run) Clean() bool { return r.Result == Passed && r.RaceCount == 0 }

// RunLog is one redacted log of a run.
type RunLog struct {
	Name string `json:"name"`
	// SHA256 and Size are those of the redacted text.
	SHA256 string `json:"sha256"`
	Size   int64  `json:"size"`
}

// SkippedFile is a file of an upload that is not a log.
type SkippedFile struct {
	Name   string `json:"name"`
	Reason string `json:"reason"`
}

// Occurrence says that a run reported a fingerprint, and where it did so first.
type Occurrence struct {
	Run         ID     `json:"run,omitempty"`
	Cluster     ID     `json:"cluster"`
	Fingerprint string `json:"fingerprint"`
	// Count is the number of the run's conflicts with this fingerprint.
	Count int `json:"count"`
	// First is true when one of them was the first of its process: the run is filed under the cluster.
	First    bool    `json:"first,omitempty"`
	Baseline Novelty `json:"baseline"`
	// Log is an index into the run's Logs.
	Log   int               `json:"log,omitempty"`
	Lines parsers.LineRange `json:"lines"`
	Test  string            `json:"test,omitempty"`
	// Forced is true if only a further schedule showed it, and not the command's own run.
	Forced bool `json:"forced,omitempty"`

	Variant ID `json:"-"`
	// Leader is the variant that came first in its process, if another did.
	Leader ID `json:"-"`
	// Excused is true if a rule excused it when the run arrived.
	Excused bool `json:"-"`
}
