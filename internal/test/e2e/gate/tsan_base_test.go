package gate_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/racedesk/racedesk/triage"
)

// twoThreads updates a variable of the given declaration from two threads.
func twoThreads(declaration, name string) string {
	return "#include <pthread.h>\n" + declaration + " total;\nstatic void *" + name + "(void *unused) {\n  total++;\n  return unused;\n}\n" +
		"int main(void) {\n  pthread_t a, b;\n  pthread_create(&a, 0, " + name + ", 0);\n  pthread_create(&b, 0, " + name + ", 0);\n  pthread_join(a, 0);\n  pthread_join(b, 0);\n}\n"
}

func TestCBaseline(t *testing.T) {
	t.Parallel()
	const build = "for p in first second; do gcc -g -fsanitize=thread -o $p $p.c -lpthread; done; "
	flags, want := []string{"--base", "base", "--baseline", "--timeout", "1h"}, codes(triage.CodeFinding)
	with := func(first string) map[string]string {
		return pairs(".gitignore", "first\nsecond\nTesting\n", "first.c", first, "second.c", twoThreads("int", "add"),
			"CTestTestfile.cmake", "add_test(first ./first)\nadd_test(second ./second)\n")
	}
	marked := func(words string) func(*testing.T, outcome) {
		return func(t *testing.T, got outcome) { wantText(t, got.packet, words) }
	}
	sound, tally := pairs("first.c", twoThreads("_Atomic int", "count")), filepath.Join(t.TempDir(), "tally")
	counted := "#include <stdio.h>\nint main(void) { return fputs(\"run\", fopen(\"" + tally + "\", \"a\")) < 0; }\n"
	runRows(t, []row{
		{name: "another race stops the base", tools: []string{"gcc"}, files: with(twoThreads("int", "count")), change: sound, flags: flags,
			script: build + "./first && ./second", want: want, allow: codes(triage.CodeChangeNotReached), check: marked("**pre-existing**")},
		{name: "a failure stops the base", tools: []string{"gcc"}, files: with("int failed = 1;\nint main(void) { return failed; }\n"), change: sound, flags: flags,
			script: build + "./first && ./second", want: want, allow: codes(triage.CodeChangeNotReached), check: marked("before it started the race's program")},
		{name: "ctest's other tests are spared", tools: []string{"gcc", "ctest"}, files: with(counted), change: pairs("README.md", "hello"), flags: flags,
			script: build + "ctest", want: want, check: func(t *testing.T, got outcome) {
				if runs, _ := os.ReadFile(tally); string(runs) != "run" || len(got.record.Baseline.Fingerprints) != 1 {
					t.Errorf("the other test noted %q, and the base showed %+v", runs, got.record.Baseline)
				}
			}},
	})
}

func TestBaselineUnderAScriptSparesOtherTests(t *testing.T) {
	t.Parallel()
	// The other test notes each of its runs, and leaves a file behind.
	under := func(name, script, wantRuns string) row {
		tally := filepath.Join(t.TempDir(), "tally")
		other := "#include <stdio.h>\nint main(void) { return !fopen(\"left\", \"w\") || fputs(\"x\", fopen(\"" + tally + "\", \"a\")) < 0; }\n"
		return row{
			name: name, tools: []string{"gcc"}, flags: []string{"--base", "base", "--baseline", "--timeout", "1h"}, want: codes(triage.CodeFinding),
			files: pairs(".gitignore", "*_test\nleft\nmade.h\n", "other_test.c", other, "total_test.c", twoThreads("int", "add")), change: pairs("README.md", "hello"),
			script: "for p in other total; do gcc -g -fsanitize=thread -o ${p}_test ${p}_test.c -lpthread; done; " + script + " && ./total_test",
			check: func(t *testing.T, got outcome) {
				if runs, _ := os.ReadFile(tally); string(runs) != wantRuns || len(got.record.Baseline.Fingerprints) != 1 {
					t.Errorf("the other test noted %q, and the base showed %+v", runs, got.record.Baseline)
				}
			},
		}
	}
	runRows(t, []row{
		under("a test", "./other_test", "x"),
		under("a step whose output is used", "./other_test > made.h", "xx"),
		under("a test that a later step needs", "./other_test && test -e left", "xx"),
	})
}

func TestGoogleTestBaselineRepeatsOnlyTheRacingCase(t *testing.T) {
	t.Parallel()
	tally := filepath.Join(t.TempDir(), "tally")
	cases := "#include <gtest/gtest.h>\n#include <fstream>\n#include <thread>\nvoid add();\nvoid note(char what) { std::ofstream(\"" + tally + "\", std::ios::app) << what; }\n" +
		"TEST(Total, Other) {\n  note('o');\n}\nTEST(Total, Adds) {\n  note('a');\n  std::thread other(add);\n  add();\n  other.join();\n}\n"
	code := func(kind string) string {
		return "#include <atomic>\n" + kind + " total;\nvoid add() {\n  total++;\n}\n"
	}
	flags, ignored := []string{"--base", "base", "--baseline", "--timeout", "1h"}, "cases\n"
	const script = "g++ -g -fsanitize=thread -pthread -o cases *.cc -lgtest_main -lgtest && ./cases"
	runRows(t, []row{{
		name: "an atomic is dropped", tools: []string{"g++"}, flags: flags, script: script, want: codes(triage.CodeFinding), allow: codes(triage.CodeChangeNotReached),
		files: pairs(".gitignore", ignored, "total_test.cc", cases, "total.cc", code("std::atomic<int>")), change: pairs("total.cc", code("int")),
		check: func(t *testing.T, got outcome) {
			// After the job only a search runs the other case, now and then, since an earlier one may be part of a race.
			text, _ := os.ReadFile(tally)
			if runs := string(text); !strings.HasPrefix(runs, "oa"+strings.Repeat("a", 10)) || 4*strings.Count(runs, "o") > strings.Count(runs, "a") {
				t.Errorf("the cases ran in this order: %s", runs)
			}
			wantText(t, got.packet, "**new in this change**", "in 0 of 20 runs of the base")
		},
	}, {
		name: "the case is renamed", tools: []string{"g++"}, flags: flags, script: script, want: codes(triage.CodeFinding), allow: codes(triage.CodeChangeNotReached),
		files:  pairs(".gitignore", ignored, "total_test.cc", strings.NewReplacer("Adds", "Sums", tally, os.DevNull).Replace(cases), "total.cc", code("int")),
		change: pairs("total_test.cc", strings.ReplaceAll(cases, tally, os.DevNull)),
		check:  func(t *testing.T, got outcome) { wantText(t, got.packet, "**pre-existing**") },
	}})
}

// In needsData the racing test passes at once, unless another test has left its file.
var needsData = pairs(".gitignore", "*_test\n", "data_test.c", "#include <stdio.h>\nint main(void) { return !fopen(\"data\", \"w\"); }\n",
	"total_test.c", "#include <unistd.h>\n"+strings.Replace(twoThreads("int", "add"), "a, b;\n", "a, b;\n  if (access(\"data\", 0)) return 0;\n", 1))

const needsDataScript = "for p in data total; do gcc -g -fsanitize=thread -o ${p}_test ${p}_test.c -lpthread; done; ./data_test && ./total_test"

func TestCBaselineCallsNoOldRaceNew(t *testing.T) {
	t.Parallel()
	flags, want, allow := []string{"--base", "base", "--baseline", "--timeout", "1h"}, codes(triage.CodeFinding), codes(triage.CodeChangeNotReached)
	code := func(condition string) string {
		return "#include <sys/stat.h>\n" + strings.NewReplacer("int main(void) {", "void run(int wanted) {\n  if (!("+condition+")) return;").Replace(twoThreads("int", "add"))
	}
	test := func(wanted string) string { return "void run(int);\nint main(void) { run(" + wanted + "); }\n" }
	runRows(t, []row{{
		name: "a spared test left a file for the racing one", tools: []string{"gcc"}, flags: flags, want: want, allow: allow,
		files: needsData, change: pairs("VERSION", "2"), script: needsDataScript,
		check: func(t *testing.T, got outcome) { wantText(t, got.packet, "in 0 of 20 runs of the change") },
	}, {
		name: "only the first run with the change's tests shows it", tools: []string{"gcc"}, flags: flags, want: want, allow: allow,
		files:  pairs(".gitignore", "total\n", "total.c", code("wanted && !mkdir(\"once\", 0700)"), "total_test.c", test("0")),
		change: pairs("total.c", code("wanted"), "total_test.c", test("1")), script: "gcc -g -fsanitize=thread -o total *.c -lpthread && ./total",
		check: func(t *testing.T, got outcome) { wantText(t, got.packet, "once that had the tests of the change") },
	}})
}
