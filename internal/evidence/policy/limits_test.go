package policy

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/racedesk/racedesk/internal/text/redact"
	"github.com/racedesk/racedesk/triage"
)

// numbered repeats a format that holds one %d.
func numbered(format string, count int) string {
	var out strings.Builder
	for i := range count {
		fmt.Fprintf(&out, format, i)
	}
	return out.String()
}

func aliased(section, key string, count int) string {
	return fmt.Sprintf("%s:\n first: &a {%s: [%s]}\n%s", section, key, strings.Repeat("a,", count), numbered(" n%d: *a\n", count-1))
}

func TestAliasExpansionIsLimited(t *testing.T) {
	for text, want := range map[string]string{
		aliased("workloads", "operations", 3000):                                       "larger than 1 MiB",
		aliased("required_jobs", "paths", 200):                                         "more than 10000 path patterns",
		"redact: [&a " + strings.Repeat("x", 4000) + strings.Repeat(", *a", 900) + "]": "larger than 1 MiB",
		"workloads: &a [*a]":                                                           "larger than 1 MiB",
		"workloads:\n" + numbered(" n%d:\n", 1001):                                     "more than 1000 entries",
		"workloads:\n <<:\n" + numbered("  n%d:\n", 1001):                              "more than 1000 entries",
		"redact: [" + strings.Repeat("a,", 1001) + "]":                                 "more than 1000 entries",
		"redact: '" + strings.Repeat("a{1000}", 21) + "'":                              "more than 20000 steps",
		"required_jobs: {a: {paths: '" + strings.Repeat("{,}", 70) + "'}}":             "more than 10000 path patterns",
		"waivers: {reason: a, function: " + strings.Repeat("a", 4097) + "}":            "longer than 4096 bytes",
		"#" + strings.Repeat("x", MaxSize):                                             "larger than 256 KiB",
	} {
		if _, err := Parse([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60q: got %v, want %s", text, err, want)
		}
	}
	mustParse(t, aliased("required_jobs", "paths", 100))
}

func TestChoices(t *testing.T) {
	for pattern, want := range map[string]int{"a,b": 1, "{a,b}/{c,d,e}": 6, "{a,{b,c}{d,e}}": 5, "{a,[}]b,c}": 3} {
		if got := choices(pattern); got != want {
			t.Errorf("%s: got %d, want %d", pattern, got, want)
		}
	}
}

func TestMergesOfSeveralAndOfMerges(t *testing.T) {
	file := mustParse(t, "workloads:\n a: &a {marker: done}\n b: &b {<<: *a, concurrency: 2}\n c: {<<: [*b, {concurrency: 9, iterations: 5}]}")
	if c := file.workload("c"); c.Marker != "done" || c.Concurrency != 2 || c.Iterations != 5 {
		t.Errorf("got %+v", c)
	}
}

func TestStoredPolicyPastTheLimitsKeepsItsRequirements(t *testing.T) {
	const demands = "max_suppression_days: 30\nredact: [&r secret, *r]\n"
	file, err := ParseKept(demands + aliased("workloads", "operations", 3000) + "required_jobs: {go: {paths: src}}")
	if err != nil || file.MaxSuppressionDays != 30 || !cmp.Equal(file.Redact, []string{"secret"}) ||
		!cmp.Equal(file.RequiredJobs, []triage.RequiredJob{{Name: "go", Paths: []string{"src"}}}) {
		t.Errorf("got %+v, %v", file, err)
	}
	if file, err = ParseKept(aliased("required_jobs", "paths", 3000)); err != nil {
		t.Fatal(err)
	}
	if required := triage.RequiredJobs(file.RequiredJobs, []string{"a"}); len(required) != 3000 || len(file.Redact) != 0 {
		t.Errorf("%d jobs are required, and redact is %q", len(required), file.Redact)
	}
}

func TestStoredPolicyCacheIsBounded(t *testing.T) {
	var held cache
	for days := 1; days <= 10; days++ {
		text := fmt.Sprintf("max_suppression_days: %d\n#%s", days, strings.Repeat("x", cacheSize/5))
		first, err := held.parse(text)
		if again, _ := held.parse(text); err != nil || again != first || first.MaxSuppressionDays != days || len(held.byText) > 4 {
			t.Fatalf("%+v, error %v, %d are held", first, err, len(held.byText))
		}
	}
}

// allocated counts the bytes that work allocates.
func allocated(work func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func TestCostlyPatternsAreRefusedBeforeTheWork(t *testing.T) {
	// The parser would name the bracket that is not closed, had it been given the pattern.
	for text, want := range map[string]string{
		"- &p '(?i)" + strings.Repeat(`[B-\x{1e942}]`, 300) + "('\n" + strings.Repeat("- *p\n", 60): "wide ranges",
		"- '(?si:" + strings.Repeat("[B-\U0001e942]", 300) + "'":                                    "wide ranges",
		numbered(`- '(?i)[B-\x{00001e942}]%d'`+"\n", 17):                                            "wide ranges",
		numbered("- '(?i)"+strings.Repeat(`[\pL\pN]`, 500)+"%d('\n", 20):                            "too many classes",
		"- '(?:" + strings.Repeat("a", 3000) + "){1000}'":                                           "20000 steps",
		numbered(`- '^\pL{990}%d$'`+"\n", 20):                                                       "20000 steps",
		numbered("- '["+strings.Repeat("a", 4000)+"]%d'\n", 20):                                     "64 KiB in all",
	} {
		var err error
		size := allocated(func() { _, err = Parse([]byte("redact:\n" + text)) })
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") || size > 40<<20 {
			t.Errorf("%.40q: got %.200v after %d bytes, want %s", text, err, size, want)
		}
	}
	mustParse(t, "redact:\n"+`- &p '(?i)kunde-[\x{80}-\x{10ffff}а-я\pL]{4,64}'`+"\n"+strings.Repeat("- *p\n", 60))
}

func TestStoredCostlyPatternIsCompiledOnce(t *testing.T) {
	file, err := ParseKept("redact: 'id-" + strings.Repeat(`\pL`, 600) + "'")
	if err != nil {
		t.Fatal(err)
	}
	var redactor *redact.Redactor
	upload := func() { redactor, err = redact.New(file.Redact, nil) }
	if first, second := allocated(upload), allocated(upload); err != nil || second > first/100 {
		t.Fatalf("%d bytes, then %d, error %v", first, second, err)
	}
	if got := redactor.String("id-" + strings.Repeat("é", 600)); got != "[REDACTED]" {
		t.Errorf("got %.40q", got)
	}
}
