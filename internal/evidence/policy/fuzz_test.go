package policy

import (
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"testing"

	"github.com/racedesk/racedesk/internal/test/testenv/fuzzing"
	"github.com/racedesk/racedesk/internal/text/redact"
)

const fuzzPolicy = `workloads:
  drain: &drain
    shared_resource: the ring
    operations: [push, pop]
    concurrency: 8
    marker: "all done"
    bounds: {preemptions: 2}
  again:
    <<: *drain
    iterations: 1_000
required_jobs:
  go:
  tsan: {paths: ["native/**", "!native/docs/**"]}
require_change_map: true
exclusions:
  - {kind: skipped-test, path: "legacy/**", reason: it needs a GPU}
waivers:
  - function: main
    reason: never tested
redact: ['order-\d+']
suppressions: ci/rules.supp
max_suppression_days: 90
`

func FuzzAPolicyIsSoundOrItsMistakeHasALine(f *testing.F) {
	place := regexp.MustCompile(`^\.racedesk\.yaml:(\d+): `)
	fuzzing.Run(f, []string{fuzzPolicy, "---\nredact: a\n...\n---\n# more\n"}, func(t *testing.T, text string) {
		file, err := Parse([]byte(text))
		if err != nil {
			match := place.FindStringSubmatch(err.Error())
			if match == nil || text == fuzzPolicy {
				t.Fatal(err)
			}
			if line, _ := strconv.Atoi(match[1]); line < 1 || line > len(text)+1 {
				t.Errorf("no such line: %v", err)
			}
			return
		}
		if _, err := redact.New(file.Redact, nil); err != nil {
			t.Errorf("it was accepted, and no run can start: %v", err)
		}
		if file.Suppressions != "" && !filepath.IsLocal(file.Suppressions) || file.MaxSuppressionDays < 0 {
			t.Errorf("accepted %+v", file)
		}
		for _, excuse := range slices.Concat(file.exclusions, file.waivers) {
			if excuse.reason == "" || excuse.path+excuse.name == "" {
				t.Errorf("accepted %+v", excuse)
			}
		}
		if warnings := file.Against(file).Warnings; len(warnings) > 0 {
			t.Errorf("against itself: %q", warnings)
		}
	})
}
