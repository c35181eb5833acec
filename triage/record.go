package triage

import (
	"time"

	"github.com/racedesk/racedesk/parsers"
)

// RecordFormat is the version of the record that racedesk writes.
const RecordFormat = 1

// Record is record.json: what was run, and what a log cannot show about it.
type Record struct {
	RunID           string    `json:"run_id"`
	Commit          string    `json:"commit"`
	Toolchain       string    `json:"toolchain"`
	Detector        string    `json:"detector"`
	TestTarget      string    `json:"test_target"`
	WorkloadProfile string    `json:"workload_profile"`
	Result          Result    `json:"result"`
	ExitCode        int       `json:"exit_code"`
	RaceCount       int       `json:"race_count"`
	FirstConflict   string    `json:"first_conflict"`
	ArtifactPath    string    `json:"artifact_path"`
	StartedAt       time.Time `json:"started_at"`
	DurationMS      int64     `json:"duration_ms"`
	RedactionStatus string    `json:"redaction_status"`
	Reasons         []Reason  `json:"reasons"`

	// Format is 0 in a record that another script wrote.
	Format    int    `json:"format,omitempty"`
	LogSHA256 string `json:"log_sha256,omitempty"`
	// SuppressedCount is how many of the conflicts a rule excused when the record was written.
	SuppressedCount int `json:"suppressed_count,omitempty"`

	Project    string `json:"project,omitempty"`
	Branch     string `json:"branch,omitempty"`
	PR         int    `json:"pr,omitempty"`
	Attempt    int    `json:"attempt,omitempty"`
	Job        string `json:"job,omitempty"`
	BaseCommit string `json:"base_commit,omitempty"`
	// TestedCommit is set where CI tested a merge of Commit into its base. The log's line numbers are the merge's.
	TestedCommit string `json:"tested_commit,omitempty"`
	// AccessLines holds the lines that the conflicts are at, if the base was at hand.
	AccessLines []AccessLine `json:"access_lines,omitempty"`
	// Explained is what the source says about the conflicts.
	Explained []Explained `json:"explained,omitempty"`
	// Trust can only lower what a server would give the run.
	Trust Trust `json:"trust,omitempty"`
	// ChangedPaths are the files that differ from BaseCommit. They decide which jobs are required.
	ChangedPaths []string `json:"changed_paths,omitempty"`

	Command []string `json:"command,omitempty"`
	// Narrowed holds, for each finding, a command that runs its tests alone.
	Narrowed []Narrowed `json:"narrowed,omitempty"`
	// Flags are the --binary, --lcov and --suppressions flags of racedesk run, which a rerun needs too.
	Flags []string `json:"flags,omitempty"`
	// Directory is where the command ran, relative to the repository root.
	Directory string   `json:"directory,omitempty"`
	Checkout  Checkout `json:"checkout,omitzero"`
	Platform  string   `json:"platform,omitempty"`
	// DetectorOptions holds GORACE, TSAN_OPTIONS and the LOOM_ variables, as the tests got them.
	DetectorOptions map[string]string `json:"detector_options,omitempty"`
	// JobVariables are those of racedesk's own environment that decide what is built and run, such as RUSTFLAGS.
	JobVariables map[string]string `json:"job_variables,omitzero"`
	Workload     *Workload         `json:"workload,omitempty"`
	// DetectorRequired is true for a stress test in a job that the base branch requires as a detector job.
	DetectorRequired bool `json:"detector_required,omitempty"`
	// Marker is text that the log must hold for the run to count as finished.
	Marker string `json:"marker,omitempty"`
	Ending Ending `json:"ending,omitempty"`
	// EndingDetail names the signal or the time limit, or says why the command could not start.
	EndingDetail string `json:"ending_detail,omitempty"`

	Tests *TestCounts `json:"tests,omitempty"`
	// TestsPassed names the tests that were seen to pass. Only the runs of a proof have it.
	TestsPassed     []string         `json:"tests_passed,omitempty"`
	Instrumentation *Instrumentation `json:"instrumentation,omitempty"`
	Models          *Models          `json:"models,omitempty"`
	Exclusions      []Exclusion      `json:"exclusions,omitempty"`
	Change          *ChangeMap       `json:"change,omitempty"`
	Baseline        *Baseline        `json:"baseline,omitempty"`
	Reruns          []Rerun          `json:"reruns,omitempty"`
	// Reused lists the Go packages whose tests did not run again. Tests counts theirs too.
	Reused []Reused `json:"reused,omitempty"`
	// Problems are test processes that did not build or finish, where the log does not show that.
	Problems []parsers.Problem `json:"problems,omitempty"`
	// Schedules is set where the tests also ran under pauses.
	Schedules *Schedules `json:"schedules,omitempty"`
	// Missing is evidence that the runner knew it could not get. Any entry makes the run incomplete.
	Missing []Reason `json:"missing,omitempty"`
	// AddedRules are the rules, as TYPE:PATTERN, that the change adds to the suppression file or alters there.
	AddedRules []string `json:"added_rules,omitempty"`
	// MaxSuppressionDays is the policy's limit on how far ahead a rule may expire, and 0 for the default.
	MaxSuppressionDays int `json:"max_suppression_days,omitempty"`
	// Dependencies maps a module or crate to the version that the binaries were built with.
	Dependencies map[string]string `json:"dependencies,omitempty"`
	// Repository is what the checkout showed. A server keeps it apart from the record.
	Repository *RepositoryFacts `json:"repository,omitempty"`
	// Warnings are shown in the packet, and never change the result.
	Warnings []string `json:"warnings,omitempty"`
}

// RepositoryFacts let a server that cannot read the repository follow and show its clusters.
type RepositoryFacts struct {
	Ancestry Ancestry `json:"ancestry,omitempty"`
	// Codeowners is empty for a repository that has no such file, and nil where it was not looked for.
	Codeowners *string `json:"codeowners,omitempty"`
	Source     Source  `json:"source,omitempty"`
}

// Ending says how the command came to an end.
type Ending string

// The ways a command ends.
const (
	Exited     Ending = "exited"
	Signalled  Ending = "signalled"
	TimedOut   Ending = "timed-out"
	Cancelled  Ending = "cancelled"
	NotStarted Ending = "not-started"
)

// TestCounts is what the runner saw of the tests, which can be more than the log shows.
type TestCounts struct {
	// Run leaves out skipped tests. With no test framework it counts instrumented processes that finished.
	Run     int `json:"run"`
	Skipped int `json:"skipped"`
	// Processes is how many of Run are processes whose tests could not be counted.
	Processes int `json:"processes,omitempty"`
}

// Rerun is the outcome of a test that a race failed, run again with reports off.
type Rerun struct {
	Package string `json:"package"`
	// Test is a top-level test, and stands for its subtests too.
	Test string `json:"test"`
	// Passed is true when the test has no failure of its own.
	Passed bool `json:"passed"`
	// Doubt says why a test that has not passed is not known to have a failure of its own either.
	Doubt string `json:"doubt,omitempty"`
}
