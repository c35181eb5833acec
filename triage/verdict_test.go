package triage

import (
	"fmt"
	"testing"
	"time"

	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/suppressions"
)

func withProblem(kind parsers.ProblemKind) func(*Evidence) {
	return func(e *Evidence) {
		e.Record.ExitCode = 1
		e.Logs[0].Summary.Problems = []parsers.Problem{{Kind: kind, Message: "the line", Line: 7}}
	}
}

func withFailedTest(e *Evidence) {
	e.Logs[0].Summary.Tests.Failed = append(e.Logs[0].Summary.Tests.Failed, parsers.FailedTest{Name: "TestOwn"})
}

func TestEachReason(t *testing.T) {
	type E = Evidence
	runVerdictCases(t, []verdictCase{
		{name: "clean"},
		{name: "race", given: withRace, codes: "finding", says: "data race at queue/ring.go:41"},
		{name: "race with status 0", given: withRace, change: func(e *E) { e.Record.ExitCode = 0 }, codes: "finding"},
		{name: "failed test whose retry passed", given: withFailedTest, codes: "test-failed", says: "TestOwn"},
		{name: "build", given: withProblem(parsers.BuildFailed), codes: "build-failed", says: "output.log, line 7"},
		{name: "test timeout", given: withProblem(parsers.Timeout), codes: "timeout"},
		{name: "crash", given: withProblem(parsers.Crashed), codes: "crashed"},
		{name: "detector did not start", given: withProblem(parsers.InstrumentationFailed), codes: "not-instrumented"},
		{name: "rules that it cannot parse", given: func(e *E) {
			e.Record.Problems = []parsers.Problem{{Kind: parsers.InstrumentationFailed, Message: "ThreadSanitizer: failed to parse suppressions"}}
		}, codes: "not-instrumented", says: "LF line ends"},
		{name: "branch limit", given: withProblem(parsers.ModelBound), codes: "model-bound"},
		{name: "problem of a later version", given: withProblem("novel"), codes: "crashed"},
		{name: "problem that only the runner saw", given: func(e *E) { e.Record.Problems = []parsers.Problem{{Kind: parsers.BuildFailed}} }, codes: "build-failed"},
		{name: "time limit", given: func(e *E) { e.Record.Ending, e.Record.ExitCode = TimedOut, 143 }, codes: "timeout"},
		{name: "cancelled with status 0", given: func(e *E) { e.Record.Ending = Cancelled }, codes: "timeout", says: "cancelled"},
		{name: "killed", given: func(e *E) { e.Record.Ending, e.Record.EndingDetail = Signalled, "SIGBUS" }, codes: "crashed", says: "SIGBUS"},
		{name: "not started", given: func(e *E) { e.Record.Ending = NotStarted }, codes: "crashed", says: "could not start"},
		{name: "unexplained status", given: func(e *E) { e.Record.ExitCode = 66 }, codes: "crashed", says: "status 66"},
		{name: "no binary seen", given: func(e *E) { e.Record.Instrumentation = nil }, codes: "not-instrumented", says: "--binary"},
		{name: "one plain binary", given: func(e *E) {
			e.Record.Instrumentation.Binaries = append(e.Record.Instrumentation.Binaries, Binary{Name: "plain.test"})
		}, codes: "not-instrumented", says: "plain.test"},
		{name: "a second build that is plain", given: func(e *E) {
			e.Record.Instrumentation.Binaries = append(e.Record.Instrumentation.Binaries, Binary{Name: "queue.test"})
		}, codes: "not-instrumented", says: "run the other outside it"},
		{name: "the log says ok but no test ran", given: func(e *E) { e.Record.Tests.Run = 0 }, codes: "nothing-ran"},
		{name: "all skipped", given: func(e *E) { e.Record.Tests = &TestCounts{Skipped: 2} }, codes: "nothing-ran", says: "skipped"},
		{name: "partly cached", given: func(e *E) { e.Logs[0].Summary.Tests.Cached = 1 }, codes: "nothing-ran", says: "through the PATH"},
		{name: "no model", given: func(e *E) { e.Record.Models = &Models{} }, codes: "nothing-ran"},
		{name: "undeclared bound", given: func(e *E) { e.Record.Models = &Models{Count: 1, Undeclared: []string{"x"}} }, codes: "model-bound"},
		{name: "marker missing", given: func(e *E) { e.Record.Marker = "done" }, codes: "marker-missing"},
		{name: "marker present", given: func(e *E) { e.Record.Marker, e.Logs[0].HasMarker = "done", true }},
		{name: "exclusion", given: func(e *E) { e.Record.Exclusions = []Exclusion{{Concern: "added"}} }, codes: "unexplained-exclusion"},
		{name: "explained exclusions", given: func(e *E) { e.Record.Exclusions = []Exclusion{{}, {Concern: "added", Reason: "slow"}} }},
		{name: "no change map", given: func(e *E) { e.Record.Change = &ChangeMap{Missing: "no LCOV"} }, codes: "change-not-reached", says: "no LCOV"},
		{name: "gap", given: func(e *E) { e.Record.Change = &ChangeMap{Gaps: []Gap{{Path: "a.go", Line: 3}}} }, codes: "change-not-reached", says: "a.go:3"},
		{name: "waived gap", given: func(e *E) { e.Record.Change = &ChangeMap{Gaps: []Gap{{Waiver: "dead code"}}} }},
		{name: "log lost", given: withRace, then: func(e *E) { e.Logs = nil }, codes: "artifact-missing"},
		{name: "redaction pending", given: func(e *E) { e.Record.RedactionStatus = "pending" }, codes: "not-redacted"},
		{name: "secret left", given: func(e *E) { e.Logs[0].Leaks = []Leak{{"a token", 4, true}} }, codes: "not-redacted", says: "a token (output.log, line 4)"},
		{name: "pattern that only the server has", given: func(e *E) { e.Logs[0].Leaks = []Leak{{"a match", 4, false}} }, says: "a match"},
		{name: "all that apply", given: withRace, change: func(e *E) {
			withFailedTest(e)
			e.Record.Marker, e.Record.Ending = "done", TimedOut
		}, codes: "finding test-failed timeout marker-missing"},
	})
}

func TestBareLogsAndAttestedRecords(t *testing.T) {
	type E = Evidence
	bare, allow := func(e *E) { e.Record = nil }, func(e *E) { e.AllowAttested = true }
	allowed := func(e *E) { attested(e); allow(e) }
	hit := func(e *E) {
		e.Logs[0].Summary.SuppressionHits = []parsers.SuppressionHit{{Rule: "race:queue.Drain", Count: 2}}
	}
	runVerdictCases(t, []verdictCase{
		{name: "clean", given: bare, codes: "no-record"},
		{name: "race", given: withRace, change: bare, codes: "finding no-record"},
		{name: "suppressed race", given: withSuppressedRace, change: bare, codes: "no-record"},
		{name: "failed test alone", given: withFailedTest, change: bare, codes: "no-record"},
		{name: "build", given: withProblem(parsers.BuildFailed), change: bare, codes: "no-record build-failed"},
		{name: "nothing at all", given: func(e *E) { e.Record, e.Logs = nil, nil }, codes: "no-record artifact-missing"},
		{name: "attested", given: attested, codes: "not-instrumented"},
		{name: "attested with binaries of its own", given: func(e *E) { e.Record.Format = 0 }, codes: "not-instrumented"},
		{name: "allowed", given: allowed},
		{name: "allowed, but our own record shows a plain build", given: allow, change: func(e *E) { e.Record.Instrumentation = nil }, codes: "not-instrumented"},
		{name: "allowed, and no test in the log", given: allowed, change: func(e *E) { e.Logs[0].Summary.Tests.Passed = 0 }, codes: "nothing-ran"},
		{name: "allowed silent program", given: allowed, change: func(e *E) { e.Logs[0].Summary.Tests.Passed, e.Record.Detector = 0, "tsan" }},
		{name: "allowed, with an unknown native rule", given: allowed, change: hit, codes: "unexplained-exclusion"},
		{name: "native rule in force", given: hit, change: func(e *E) { e.Rules = []suppressions.Rule{drainRule()} }},
		{name: "native rule that has since expired", given: hit, change: func(e *E) { e.Rules = []suppressions.Rule{drainRule()} },
			then: func(e *E) { e.Now = e.Now.AddDate(0, 2, 0) }, codes: "unexplained-exclusion", says: "expired"},
	})
}

func TestSuppressedRuns(t *testing.T) {
	type E = Evidence
	race, tsan := withSuppressedRace, withSuppressedTSanRace
	options := func(name, value string) func(*E) {
		return func(e *E) { e.Record.DetectorOptions = map[string]string{name: value} }
	}
	command := func(status int, args ...string) func(*E) {
		return func(e *E) { e.Record.ExitCode, e.Record.Command = status, args }
	}
	report := func(r Report) func(*E) { return func(e *E) { e.Logs[0].Reports = append(e.Logs[0].Reports, r) } }
	runVerdictCases(t, []verdictCase{
		{name: "go", given: race},
		{name: "tsan", given: tsan},
		{name: "under make", given: tsan, change: command(2, "make", "test"), codes: "crashed", says: "later steps"},
		{name: "under a script of any name", given: race, change: command(1, "env", "A=1", "./ci/test"), codes: "crashed", says: "later steps"},
		{name: "under make, which went on", given: tsan, change: command(0, "make", "test")},
		{name: "evidence that the runner could not get", given: race, codes: "artifact-missing", says: "was lost", change: func(e *E) {
			e.Record.Missing = []Reason{{Code: "of-a-later-release", Message: "a log was lost", Remedy: "Run again."}}
		}},
		{name: "under ctest", given: tsan, change: func(e *E) {
			withFailedTest(e)
			command(8, "ctest")(e)
			e.Record.Reruns = []Rerun{{Test: "TestOwn", Passed: true}}
		}},
		{name: "no rerun", given: race, change: func(e *E) { e.Record.Reruns = nil }, codes: "crashed", says: "failure of its own"},
		{name: "rerun of another package", given: race, change: func(e *E) { e.Record.Reruns[0].Package = "x" }, codes: "crashed"},
		{name: "rerun fails", given: race, change: func(e *E) { e.Record.Reruns[0].Passed = false }, codes: "test-failed"},
		{name: "another test fails", given: race, change: withFailedTest, codes: "test-failed"},
		{name: "another status", given: race, change: command(7, "./test.sh"), codes: "crashed"},
		{name: "make's status without make", given: tsan, change: command(2, "sh", "-c", "./queue.test; exit 2"), codes: "crashed"},
		{name: "the program's own status", given: tsan, change: command(2, "./queue.test"), codes: "crashed"},
		{name: "exitcode option", given: tsan, change: func(e *E) { e.Record.ExitCode = 9; options("TSAN_OPTIONS", "a=1:exitcode=9")(e) }},
		{name: "halt", given: tsan, change: options("TSAN_OPTIONS", "halt_on_error=1"), codes: "crashed", says: "halt_on_error"},
		{name: "halt overruled", given: tsan, change: options("TSAN_OPTIONS", "halt_on_error=1 halt_on_error=0")},
		{name: "halt of the other detector", given: tsan, change: options("GORACE", "halt_on_error=1")},
		{name: "halt in the command", given: race, change: command(1, "env", "GORACE=halt_on_error=1", "go", "test"), codes: "crashed"},
		{name: "failfast", given: race, change: command(1, "go", "test", "-failfast"), codes: "crashed"},
		{name: "cargo", given: tsan, change: command(101, "cargo", "test"), codes: "crashed", says: "--no-fail-fast"},
		{name: "cargo that goes on", given: tsan, change: command(101, "cargo", "test", "--no-fail-fast")},
		{name: "fatal error", given: race, change: func(e *E) {
			fatal := queueReport(parsers.GoRuntime, "Push")
			e.Logs[0].Reports = []Report{fatal}
			e.Rules[0].Target, e.Rules[0].Fingerprints = suppressions.ByCluster, []string{fatal.Fingerprint}
		}, codes: "crashed", says: "Go runtime"},
		{name: "unreported", given: race, change: report(unreportedIn("example.com/shop/other")), codes: "finding", says: "cannot be suppressed"},
		{name: "repeats not kept", given: race, change: func(e *E) { e.Logs[0].Reports[0].Repeats = 1 }, codes: "finding", says: "too many"},
		{name: "overflow", given: race, change: func(e *E) { e.Logs[0].Overflow = 2 }, codes: "finding", says: "2 more conflicts"},
		{name: "draft", given: race, change: func(e *E) { e.Rules[0].Owner = "" }, codes: "finding", says: "no owner"},
		{name: "other job", given: race, change: func(e *E) { e.Rules[0].Job = "nightly" }, codes: "finding"},
		{name: "drift", given: race, change: func(e *E) {
			e.Rules[0].Fingerprints = []string{e.Logs[0].Reports[0].Fingerprint}
			report(queueReport(parsers.GoRace, "Reset"))(e)
		}, codes: "finding", says: "drifted"},
		{name: "expires later", given: race, then: func(e *E) { e.Now = e.Now.AddDate(0, 2, 0) }, codes: "finding", says: "expired"},
		{name: "removed later", given: race, then: func(e *E) { e.Rules = nil }, codes: "finding"},
		{name: "added later", given: withRace, then: func(e *E) { e.Rules = []suppressions.Rule{drainRule()} }},
	})
}

func TestRecordIsCheckedAndNeverTrusted(t *testing.T) {
	type E = Evidence
	const mismatch = "record-mismatch"
	runVerdictCases(t, []verdictCase{
		{name: "hash", then: func(e *E) { e.Logs[0].SHA256 = "def" }, codes: mismatch, says: "SHA-256"},
		{name: "no hash", then: func(e *E) { e.Record.LogSHA256 = "" }, codes: mismatch},
		{name: "count too high", then: func(e *E) { e.Record.RaceCount, e.Record.SuppressedCount = 1, 1 }, codes: mismatch, says: "race_count"},
		{name: "count too low", given: withRace, then: func(e *E) { e.Record.RaceCount = 0 }, codes: "finding " + mismatch},
		{name: "first conflict", given: withRace, then: func(e *E) { e.Record.FirstConflict = "queue/ring.go:4" }, codes: "finding " + mismatch},
		{name: "first conflict of a clean log", then: func(e *E) { e.Record.FirstConflict = "a.go:1" }, codes: mismatch},
		{name: "first conflict spelt otherwise", given: withRace, then: func(e *E) { e.Record.FirstConflict = "./ring.go:60" }, codes: "finding"},
		{name: "passed with a race", given: withRace, then: func(e *E) { e.Record.Result, e.Record.Reasons = Passed, nil }, codes: "finding " + mismatch},
		{name: "passed with status 1", then: func(e *E) { e.Record.ExitCode = 1 }, codes: "crashed " + mismatch},
		{name: "failed with status 0", then: func(e *E) { e.Record.Result = Failed }, codes: mismatch},
		{name: "cause deleted", given: func(e *E) { e.Record.Marker = "done" }, then: func(e *E) { e.Record.Marker = "" }, codes: mismatch},
		{name: "future", given: func(e *E) { e.Record.StartedAt = e.Now.Add(time.Hour) }, codes: mismatch, says: "future"},
		{name: "a fast clock", given: func(e *E) { e.Record.StartedAt = e.Now.Add(time.Minute) }},
	})
}

func TestOtherLogsAndEarlierRuns(t *testing.T) {
	race := queueReport(parsers.GoRace, "Push")
	for pkg, want := range map[string]int{queuePackage: 1, "example.com/shop": 2} {
		console, file := Log{Reports: []Report{unreportedIn(pkg)}}, Log{Reports: []Report{race}}
		appended := Log{Reports: []Report{unreportedIn(pkg), race}}
		for _, logs := range [][]Log{{console, file}, {file, console}, {appended}} {
			if got := Decide(Evidence{Logs: logs}); got.RaceCount != want || got.FirstConflict == "" {
				t.Errorf("sign in %s: got %d conflicts, first %q, want %d", pkg, got.RaceCount, got.FirstConflict, want)
			}
		}
	}
	earlier := func(e *Evidence) {
		e.Earlier = []Finding{{Conflict: race.Conflict, Fingerprint: race.Fingerprint, EarlierRun: "run 12"}}
	}
	runVerdictCases(t, []verdictCase{
		{name: "clean rerun", then: earlier, codes: "finding", says: "run 12"},
		{name: "suppressed since", given: func(e *Evidence) { e.Rules = []suppressions.Rule{drainRule()} }, then: earlier},
	})
}

func TestScope(t *testing.T) {
	e := cleanEvidence()
	e.Record.Workload = &Workload{Name: "drain", SharedResource: "the ring", Operations: []string{"Push", "Drain"}, Concurrency: 8}
	e.Record.Models = &Models{Count: 2, Exploration: ExplorationCompleted, Bounds: Bounds{Preemptions: new(3)}}
	verdict := Conclude(e)
	want := "no race observed in this recorded workload: go-race (go-1.26) on ./queue at commit 3f9d0b2; 3 tests run; " +
		"workload drain (sharing the ring, overlapping Push and Drain, concurrency 8); " +
		"2 Loom models, exploration completed, bounded to preemptions 3"
	if got := verdict.Statement() + ": " + verdict.Scope; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestReasonsPastTheLimitAreCounted(t *testing.T) {
	e := cleanEvidence()
	for i := range maxReasonsOfCode + 7 {
		e.Record.Reruns = append(e.Record.Reruns, Rerun{Test: fmt.Sprint("Test", i)})
	}
	if reasons := Conclude(e).Reasons; len(reasons) != maxReasonsOfCode+1 || reasons[maxReasonsOfCode].Message != "7 more of this kind" {
		t.Errorf("got %d reasons, the last %v", len(reasons), reasons[len(reasons)-1])
	}
}
