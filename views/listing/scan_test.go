package listing

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/racedesk/racedesk/parsers"
)

// distinctReports gives each report a fingerprint of its own.
func distinctReports(count, nameLength int) *strings.Reader {
	var log strings.Builder
	for i := range count {
		fmt.Fprintf(&log, "WARNING: DATA RACE\nRead at 0x10 by goroutine 7:\n  till.get%d%s()\n      /till.go:1 +0x1\n==================\n", i, strings.Repeat("x", nameLength))
	}
	return strings.NewReader(log.String())
}

func listed(t *testing.T, log *strings.Reader) string {
	var out strings.Builder
	w := NewText(&out)
	if _, err := Scan("job.log", log, w); err != nil || w.Close() != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestConflictsPastTheListAreCounted(t *testing.T) {
	text := listed(t, distinctReports(maxListed+3, 0))
	const end = "not listed: 3 conflicts with other fingerprints, which --format json gives\n20003 conflicts, over 20000 distinct; 0 problems\n"
	if !strings.HasSuffix(text, end) || strings.Count(text, "read by goroutine") != maxShownInFull {
		t.Errorf("it ends with %q", text[len(text)-len(end):])
	}
}

func TestLargeConflictsAreListedWithoutTheirStacks(t *testing.T) {
	text := listed(t, distinctReports(30, 500<<10))
	if titles, stacks := strings.Count(text, "… (1 time)"), strings.Count(text, "read by goroutine"); titles != 30 || stacks == 0 || stacks == 30 {
		t.Errorf("%d titles and %d stacks", titles, stacks)
	}
}

type failingWriter struct {
	Writer
	err error
}

func (w failingWriter) Conflict(string, parsers.Conflict) error { return w.err }

func TestAWriteErrorEndsTheScan(t *testing.T) {
	full := errors.New("no space left")
	for _, reports := range []int{1, 30_000} {
		conflicts, err := Scan("job.log", distinctReports(reports, 0), failingWriter{NewText(nil), full})
		if !errors.Is(err, full) || conflicts == 30_000 {
			t.Errorf("read %d of %d, and then: %v", conflicts, reports, err)
		}
	}
}

func TestRacesThatShareSomeStacksKeepTheirOwnFingerprints(t *testing.T) {
	// An access with no frame of the project's is known by where its goroutine was started.
	const report = "WARNING: DATA RACE\nRead at 0x10 by goroutine 7:\n  runtime.memmove()\n      /go/src/runtime/memmove.s:1 +0x1\n\n" +
		"Previous write at 0x10 by main goroutine:\n  till.set()\n      /till.go:2 +0x1\n\n" +
		"Goroutine 7 (running) created at:\n  till.%s()\n      /till.go:3 +0x1\n==================\n"
	text := listed(t, strings.NewReader(fmt.Sprintf(report+report+report, "open", "sweep", "open")))
	if !strings.Contains(text, "(2 times)") || !strings.HasSuffix(text, "3 conflicts, 2 distinct; 0 problems\n") {
		t.Error(text)
	}
}
