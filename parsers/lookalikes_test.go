package parsers_test

import (
	"fmt"
	"strings"
	"testing"
)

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

func TestShouldPanicMessageIsNotASecondFinding(t *testing.T) {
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
