package gate_test

import (
	"os"
	"path/filepath"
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
	flags, want := []string{"--base", "base", "--baseline"}, codes(triage.CodeFinding)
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

func TestGoogleTestBaselineRepeatsOnlyTheRacingCase(t *testing.T) {
	t.Parallel()
	tally := filepath.Join(t.TempDir(), "tally")
	cases := "#include <gtest/gtest.h>\n#include <cstdio>\n#include <thread>\nvoid add();\nTEST(Total, Other) {\n  fputs(\"x\", fopen(\"" + tally + "\", \"a\"));\n}\n" +
		"TEST(Total, Adds) {\n  std::thread other(add);\n  add();\n  other.join();\n}\n"
	code := func(kind string) string {
		return "#include <atomic>\n" + kind + " total;\nvoid add() {\n  total++;\n}\n"
	}
	runRows(t, []row{{
		name: "an atomic is dropped", tools: []string{"g++"}, flags: []string{"--base", "base", "--baseline"},
		files: pairs(".gitignore", "cases\n", "total_test.cc", cases, "total.cc", code("std::atomic<int>")), change: pairs("total.cc", code("int")),
		script: "g++ -g -fsanitize=thread -pthread -o cases *.cc -lgtest_main -lgtest && ./cases", want: codes(triage.CodeFinding), allow: codes(triage.CodeChangeNotReached),
		check: func(t *testing.T, got outcome) {
			// The job ran it, and on each side the command and the first look.
			if runs, _ := os.ReadFile(tally); len(runs) > 5 {
				t.Errorf("the other case ran %d times", len(runs))
			}
			wantText(t, got.packet, "**new in this change**")
		},
	}})
}
