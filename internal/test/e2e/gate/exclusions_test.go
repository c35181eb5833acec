package gate_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/racedesk/racedesk/triage"
)

// listsExclusion checks that the record and the packet hold an exclusion.
func listsExclusion(kind triage.ExclusionKind, name string, reasonAdded bool) func(*testing.T, outcome) {
	return func(t *testing.T, got outcome) {
		wantText(t, got.packet, name)
		if !slices.ContainsFunc(got.record.Exclusions, func(e triage.Exclusion) bool {
			return e.Kind == kind && e.Name == name && e.Line > 0 && e.ReasonAdded == reasonAdded
		}) {
			t.Errorf("no %s %s in %+v", kind, name, got.record.Exclusions)
		}
	}
}

func TestGoSourceExclusions(t *testing.T) {
	t.Parallel()
	files, unexplained := tallyModule("", nil), codes(triage.CodeUnexplainedExclusion)
	hiddenPackage := map[string]string{"fast/fast_test.go": "//go:build !race\n\npackage fast\n"}
	norace := strings.Replace(tallySource, "func Add", "//go:norace\nfunc Add", 1)
	skip := map[string]string{"app/app_test.go": strings.Replace(tallyTest, "{\n}", "{\n\tt.Skip()\n}", 1)}
	runRows(t, []row{
		{name: "a build tag hides a whole package", files: files, change: hiddenPackage, flags: sinceBase, command: tallyJob,
			want: unexplained, check: listsExclusion(triage.ExcludedByBuildTag, "fast/fast_test.go", false)},
		{name: "norace is added", files: files, change: map[string]string{"tally/tally.go": norace}, flags: sinceBase, command: tallyJob,
			want: unexplained, check: listsExclusion(triage.ExcludedByNorace, "Add", false)},
		{name: "an old norace covers the change", files: tallyModule("", map[string]string{"tally/tally.go": norace}),
			change: map[string]string{"tally/tally.go": strings.Replace(norace, "n += by", "n -= by", 1)},
			flags:  sinceBase, command: tallyJob, want: unexplained},
		{name: "a skip is added", files: files, change: skip, flags: sinceBase, command: tallyJob,
			want: unexplained, check: listsExclusion(triage.ExcludedBySkip, "TestOther", false)},
		{name: "a reason lifts it and is flagged", files: files, flags: sinceBase, command: tallyJob,
			change: withPolicy(skip, "exclusions: [{name: TestOther, reason: needs a printer}]"),
			check:  listsExclusion(triage.ExcludedBySkip, "TestOther", true)},
		{name: "old ones and other languages do not block", files: tallyModule("", hiddenPackage), flags: sinceBase, command: tallyJob,
			change: map[string]string{"engine/a.c": "__attribute__((no_sanitize_thread)) void f(void) {}\n"},
			check:  listsExclusion(triage.ExcludedByBuildTag, "fast/fast_test.go", false)},
	})
}

func TestNativeSourceExclusions(t *testing.T) {
	t.Parallel()
	// With its lock gone this program races, and each row hides that from the detector.
	racy := strings.NewReplacer("pthread_mutex_lock(&mu);", "", "pthread_mutex_unlock(&mu);", "").Replace(gaugeSource)
	files := map[string]string{"gauge.c": racy, "quiet.h": "#define QUIET __attribute__((no_sanitize(\"thread\")))\n"}
	unexplained, noCoverage := codes(triage.CodeUnexplainedExclusion), codes(triage.CodeChangeNotReached)
	runRows(t, []row{
		{name: "no_sanitize through a macro", tools: []string{"gcc"}, files: files, flags: sinceBase, script: gaugeJob,
			change: map[string]string{"gauge.c": "#include \"quiet.h\"\n" + strings.Replace(racy, "void *raise", "QUIET void *raise", 1)},
			want:   unexplained, allow: noCoverage, check: listsExclusion(triage.ExcludedByNoSanitize, "raise_level", false)},
		{name: "an ignore list", tools: []string{"clang-19"}, files: files, flags: sinceBase,
			change: map[string]string{"quiet.txt": "fun:raise_level\n"},
			script: "clang-19 -g -fsanitize=thread -fsanitize-ignorelist=quiet.txt gauge.c -o gauge && ./gauge",
			want:   unexplained, check: listsExclusion(triage.ExcludedByIgnoreList, "fun:raise_level", false)},
	})
}
