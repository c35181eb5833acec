package parsers_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/racedesk/racedesk/parsers"
)

func numbered(count int, format string) string {
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, format, i)
	}
	return text.String()
}

func TestADeepStackKeepsItsInnermostFramesAndTheOtherAccess(t *testing.T) {
	const goAccess, tsanAccess = "by goroutine 8:\n", "  Write of size 4 at 0x7b04 by thread T1:\n"
	reports := map[string]func(depth int) string{
		"Go": func(depth int) string {
			frames := numbered(depth-3, "  acme.dev/till.step%d()\n      /builds/till/step.go:9 +0x1\n")
			return strings.Replace(goReport, goAccess, goAccess+frames, 1)
		},
		"ThreadSanitizer": func(depth int) string {
			return "WARNING: ThreadSanitizer: data race (pid=1)\n" + tsanAccess + numbered(depth, "    #%[1]d step%[1]d /builds/step.c:9 (till+0x1)\n") +
				"  Previous read of size 4 at 0x7b04 by main thread:\n    #0 main /builds/main.c:3 (till+0x2)\n" +
				"  Thread T1 (tid=2, running) created by main thread at:\n    #0 main /builds/main.c:2 (till+0x3)\n==================\n"
		},
	}
	for name, report := range reports {
		if c := only(t, report(1024)); !c.Complete || len(c.Accesses[0].Stack) != 1024 {
			t.Errorf("%s at the limit: complete is %v with %d frames", name, c.Complete, len(c.Accesses[0].Stack))
		}
		// This is more text than a report may have, were the frames kept.
		c := only(t, report(40_000))
		if stack := c.Accesses[0].Stack; c.Complete || len(stack) != 1024 || !strings.HasSuffix(stack[0].Function, "step0") {
			t.Errorf("%s: complete is %v with %d frames from %s", name, c.Complete, len(stack), stack[0].Function)
		}
		if len(c.Accesses) != 2 || len(c.Accesses[1].Stack) != 1 || !strings.Contains(c.Hint, "1024 frames") {
			t.Errorf("%s: %d accesses, and the hint %q", name, len(c.Accesses), c.Hint)
		}
	}
}

func TestADeepBacktraceIsCut(t *testing.T) {
	backtrace := "stack backtrace:\n" + numbered(2000, "  %[1]d: till::step%[1]d\n      at ./src/step.rs:1%[1]d:5\n")
	if c := only(t, cargoFailure(loomPanic+backtrace)); c.Complete || !strings.Contains(c.Hint, "1024 frames") {
		t.Errorf("complete is %v, with the hint %q", c.Complete, c.Hint)
	}
}

func TestAReportWithoutEndIsCutAndSaysSo(t *testing.T) {
	log := "fatal error: all goroutines are asleep - deadlock!\n" + numbered(15_000, "goroutine 2%d [select]:\nmain.wait()\n\t/builds/main.go:9 +0x1\n")
	if c := only(t, log); c.Complete || len(c.Accesses) < 5000 || len(c.Accesses) == 15_000 || !strings.Contains(c.Hint, "4 MiB") {
		t.Errorf("complete is %v with %d goroutines, and the hint %q", c.Complete, len(c.Accesses), c.Hint)
	}
}

func TestEvictedStreamsLoseNoFailure(t *testing.T) {
	var log strings.Builder
	for i := range 50_000 {
		fmt.Fprintf(&log, "node-%d | --- FAIL: TestShard%d (0.00s)\n", i/500, i)
	}
	got := parse(t, log.String()+goLog)
	failed := got.Tests.Failed
	if len(got.Conflicts) != 1 || !got.Conflicts[0].Complete || len(failed) != 10_000 || failed[0] != (parsers.FailedTest{Name: "TestShard0"}) {
		t.Errorf("%d conflicts and %d failed tests, from %v", len(got.Conflicts), len(failed), failed[0])
	}
}

func TestExtendingASharedStackCopiesIt(t *testing.T) {
	const end = "table.go:40 +0x24\n"
	longer := strings.Replace(goReport, end, end+"=== RUN   TestOther\n  acme.dev/till/rates.watch()\n      /builds/watch.go:7 +0x1\n", 1)
	plain := strings.Replace(goReport, end, end+"=== RUN   TestOther\n", 1)
	conflicts := parse(t, plain+longer+plain).Conflicts
	for i, want := range []int{1, 2, 1} {
		if stack := conflicts[i].Accesses[1].Stack; len(stack) != want || cap(stack) != want || stack[0].Line != 40 {
			t.Errorf("conflict %d has %+v, with room for %d", i, stack, cap(stack))
		}
	}
}

func TestWhatFollowsADeepStackCountsTowardsTheReportsLimit(t *testing.T) {
	const headings = 60_000
	for name, log := range map[string]string{
		"Go": "WARNING: DATA RACE\nRead at 0x10 by goroutine 1:\n" + numbered(1030, "  till.step%d()\n      /step.go:9 +0x1\n") +
			numbered(headings, "Read by goroutine %d:\n"),
		"ThreadSanitizer": "WARNING: ThreadSanitizer: data race (pid=1)\n  Read of size 4 at 0x10 by thread T1:\n" +
			numbered(1030, "    #%d step /step.c:9 (till+0x1)\n") + numbered(headings, "  Mutex M%d created at:\n"),
	} {
		if c := only(t, log); len(c.Accesses)+len(c.Mutexes) >= headings {
			t.Errorf("%s: all %d accesses and %d mutexes were kept", name, len(c.Accesses), len(c.Mutexes))
		}
	}
}

func TestDemangledNamesCountTowardsTheReportsLimit(t *testing.T) {
	// Each parameter is a pair of the one before.
	types := "1PIiiE" + numbered(9, "S_IS%[1]d_S%[1]d_E")
	frames := numbered(1000, "    #%[1]d _Z5f%04[1]d"+types+" /step.cc:9 (till+0x1)\n")
	c := only(t, "WARNING: ThreadSanitizer: data race (pid=1)\n  Read of size 4 at 0x10 by thread T1:\n"+frames)
	size := 0
	for _, frame := range c.Accesses[0].Stack {
		size += len(frame.Function)
	}
	if size < 3<<20 || size > 4<<20 || !strings.Contains(c.Hint, "4 MiB") {
		t.Errorf("%d bytes of log gave %d of names, and the hint %q", len(frames), size, c.Hint)
	}
}
