package policy

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/racedesk/racedesk/internal/test/testenv"
	"github.com/racedesk/racedesk/triage"
)

func mustParse(t *testing.T, text string) *File {
	t.Helper()
	file, err := Parse([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return file
}

func TestTheDocumentedExample(t *testing.T) {
	page, err := os.ReadFile(filepath.Join(testenv.Root(), "docs", "configuration.md"))
	if err != nil {
		t.Fatal(err)
	}
	_, example, _ := strings.Cut(string(page), "```yaml\n")
	example, _, _ = strings.Cut(example, "```")
	want := &File{
		Workloads: []Workload{
			{Marker: "DRAIN COMPLETE", Workload: triage.Workload{
				Name: "drain-during-push", SharedResource: "the ring buffer", Operations: []string{"push", "drain"},
				Concurrency: 8, Cancellation: "the consumer is cancelled in mid-drain", Iterations: 20000,
			}},
			{Workload: triage.Workload{Name: "loom", Bounds: triage.Bounds{Preemptions: new(3)}}},
		},
		RequiredJobs: []triage.RequiredJob{
			{Name: "go-race", Paths: []string{"**/*.go", "go.mod", "!tools"}}, {Name: "tsan", Paths: []string{"engine"}},
		},
		RequireChangeMap: true, Redact: []string{`ACME-\d{6}`}, Suppressions: "ci/suppressions.json", MaxSuppressionDays: 90,
	}
	for _, text := range []string{example, "\ufeff" + strings.ReplaceAll(example, "\n", "\r\n"), "---\n" + example + "---\n"} {
		if diff := cmp.Diff(want, mustParse(t, text), cmpopts.IgnoreUnexported(File{})); diff != "" {
			t.Error(diff)
		}
	}
}

func TestMistakesNameTheirLine(t *testing.T) {
	for text, want := range map[string]string{
		"\nworkload: {}":                               `:2: unknown key "workload" in the file: did you mean "workloads"?`,
		"```yaml\nredact: [a]":                         `:1: found character that cannot start any token`,
		"\nredact: [*a]\n\n":                           `:2: unknown anchor`,
		"\n# caf\xe9 \nredact: [a]":                    `:2: `,
		"colour: red":                                  `:1: unknown key "colour" in the file: use one of exclusions,`,
		"workloads:\n a:\n  concurency: 2":             `:3: unknown key "concurency" in the workload "a": did you mean "concurrency"?`,
		"workloads:\n a:\n  iterations: 1.5":           `:3: iterations must be a whole number, 1 or more, not "1.5"`,
		"workloads:\n a:\n  bounds: {seconds: -1}":     `:3: seconds must be a whole number, 0 or more`,
		"workloads:\n a:\n a:":                         `:3: mapping key "a" already defined at line 2`,
		"workloads:\n a:\n  marker:":                   `:3: marker must be text, not nothing`,
		"required_jobs:\n - race":                      `:2: required_jobs must hold lines of the form`,
		"required_jobs:\n a:\n  paths: ['[x']":         `:3: "[x" is not a valid path pattern`,
		"required_jobs:\n a:\n  paths: [./...]":        `:3: the path pattern "./..." can match nothing`,
		"required_jobs:\n a:\n  paths:\n  - !docs":     `:4: paths: a value that starts with ! needs quotes`,
		"required_jobs:\n a:\n  paths:\n  - **/*.go":   `:4: did not find expected alphabetic or numeric character (a pattern that starts with * needs quotes)`,
		"require_change_map: maybe":                    `:1: require_change_map must be true or false`,
		"exclusions:\n - name: TestA":                  `:2: an exclusion needs a reason`,
		"exclusions:\n - {name: a, kind: no-race}":     `:2: unknown kind "no-race": did you mean "norace"?`,
		"waivers:\n - {path: '**', reason: all of it}": `:2: a waiver needs a path or a function that does not match everything`,
		"redact:\n - ok\n - '('":                       `:3: redact: error parsing regexp`,
		"redact: ['a*']":                               `:1: redact: "a*" also matches empty text`,
		"suppressions: ../x.json":                      `:1: suppressions must name a file inside the repository`,
		"max_suppression_days: 9999":                   `:1: max_suppression_days must be 3650 or less`,
		"redact: [a]\n---\nredact: [b]":                `:2: a second YAML document`,
		"workloads:\n\ta: {}":                          `:2: found character that cannot start any token (indent with spaces`,
		"workloads: &a {<<: *a}":                       `:1: with its aliases written out`,
	} {
		if _, err := Parse([]byte(text)); err == nil || !strings.Contains(err.Error(), FileName+want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func TestAnchorsAndChoiceOfWorkload(t *testing.T) {
	file := mustParse(t, "workloads:\n a: &a {concurrency: 2, marker: done}\n b: {<<: *a, concurrency: 4}")
	if w, err := file.WorkloadFor("b", "a"); err != nil || w.Concurrency != 4 || w.Marker != "done" {
		t.Errorf("by name: got %+v, %v", w, err)
	}
	if w, err := file.WorkloadFor("", "a"); err != nil || w.Concurrency != 2 {
		t.Errorf("by job: got %+v, %v", w, err)
	}
	if w, err := file.WorkloadFor("", "lint"); w != nil || err != nil {
		t.Errorf("a job with none: got %+v, %v", w, err)
	}
	if _, err := file.WorkloadFor("c", ""); err == nil || !strings.Contains(err.Error(), "declares a, b") {
		t.Errorf("an unknown name: got %v", err)
	}
}

func TestRead(t *testing.T) {
	dir := t.TempDir()
	if file, err := Read(dir); err != nil || file == nil {
		t.Errorf("no file: got %v, %v", file, err)
	}
	testenv.WriteFiles(t, dir, map[string]string{".racedesk.yml": "require_change_map: true"})
	if _, err := Read(dir); err == nil || !strings.Contains(err.Error(), "rename it") {
		t.Errorf("a misnamed file: got %v", err)
	}
}

func TestAChangeCannotWeakenItsPolicy(t *testing.T) {
	base := mustParse(t, `
workloads: {w: {marker: done}}
required_jobs: {race: }
require_change_map: true
redact: [old]
max_suppression_days: 30
waivers: [{path: a.go, reason: known}]`)
	judged := mustParse(t, `
workloads: {w: {bounds: {preemptions: 0}}}
required_jobs: {race: {paths: [nowhere]}}
redact: [new]
max_suppression_days: 3000
waivers: [{path: "*.go", reason: wider}, {path: a.go, reason: known}]`).Against(base)

	if !cmp.Equal(judged.RequiredJobs, base.RequiredJobs) || !judged.RequireChangeMap || judged.MaxSuppressionDays != 30 ||
		!cmp.Equal(judged.Redact, []string{"new", "old"}) || len(judged.Warnings) != 2 {
		t.Errorf("got %+v", judged)
	}
	gaps := []triage.Gap{{Path: "a.go"}, {Path: "b.go"}, {Path: "sub/c.go"}}
	judged.Waive(gaps)
	want := []triage.Gap{{Path: "a.go", Waiver: "known"}, {Path: "b.go", Waiver: "wider", WaiverAdded: true}, {Path: "sub/c.go"}}
	if diff := cmp.Diff(want, gaps); diff != "" {
		t.Error(diff)
	}
}

func TestExplain(t *testing.T) {
	for _, c := range []struct {
		entry, name string
		want        bool
	}{
		{"name: TestSlow", "TestSlow/big", true},
		{"name: TestSlow", "TestSlower", false},
		{"name: Store.Put", "(*Store).Put", true},
		{"name: (*Store).Put", "(*OtherStore).Put", false},
		{"name: push", "shop::Ring::push", true},
		{"name: 'io_sync=*'", "io_sync=2", true},
		{"name: f, kind: option", "f", false},
		{"name: f, path: other", "f", false},
		{"path: cache, kind: norace", "f", true},
	} {
		list := []triage.Exclusion{{Kind: triage.ExcludedByNorace, Name: c.name, Path: "cache/a.go"}}
		mustParse(t, "exclusions: [{reason: why, "+c.entry+"}]").Explain(list)
		if got := list[0].Reason == "why"; got != c.want {
			t.Errorf("{%s} for %s: got %v", c.entry, c.name, got)
		}
	}
}

func TestNoReasonIsGivenToANativeRule(t *testing.T) {
	list := []triage.Exclusion{{Kind: triage.ExcludedBySuppression, Name: "race:*"}, {Kind: triage.ExcludedByOption, Name: "report_bugs=0"}}
	mustParse(t, "exclusions: [{name: 'r*', reason: legacy}]").Explain(list)
	if list[0].Reason+list[1].Reason != "" {
		t.Errorf("got %+v", list)
	}
}
