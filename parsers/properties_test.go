package parsers_test

import (
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/racedesk/racedesk/parsers"
)

// eachSeed runs a property with fixed seeds, so that a failure repeats.
func eachSeed(t *testing.T, property func(t *testing.T, random *rand.Rand)) {
	for seed := uint64(0); seed < 150 && !t.Failed(); seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { property(t, rand.New(rand.NewPCG(seed, 0))) })
	}
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// madeUpPrefix returns the prefix of a CI system that does not exist, for each line of a stream.
func madeUpPrefix(random *rand.Rand) func(line int, stream string) string {
	fields := []func(line int) string{
		func(line int) string {
			return fmt.Sprintf("2026-03-09T23:%02d:%02d.%dZ", line/60, line%60, random.IntN(9999))
		},
		func(line int) string { return fmt.Sprintf("Mar  9 23:00:%02d", line%60) },
		func(line int) string { return fmt.Sprintf("%.2f", 8+float64(line)/3) },
		func(line int) string { return fmt.Sprint(1773100000000 + line) },
		func(line int) string { return fmt.Sprintf("%4d", 90+line) },
		func(line int) string { return fmt.Sprintf("L%d", line) },
		func(int) string { return fmt.Sprintf("%016x", random.Uint64()) },
		func(int) string { return pick(random, "INFO", "WARN", "stderr") },
		func(int) string { return pick(random, "12ms", "1.5s", "1m2s", "300µs") },
		func(int) string { return "Step 2/3" },
		func(int) string { return "build (linux, race)" },
	}
	random.Shuffle(len(fields), func(i, j int) { fields[i], fields[j] = fields[j], fields[i] })
	fields = fields[:random.IntN(4)]
	layout, end := pick(random, "%s ", "[%s]", "%s\t", "<%s> ", "%s │ "), pick(random, "", "| ", ": ", "> ")
	return func(line int, stream string) string {
		prefix := ""
		for _, field := range fields {
			prefix += fmt.Sprintf(layout, field(line))
		}
		if stream != "" {
			prefix += fmt.Sprintf(layout, stream)
		}
		return prefix + end
	}
}

func TestAnyPrefixChangesNothing(t *testing.T) {
	eachSeed(t, func(t *testing.T, random *rand.Rand) {
		log, prefix := pick(random, sampleLogs...), madeUpPrefix(random)
		prefixed := eachLine(log, func(i int, line string) string { return prefix(i, "") + line })
		if same(t, parse(t, log), parse(t, prefixed), wrapping); t.Failed() {
			t.Log(prefixed)
		}
	})
}

func TestInterleavedStreamsAreKeptApart(t *testing.T) {
	numbers := []string{"7", "8", "9"}
	eachSeed(t, func(t *testing.T, random *rand.Rand) {
		prefix := madeUpPrefix(random)
		names := pick(random, []string{"api", "db-proxy", "web"}, []string{"node-1", "node-2", "node-3"}, []string{"gw0", "gw1", "gw2"}, numbers)
		var want []parsers.Conflict
		var streams [][]string
		for _, name := range names {
			log := strings.ReplaceAll(pick(random, sampleLogs...), "till", name)
			want = append(want, only(t, log))
			streams = append(streams, strings.Split(log, "\n"))
		}
		var mixed strings.Builder
		for line := 0; slices.ContainsFunc(streams, func(rest []string) bool { return len(rest) > 0 }); {
			if i := random.IntN(len(streams)); len(streams[i]) > 0 {
				mixed.WriteString(prefix(line, names[i]) + streams[i][0] + "\n")
				streams[i], line = streams[i][1:], line+1
			}
		}
		got := parse(t, mixed.String()).Conflicts
		for _, conflicts := range [][]parsers.Conflict{want, got} {
			slices.SortFunc(conflicts, func(a, b parsers.Conflict) int {
				return strings.Compare(fmt.Sprint(a.Accesses), fmt.Sprint(b.Accesses))
			})
		}
		options := cmp.Options{wrapping}
		if names[0] == numbers[0] {
			// Until a number comes back it could count lines, so what precedes that has no sure stream.
			options = append(options, cmpopts.IgnoreFields(parsers.Conflict{}, "Test", "Package"))
		}
		if same(t, want, got, options); t.Failed() {
			t.Log(mixed.String())
		}
	})
}

type splitReader struct {
	text   io.Reader
	random *rand.Rand
	most   int
}

func (r splitReader) Read(p []byte) (int, error) {
	return r.text.Read(p[:min(len(p), 1+r.random.IntN(r.most))])
}

func TestAnySplitOfTheInputChangesNothing(t *testing.T) {
	eachSeed(t, func(t *testing.T, random *rand.Rand) {
		log := wrappers[pick(random, "gzip", "UTF-16", "BOM and CRLF", "container JSON")](strings.Repeat(strings.Join(sampleLogs, ""), 2))
		conflicts, summary, err := parsers.Parse(splitReader{strings.NewReader(log), random, 90})
		if err != nil {
			t.Fatal(err)
		}
		same(t, parse(t, log), parsed{conflicts, summary})
	})
}

func TestACutReportIsNeitherDroppedNorComplete(t *testing.T) {
	for _, c := range []struct{ report, heading, end string }{
		{goReport, "WARNING: DATA RACE", "+0x9e\n=================="},
		{tsanReport, "ThreadSanitizer: data race", "SUMMARY: ThreadSanitizer: d"},
	} {
		whole := strings.Index(c.report, c.end) + len(c.end)
		for cut := strings.Index(c.report, c.heading) + len(c.heading); cut < len(c.report); cut++ {
			if got := only(t, c.report[:cut]).Complete; got != (cut >= whole) {
				t.Fatalf("complete is %v for\n%s", got, c.report[:cut])
			}
		}
	}
}
