package parsers_test

import (
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/racedesk/racedesk/parsers"
)

// everyLineInFull ends each line in a colour code, which keeps it from being skipped or read by a short cut.
func everyLineInFull(log string) string { return strings.ReplaceAll(log, "\n", "\x1b[m\n") }

func checkShortCuts(t *testing.T, log string) {
	// An escape byte would take the code for its own, and XML reads a line before its codes are removed.
	if strings.ContainsAny(log, "\x1b\x00") || strings.Contains(log, "<testsuite") || strings.Contains(log, "[0m") {
		return
	}
	conflicts, summary, err := parsers.Parse(strings.NewReader(log))
	slowConflicts, slowSummary, slowErr := parsers.Parse(strings.NewReader(everyLineInFull(log)))
	if err == nil && slowErr == nil {
		same(t, parsed{slowConflicts, slowSummary}, parsed{conflicts, summary})
	}
}

// testEvents cuts lines in pieces now and then, as go test -json does.
func testEvents(log, pkg string, random *rand.Rand) string {
	var events strings.Builder
	for line := range strings.Lines(log) {
		for line != "" {
			end := pick(random, len(line), len(line), len(line), 1+random.IntN(len(line)))
			event, _ := json.Marshal(struct{ Time, Action, Package, Test, Output string }{"09:00:00Z", "output", pkg, "TestReload", line[:end]})
			events.WriteString(string(event) + "\n")
			line = line[end:]
		}
	}
	return events.String() + `{"Action":"fail","Package":"` + pkg + `","Elapsed":0.1}` + "\n"
}

func TestShortCutsChangeNothing(t *testing.T) {
	eachSeed(t, func(t *testing.T, random *rand.Rand) {
		var log strings.Builder
		for range 4 {
			sample := pick(random, sampleLogs...)
			log.WriteString(pick(random, sample, sample, testEvents(sample, pick(random, "acme.dev/till", "acme.dev/till/rates"), random),
				wrappers["logfmt"](sample), wrappers["container JSON"](sample), wrappers["progress bar"](sample)))
		}
		if conflicts := parse(t, log.String()).Conflicts; len(conflicts) == 0 {
			t.Fatal("the log has no conflict to compare")
		}
		checkShortCuts(t, log.String())
	})
}

func TestALargeLogGivesTheSameHoweverItIsRead(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	var log strings.Builder
	var starts []int
	for lines := 0; len(starts) < 60; {
		// The longest of these lines is read in pieces.
		filler := strings.Repeat("a line that says nothing\n", random.IntN(3000))
		if len(starts)%20 == 7 {
			filler += strings.Repeat("x", pick(random, 300<<10, 1<<20, 5<<19)) + "\n"
		}
		log.WriteString(filler + goLog)
		starts = append(starts, lines+strings.Count(filler, "\n")+4)
		lines += strings.Count(filler+goLog, "\n")
	}
	whole := parse(t, log.String())
	want := only(t, goLog)
	for i, c := range whole.Conflicts {
		want.Lines = parsers.LineRange{Start: starts[i], End: starts[i] + want.Lines.End - want.Lines.Start}
		same(t, want, c)
	}
	for _, most := range []int{3000, 100 << 10} {
		conflicts, summary, err := parsers.Parse(splitReader{strings.NewReader(log.String()), random, most})
		if err != nil || len(conflicts) != len(starts) {
			t.Fatalf("%d conflicts, and %v", len(conflicts), err)
		}
		same(t, whole, parsed{conflicts, summary})
	}
}
