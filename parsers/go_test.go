package parsers_test

import (
	"strings"
	"testing"

	"github.com/racedesk/racedesk/parsers"
)

func TestGoReportIsReadWhole(t *testing.T) {
	const table, tests = "/builds/my till/rates/table.go", "/builds/my till/rates/table_test.go"
	same(t, parsers.Conflict{
		Detector: parsers.GoRace, Kind: parsers.DataRace, Message: "DATA RACE",
		Package: "acme.dev/till/rates", Test: "TestReload/warm", Complete: true, First: true,
		Lines: parsers.LineRange{Start: 4, End: 24},
		Accesses: []parsers.Access{{
			Op: parsers.Read, Thread: "8",
			Stack: []parsers.Frame{
				{Function: "runtime.mapaccess1_faststr", File: "/usr/local/go/src/internal/runtime/maps/runtime_faststr.go", Line: 101},
				{Function: "acme.dev/till/rates.(*Table[go.shape.struct { A int; F func() error }]).Get", File: table, Line: 21},
				{Function: "acme.dev/till/rates.TestReload.func1", File: tests, Line: 30},
			},
			Creation: []parsers.Frame{{Function: "testing.(*T).Run", File: "/usr/local/go/src/testing/testing.go", Line: 2101}},
		}, {
			Op: parsers.Write, Thread: "9",
			Stack:    []parsers.Frame{{Function: "acme.dev/till/rates.reload", File: table, Line: 40}},
			Creation: []parsers.Frame{{Function: "acme.dev/till/rates.TestReload", File: tests, Line: 27}},
		}},
	}, only(t, goLog))
}

func TestGoFatalErrors(t *testing.T) {
	same(t, []parsers.Access{{
		Op: parsers.Read, Thread: "19",
		Stack: []parsers.Frame{
			{Function: "internal/runtime/maps.fatal", File: "/usr/local/go/src/runtime/panic.go", Line: 1181},
			{Function: "main.(*index).find", File: "/builds/till/cmd/scan/main.go", Line: 12},
		},
		Creation: []parsers.Frame{{Function: "main.main", File: "/builds/till/cmd/scan/main.go", Line: 31}},
	}}, only(t, goFatalLog).Accesses)
	same(t, "crashed", parse(t, goFatalLog).problemKinds())

	bystander := "\ngoroutine 1 [sleep]:\nmain.main()\n\t/builds/till/cmd/scan/main.go:35 +0x1\n"
	body := strings.TrimSuffix(goFatalLog, "exit status 2\n") + bystander
	heading, _, _ := strings.Cut(goFatalLog, "\n")
	if c := only(t, heading+"\n"+body); len(c.Accesses) != 1 || !c.Complete {
		t.Errorf("a failure printed twice, with a bystander: %+v", c)
	}
	deadlock := only(t, strings.Replace(body, "concurrent map read and map write", "all goroutines are asleep - deadlock!", 1))
	if deadlock.Kind != parsers.Deadlock || len(deadlock.Accesses) != 2 || deadlock.Accesses[1].Thread != "main" {
		t.Errorf("deadlock: %+v", deadlock)
	}
}

func TestGoTestIsNamedOnlyWhereTheLogShowsIt(t *testing.T) {
	anonymous := strings.ReplaceAll(goReport, "TestReload", "helper")
	failed := func(test string) string { return "--- FAIL: " + test + " (0.00s)\n" + goSign }
	for name, c := range map[string]struct{ log, want string }{
		"by its frames alone":       {goReport, "TestReload"},
		"by the failure after it":   {anonymous + failed("TestSave"), "TestSave"},
		"subtest without -v":        {goReport + "--- FAIL: TestReload (0.00s)\n" + failed("TestReload/cold"), "TestReload/cold"},
		"two subtests are blamed":   {goReport + failed("TestReload/a") + failed("TestReload/b"), "TestReload"},
		"innocent parallel test":    {"=== CONT  TestIdle\n" + goReport + goSign + failed("TestReload"), "TestReload"},
		"two tests and no frame":    {anonymous + failed("TestSave") + failed("TestLoad"), ""},
		"after the test has passed": {"=== RUN   TestSave\n--- PASS: TestSave (0.00s)\n" + anonymous, ""},
		"on the main goroutine":     {strings.Replace(anonymous, "by goroutine 8", "by main goroutine", 1) + failed("TestSave"), ""},
	} {
		t.Run(name, func(t *testing.T) { same(t, c.want, only(t, c.log).Test) })
	}
}

func TestSignOfARaceWithNoReport(t *testing.T) {
	signOnly := "--- FAIL: TestSave (0.00s)\n" + goSign + "--- FAIL: TestLoad (0.00s)\n" + goSign + "FAIL\nFAIL\tacme.dev/till/disk\t0.01s\n"
	for name, c := range map[string]struct {
		log                  string
		reported, unreported int
	}{
		"once for a process":            {signOnly, 0, 1},
		"another package has a report":  {goLog + signOnly, 1, 1},
		"outside of tests":              {"testing: race detected outside of test execution\nFAIL\n", 0, 1},
		"fewer than counted":            {goReport + "Found 3 data race(s)\n", 1, 1},
		"as many as counted":            {goReport + "Found 1 data race(s)\n" + goReport + "Found 1 data race(s)\n", 2, 0},
		"log_path file printed after":   {strings.ReplaceAll(signOnly, "disk", "rates") + goReport, 1, 0},
		"another package's file after":  {signOnly + goReport, 1, 1},
		"TSan counts more":              {tsanReport + "ThreadSanitizer: reported 2 warnings\n", 1, 1},
		"TSan's count alone":            {"ThreadSanitizer: reported 1 warnings\n", 0, 1},
		"two TSan processes at once":    {tsanReport + otherProcess(tsanReport+tsanReport) + "ThreadSanitizer: reported 1 warnings\nThreadSanitizer: reported 2 warnings\n", 3, 0},
		"a test only logging the words": {"    x_test.go:9: race detected during execution of test\n    x_test.go:9: Found 2 data race(s)\n", 0, 0},
	} {
		t.Run(name, func(t *testing.T) {
			var reported, unreported int
			for _, conflict := range parse(t, c.log).Conflicts {
				if !conflict.Unreported {
					reported++
				} else if unreported++; conflict.Complete || len(conflict.Accesses) > 0 {
					t.Errorf("an unreported conflict claims too much: %+v", conflict)
				}
			}
			same(t, [2]int{c.reported, c.unreported}, [2]int{reported, unreported})
		})
	}
}

func otherProcess(report string) string { return strings.ReplaceAll(report, "pid=4100", "pid=4200") }

func TestFirstConflictOfEachProcess(t *testing.T) {
	log := goReport + goLog + goLog + tsanReport + otherProcess(tsanReport) + tsanReport
	var first []bool
	for _, conflict := range parse(t, log).Conflicts {
		first = append(first, conflict.First)
	}
	same(t, []bool{true, false, true, true, true, false}, first)
}

func TestOtherOutputCutsIntoAGoReport(t *testing.T) {
	noisy := eachLine(goLog, func(_ int, line string) string {
		if strings.HasPrefix(line, "Read at") {
			line = strings.Replace(line, " by ", " by poll 7: idle\n", 1)
		}
		return line + "\n  calling flush()\n{\"level\":\"info\",\"msg\":\"tick\"}\n\nsee main.go:12"
	})
	same(t, only(t, goLog), only(t, noisy), wrapping)

	glued := strings.Replace(goLog, "WARNING", "50% doneWARNING", 1)
	same(t, only(t, goLog).Accesses, only(t, glued).Accesses)
}

func TestDamagedGoReportIsKeptAsIncomplete(t *testing.T) {
	without := func(text string) string { return strings.Replace(goReport, text, "", 1) }
	for name, log := range map[string]string{
		"heading lost":        without("WARNING: DATA RACE\n"),
		"function lost":       without("  acme.dev/till/rates.TestReload.func1()\n"),
		"place lost":          without("      /builds/my till/rates/table.go:21 +0x55\n"),
		"second access lost":  without("Previous write at 0x00c0000a1000 by goroutine 9:\n"),
		"creation lost":       without("Goroutine 9 (finished) created at:\n"),
		"stack not restored":  strings.Replace(goReport, "  acme.dev/till/rates.reload()\n      /builds/my till/rates/table.go:40 +0x24", "  [failed to restore the stack]", 1),
		"the heading is left": "WARNING: DATA RACE\n",
	} {
		t.Run(name, func(t *testing.T) {
			if conflict := only(t, log); conflict.Complete || conflict.Unreported {
				t.Errorf("%+v", conflict)
			}
		})
	}
}

func TestGoTestsAreCounted(t *testing.T) {
	log := goLog + `--- FAIL: TestRound (0.00s)
    money_test.go:9: got 3
--- SKIP: TestSlow (0.00s)
FAIL	acme.dev/till/money	0.01s
ok  	acme.dev/till/quiet	1.01s
--- PASS: TestOld (0.00s)
ok  	acme.dev/till/old	(cached)
ok  	acme.dev/till/none	1.00s [no tests to run]
?   	acme.dev/till/docs	[no test files]
ThreadSanitizer: Matched 3 suppressions (pid=9):
2 race:rates.reload
1 race_top:operator new
`
	same(t, parsers.Summary{
		Problems: []parsers.Problem{},
		Tests: parsers.Tests{Passed: 2, Skipped: 1, Cached: 1, Empty: 2, Failed: []parsers.FailedTest{
			{Package: "acme.dev/till/rates", Name: "TestReload", Explained: true},
			{Package: "acme.dev/till/rates", Name: "TestReload/warm", Explained: true},
			{Package: "acme.dev/till/money", Name: "TestRound"},
		}},
		SuppressionHits: []parsers.SuppressionHit{{Rule: "race:rates.reload", Count: 2}, {Rule: "race_top:operator new", Count: 1}},
	}, parse(t, log).Summary)
}
