package parsers_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
)

const (
	goFailed = "FAIL\nFAIL\tacme.dev/till/rates\t0.051s\n"
	goPassed = "PASS\nok  \tacme.dev/till/rates\t0.051s\n"
	goTrace  = "goroutine 7 [running]:\n%s\n\t/go/src/runtime/x.go:26 +0x5e\n"
)

func TestErrorsThatATestPrintsDoNotEndItsProcess(t *testing.T) {
	const printed = "exit status 1\n    a_test.go:9: unexpected error:\n        \tsignal: killed\n"
	for _, log := range []string{
		"=== RUN   TestReload\n" + goReport + printed + goSign + "--- FAIL: TestReload (0.02s)\n" + goFailed,
		goReport + "exit status 1\n--- FAIL: TestReload (0.02s)\n" + printed + goSign + goFailed,
	} {
		same(t, "TestReload", only(t, log).Test)
		same(t, "", parse(t, log).problemKinds())
	}
}

func TestProblemsAreToldFromTheirLookalikes(t *testing.T) {
	recovered := "2026/01/02 10:00:00 panic: boom\n" + fmt.Sprintf(goTrace, "runtime/debug.Stack()")
	for log, want := range map[string]string{
		recovered + goPassed: "",
		recovered + "panic: boom\n\n" + fmt.Sprintf(goTrace, "main.main()"):                                    "crashed",
		"SIGBUS: bus error\n" + fmt.Sprintf(goTrace, "main.main()"):                                            "crashed",
		"==7==ThreadSanitizer: failed to intercept '__isoc99_printf'\n":                                        "",
		"# acme.dev/till\n./main.go:5:2: undefined: rates\n":                                                   "build-failed",
		"main.go:5:2: Error return value is not checked (errcheck)\n":                                          "",
		"<command-line>: fatal error: config.h: No such file or directory\n":                                   "build-failed",
		"=== RUN   TestVet\nbad.go:5:2: undefined: rates\n" + goPassed:                                         "",
		`{"at":1,"line":"panic: test timed out after 1s"}` + "\n" + `{"at":2,"line":"goroutine 7 [running]:"}`: "timeout",
	} {
		if got := parse(t, log).problemKinds(); got != want {
			t.Errorf("got %q, want %q for\n%s", got, want, log)
		}
	}
}

func TestAnInnocentParallelSubtestIsNotNamed(t *testing.T) {
	const resumed = "=== RUN   TestReload\n=== CONT  TestReload/racy\n=== CONT  TestReload/idle\n"
	same(t, "TestReload", only(t, resumed+goReport+"exit status 66\n").Test)

	var events strings.Builder
	for _, event := range [][2]string{
		{"TestReload/idle", resumed + goReport + goSign + "--- FAIL: TestReload/idle (0.02s)\n"},
		{"TestReload/racy", goSign + "--- FAIL: TestReload/racy (0.02s)\n"},
		{"", goFailed},
	} {
		for line := range strings.Lines(event[1]) {
			fields := map[string]string{"Action": "output", "Package": "acme.dev/till/rates", "Test": event[0], "Output": line}
			if err := json.NewEncoder(&events).Encode(fields); err != nil {
				t.Fatal(err)
			}
		}
	}
	same(t, "TestReload", only(t, events.String()).Test)
	for _, failed := range parse(t, events.String()).Tests.Failed {
		if !failed.Explained {
			t.Errorf("the race does not explain the failure of %s", failed.Name)
		}
	}
}

func TestSignsOfAMissingReport(t *testing.T) {
	syslog := func(_ int, line string) string { return "Jan  2 10:00:00 builder tests: " + line }
	_, creations, _ := strings.Cut(goReport, "Goroutine 8")
	for _, log := range []string{
		eachLine("--- FAIL: TestReload (0.02s)\n"+goSign+goFailed, syslog),
		eachLine("[ RUN      ] Drawer.Adds\nThreadSanitizer: reported 1 warnings\n", syslog),
		"Goroutine 8" + creations,
	} {
		if !only(t, log).Unreported {
			t.Errorf("not marked as unreported:\n%s", log)
		}
	}
}

func TestOutputWithNoNewlineInventsNoConflict(t *testing.T) {
	for log, test := range map[string]string{
		strings.Replace(goLog, goSign, "done"+goSign, 1):                "TestReload/warm",
		goReport + "done--- FAIL: TestReload/warm (0.02s)\n" + goSign:   "TestReload/warm",
		goReport + "total=42Found 1 data race(s)\n":                     "TestReload",
		tsanReport + "total: 42 ThreadSanitizer: reported 1 warnings\n": "",
	} {
		same(t, test, only(t, log).Test)
		same(t, test, only(t, eachLine(log, func(_ int, line string) string { return "api-1 | " + line })).Test)
	}
}

func TestAnotherStreamsReportAnswersNoCount(t *testing.T) {
	log := eachLine(tsanReport, func(_ int, line string) string { return "api | " + line }) +
		"db | ThreadSanitizer: reported 1 warnings\n"
	if conflicts := parse(t, log).Conflicts; len(conflicts) != 2 || !conflicts[1].Unreported {
		t.Errorf("got %+v", conflicts)
	}
}

func TestFatalErrorsPrintedOverEachOther(t *testing.T) {
	const text = "concurrent map read and map write"
	log := strings.Replace(goFatalLog, text, "fatal error: "+text+text, 1)
	same(t, only(t, goFatalLog), only(t, log))
}

func TestStarredFramesAreRead(t *testing.T) {
	same(t, only(t, tsanReport), only(t, strings.ReplaceAll(tsanReport, "    #0 till", "  * #0 till")))
}

func TestNumberedOutputIsNoFrame(t *testing.T) {
	same(t, only(t, tsanReport), only(t, strings.Replace(tsanReport, "    #1 <null>", "#1 0.5 building\n    #1 <null>", 1)), wrapping)
}

func TestColoursThatLostTheirEscapeByte(t *testing.T) {
	for _, escape := range []string{"", "^[", "\ufffd", "\u241b"} {
		coloured := eachLine(goLog, func(_ int, line string) string { return escape + "[1;31m" + line + escape + "[0m" })
		same(t, only(t, goLog), only(t, coloured))
	}
	timed := eachLine(goLog, func(number int, line string) string { return fmt.Sprintf("[%dm%ds] %s", number/9, number, line) })
	same(t, only(t, goLog), only(t, timed))
}

func TestAPrefixMayNameThePipe(t *testing.T) {
	piped := eachLine(tsanLog, func(number int, line string) string {
		return fmt.Sprintf("2026-01-02T10:00:00.1Z 01%c %s", "OE"[min(number, 1)], line)
	})
	same(t, only(t, tsanLog), only(t, piped), wrapping)
}

func TestAPanicThatShouldPanicQuotesIsOneFinding(t *testing.T) {
	const note = "note: panic did not contain expected string\n" +
		`      panic message: "\nCausality violation: Concurrent load and mut accesses.\n  load: thread #1 @ src/flag.rs:12:14\n"` + "\n"
	same(t, only(t, loomLog), only(t, cargoFailure(loomPanic+modelBacktrace+note)))
}

func TestTheContextLinesOfGrepAreOfOneStream(t *testing.T) {
	grepped := eachLine(tsanLog, func(i int, line string) string {
		if strings.Contains(line, "WARNING") {
			return fmt.Sprintf("job.log:%d:%s", i+1, line)
		}
		return fmt.Sprintf("job.log-%d-%s", i+1, line)
	})
	same(t, only(t, tsanLog), only(t, grepped))
}

func TestAColumnAfterEachLineOfALoomPanicIsLeftOut(t *testing.T) {
	exported := eachLine(loomPanic+modelBacktrace, func(i int, line string) string { return fmt.Sprintf("09:00:%02d,%s,runner", i, line) })
	same(t, only(t, loomPanic+modelBacktrace), only(t, exported))
}
