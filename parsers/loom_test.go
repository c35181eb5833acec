package parsers_test

import (
	"strings"
	"testing"

	"github.com/racedesk/racedesk/parsers"
)

func TestLoomViolationKeepsWhatIsThere(t *testing.T) {
	at := func(line, column int) []parsers.Frame {
		return []parsers.Frame{{File: "src/flag.rs", Line: line, Column: column}}
	}
	got := only(t, cargoFailure(loomPanic+backtraceNote))
	if !strings.Contains(got.Hint, "RUST_BACKTRACE=1") {
		t.Errorf("hint %q", got.Hint)
	}
	same(t, parsers.Conflict{
		Detector: parsers.Loom, Kind: parsers.DataRace, Message: "Causality violation: Concurrent load and mut accesses.",
		Package: "models", Test: "swap_twice", Complete: true, First: true, Hint: got.Hint,
		Lines: parsers.LineRange{Start: 11, End: 18},
		Accesses: []parsers.Access{
			{Op: parsers.Write, Thread: "0", Stack: at(19, 14), Creation: []parsers.Frame{}},
			{Op: parsers.Read, Atomic: true, Thread: "1", Stack: at(12, 14), Creation: []parsers.Frame{}},
		},
		Location: &parsers.Location{Kind: "object", Stack: at(8, 17)},
	}, got)

	traced := only(t, loomLog).Accesses
	if len(traced[0].Stack) != 1 || len(traced[1].Stack) != 3 || traced[1].Stack[1].Function != "flag::Flag::get" {
		t.Errorf("the backtrace belongs to the load: %+v", traced)
	}
}

func TestRustPanics(t *testing.T) {
	const inLoom = "thread 'swap_twice' panicked at /cargo/registry/src/crates/loom-0.7.2/src/rt/x.rs:1:1:\n"
	const inTest = "thread 'swap_twice' panicked at src/flag.rs:12:14:\n"
	for name, c := range map[string]struct {
		output   string
		kind     parsers.Kind
		complete bool
		problems string
	}{
		"no locations":        {inLoom + "Causality violation: Concurrent read and write accesses.\n", parsers.DataRace, false, ""},
		"inside a cell":       {inLoom + "currently writing to cell\n", parsers.DataRace, false, ""},
		"old layout":          {"thread 'swap_twice' panicked at 'Arc leaked.\n  Allocated: src/flag.rs:3:9\n Index: 1', /x/loom/src/rt/arc.rs:1:1\n", parsers.Leak, true, ""},
		"old layout one line": {"thread 'swap_twice' panicked at 'deadlock; threads = [(Id(0), Blocked)]', /x/loom/src/rt/x.rs:1:1\n", parsers.Deadlock, false, ""},
		"deadlock": {inLoom + `deadlock; threads = [(Id(0), Blocked(Location(Some(Location { file: "src/a.rs", line: 2, col: 3 })))), (Id(1), Terminated)]` +
			"\n" + inLoom + "called `Option::unwrap()` on a `None` value\n" + modelBacktrace + "thread caused non-unwinding panic. aborting.\n",
			parsers.Deadlock, true, "crashed"},
		"assertion in a model":   {inTest + "assertion failed: a == b\n" + modelBacktrace, parsers.ModelAssertion, true, ""},
		"ordinary failure":       {inTest + "assertion failed: a == b\n" + backtraceNote, "", false, ""},
		"quoting Loom":           {inTest + "expected Causality violation: Concurrent load\n", "", false, ""},
		"too many threads":       {inLoom + "assertion failed: self.threads.len() < self.max()\n" + modelBacktrace, "", false, ""},
		"branch limit":           {inLoom + "Model exceeded maximum number of branches. This is often\n" + modelBacktrace, "", false, "model-bound"},
		"branch limit, misspelt": {"thread 'swap_twice' panicked at 'Model exeeded maximum number of branches.', x.rs:1:1\n", "", false, "model-bound"},
	} {
		t.Run(name, func(t *testing.T) {
			got := parse(t, cargoFailure(c.output))
			same(t, c.problems, got.problemKinds())
			explained := c.kind != "" || c.problems != ""
			same(t, parsers.Tests{Passed: 1, Failed: []parsers.FailedTest{{Package: "models", Name: "swap_twice", Explained: explained}}}, got.Tests)
			if c.kind == "" {
				same(t, 0, len(got.Conflicts))
				return
			}
			conflict := only(t, cargoFailure(c.output))
			same(t, []any{c.kind, c.complete, "swap_twice"}, []any{conflict.Kind, conflict.Complete, conflict.Test})
		})
	}
}

func TestShouldPanicThatPassesIsNoFinding(t *testing.T) {
	const passed = "test result: ok. 1 passed; 0 failed; 0 ignored; 0 measured; 0 filtered out; finished in 0.01s\n"
	const failed = "test result: FAILED. 0 passed; 1 failed; 0 ignored; 0 measured; 0 filtered out; finished in 0.01s\n"
	const start, test, report = "running 1 test\n", "test swap_twice - should panic ... ", loomPanic + backtraceNote
	for name, c := range map[string]struct {
		log  string
		want int
	}{
		"--nocapture":         {start + report + test + "ok\n" + passed, 0},
		"one test thread":     {start + test + "\n" + report + "ok\n" + passed, 0},
		"on the test's line":  {start + test + report + "ok\n" + passed, 0},
		"--show-output":       {start + test + "ok\nsuccesses:\n---- swap_twice stdout ----\n" + report + passed, 0},
		"nextest":             {"    Starting 1 test across 1 binary\n   PASS [   0.01s] (1/1) a::b swap_twice\n" + start + test + "ok\n" + passed + report, 0},
		"the wrong panic":     {start + report + test + "FAILED\n" + failed, 1},
		"wrong, one thread":   {start + test + "\n" + report + "FAILED\n" + failed, 1},
		"the process is lost": {start + test + "\n" + report, 1},
		"in another binary":   {start + test + "ok\n" + passed + loomLog, 1},
	} {
		t.Run(name, func(t *testing.T) { same(t, c.want, len(parse(t, c.log).Conflicts)) })
	}
}

func TestNextestRetriesAreEachReported(t *testing.T) {
	attempt := func(status string) string {
		return status + " [   0.017s] (1/2) till::models swap_twice\n" + eachLine(
			"running 1 test\ntest swap_twice ... FAILED\ntest result: FAILED. 0 passed; 1 failed; 0 ignored;\n"+loomPanic+backtraceNote,
			func(_ int, line string) string { return "    " + line })
	}
	got := parse(t, "    Starting 2 tests across 1 binary\n"+attempt("  TRY 1 FAIL")+attempt("  TRY 2 FAIL")+
		"     Summary [   0.043s] 2 tests run: 1 passed, 1 failed, 3 skipped\n  TRY 2 FAIL [   0.017s] (1/2) till::models swap_twice\n")
	same(t, 2, len(got.Conflicts))
	same(t, parsers.Tests{Passed: 1, Skipped: 3, Failed: []parsers.FailedTest{{Package: "models", Name: "swap_twice", Explained: true}}}, got.Tests)
}
