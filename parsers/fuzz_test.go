package parsers_test

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/racedesk/racedesk/internal/test/testenv/fuzzing"
	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/triage"
)

// fuzzSeeds have a line of each kind that the parsers know.
func fuzzSeeds() []string {
	seeds := []string{
		"    Start 1: a\n1: x\n1/1 Test #1: a ...***Failed 1.0 sec\n FAIL [ 0.1s] (1/1) a::b c\nThreadSanitizer: Matched 1 suppressions\n1 race:a\n",
	}
	for _, log := range sampleLogs {
		seeds = append(seeds, log, wrappers["container JSON"](log), wrappers["logfmt"](log), wrappers["colour"](log),
			eachLine(log, func(i int, line string) string { return fmt.Sprint(i%3, ": ", line) }),
			"<testsuite><testcase name='a'><failure><![CDATA["+log+"]]></failure></testcase></testsuite>")
	}
	return seeds
}

func checkSound(t *testing.T, log string) {
	conflicts, _, _ := parsers.Parse(strings.NewReader(log))
	for _, c := range conflicts {
		if c.Detector == "" || c.Kind == "" || c.Lines.Start < 1 || c.Lines.End < c.Lines.Start || c.Unreported && c.Complete {
			t.Fatalf("%+v from %q", c, log)
		}
		if triage.Title(c) == "" || (triage.Fingerprint(c) == "") != c.Unreported {
			t.Fatalf("no title or fingerprint for %+v", c)
		}
	}
}

func TestSplicedLogsGiveSoundConflicts(t *testing.T) {
	seeds := fuzzSeeds()
	eachSeed(t, func(t *testing.T, random *rand.Rand) {
		for range splices {
			var log strings.Builder
			for range 12 {
				seed := pick(random, seeds...)
				start := random.IntN(len(seed))
				log.WriteString(seed[start:min(len(seed), start+pick(random, 2, 20, 200, 900))])
			}
			checkSound(t, log.String())
		}
	})
}

const splices = 30

func FuzzParse(f *testing.F) { fuzzing.Run(f, fuzzSeeds(), checkSound) }

func FuzzShortCuts(f *testing.F) {
	seeds := append(fuzzSeeds(), testEvents(goLog, "acme.dev/till/rates", rand.New(rand.NewPCG(1, 0))))
	fuzzing.Run(f, seeds, checkShortCuts)
}

func FuzzStress(f *testing.F) {
	seeds := []string{
		goLog + parsers.OwnFailureHeading + "acme.dev/till/rates TestReload\n" + parsers.HangHeading + "drain\n",
		"=== RUN   TestDrain\n    drain_test.go:9: lost 1\npanic: test timed out after 1s\n\trunning tests:\n\t\tTestDrain (1s)\nFAIL\ttill\t1.0s\n",
		"<testsuite><testcase classname='Till' name='drains'><failure message='lost 1'>at Till.drains(Till.java:9)</failure></testcase></testsuite>",
		"RUN RESULTS:\n  Failed tests: 1 matching test results.\n\n.......... [FAILED] till.Drain\n\n  RESULT  SAMPLES  FREQ  EXPECT  DESCRIPTION\n    0, 0  12  0.01%  Forbidden  Lost\n",
	}
	fuzzing.Run(f, seeds, func(t *testing.T, log string) { checkSound(t, parsers.StressHeading+"\n"+log) })
}

// FuzzDecode checks that text passes unchanged, and that an error names its cause.
func FuzzDecode(f *testing.F) {
	var seeds []string
	for _, name := range []string{"gzip", "zstd around gzip", "UTF-16", "big-endian UTF-16", "BOM and CRLF", "no final newline"} {
		seeds = append(seeds, wrappers[name](goLog))
	}
	fuzzing.Run(f, seeds, func(t *testing.T, log string) {
		text, err := parsers.Decode(strings.NewReader(log))
		var decoded []byte
		if err == nil {
			decoded, err = io.ReadAll(io.LimitReader(text, 1<<20))
			_ = text.Close()
		}
		if err != nil && !errors.Is(err, parsers.ErrBinary) && !strings.Contains(err.Error(), " data: ") {
			t.Fatalf("the error names no cause: %v", err)
		}
		if plain := !strings.ContainsFunc(log, func(r rune) bool { return r > '~' || r < ' ' && r != '\n' }); plain && err == nil && string(decoded) != log {
			t.Fatalf("text became %q", decoded)
		}
	})
}
