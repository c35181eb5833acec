package gorace

import (
	"io"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/racedesk/racedesk/internal/test/testenv/fuzzing"
)

func FuzzGoFlagsSurviveBeingJoined(f *testing.F) {
	fuzzing.Run(f, []string{`-race "-exec=/a b/shim --x" '-ldflags=-X "a=b"'  -tags=it's`, `"" '"a"' -exec x --exec=y -args -exec z`}, func(t *testing.T, text string) {
		fields := splitQuoted(text)
		if again := splitQuoted(joinQuoted(fields)); !slices.Equal(again, fields) {
			t.Errorf("%q came back as %q", fields, again)
		}
		_, rest := cutFlag(fields, "exec")
		if values, again := cutFlag(rest, "exec"); len(values) > 0 || !slices.Equal(again, rest) {
			t.Errorf("%q is left of %q", rest, fields)
		}
	})
}

func FuzzTestOutputIsTheSameInAnyPiecesAndKeepsItsReports(f *testing.F) {
	fuzzing.Run(f, []string{
		"\x16=== RUN   TestA\n\x16=== RUN   TestA/b\n    a_test.go:9: log\n        more\n\x16=== NAME  TestA/b\n==================\nWARNING: DATA RACE\n" +
			"    testing.go:1: race detected during execution of test\n\x16--- FAIL: TestA/b (0.00s)\nhalf\x16--- FAIL: TestA (0.00s)\n\x16FAIL\n",
		"=== RUN   BenchmarkA\nBenchmarkA\nBenchmarkA-2 \t 10\t 5 ns/op\n=== RUN   TestB\n--- SKIP: TestB (0.00s)\nok  \tshop\t0.1s\nPASS\n",
	}, func(t *testing.T, text string) {
		pass := func(size int) (string, *tally) {
			var console strings.Builder
			out := &output{tally: &tally{}, console: &console, transcript: io.Discard}
			for piece := range slices.Chunk([]byte(text), size) {
				_, _ = out.Write(piece)
			}
			out.flush()
			return console.String(), out.tally
		}
		whole, counted := pass(len(text) + 1)
		if pieces, again := pass(1 + len(text)%7); pieces != whole || !reflect.DeepEqual(counted, again) {
			t.Errorf("%q, and in pieces %q", whole, pieces)
		}
		if title := "\n" + reportTitle + "\n"; strings.Contains(text, title) && (!counted.Reported || !strings.Contains(whole, title[1:])) {
			t.Errorf("the report is lost: %q", whole)
		}
	})
}
