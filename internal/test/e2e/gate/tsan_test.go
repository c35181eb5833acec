package gate_test

import (
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/racedesk/racedesk/internal/test/testenv"
	"github.com/racedesk/racedesk/triage"
)

// tsanSources are built once. The program lingers, so that even a busy machine sees it start.
var tsanSources = map[string]string{
	"app.c": `#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <stdio.h>
#include <sys/wait.h>
// The detector tracks eight bytes together, and may lose one of two accesses to them at the same instant.
_Alignas(8) int stock, done;
#ifdef OPTIONS
const char *__tsan_default_options(void) { return OPTIONS; }
#endif
#ifdef RULES
__attribute__((disable_sanitizer_instrumentation)) const char *__tsan_default_suppressions(void) { return RULES; }
#endif
void *restock(void *unused) {
  stock++;
  __atomic_store_n(&done, 1, __ATOMIC_RELAXED);
  return 0;
}
int main(int argc, char **argv) {
  const char *mode = argc > 1 ? argv[1] : "";
  pthread_t thread;
  pthread_create(&thread, 0, restock, 0);
  while (!__atomic_load_n(&done, __ATOMIC_RELAXED)) usleep(1000);
  usleep(300000);
  if (!strcmp(mode, "race")) stock = 5;
  pthread_join(thread, 0);
  if (!strcmp(mode, "abort")) abort();
  if (!strcmp(mode, "segv")) *(volatile int *)0 = 1;
  if (argc > 2 && !strcmp(argv[2], "abort")) abort();
  if (argc > 2 && !strcmp(argv[2], "fork")) {
    int status = 0;
    return fork() && wait(&status) && status;
  }
  if (argc > 2 && !strcmp(argv[2], "-")) return getchar() == '3' ? 3 : 0;
  return argc > 2 ? atoi(argv[2]) : 0;
}`,
	"plain.c": "int plain(void) { return 0; }",
	"tool.c":  "#include <stdio.h>\nint main(void) { return fflush(stdout); }",
	"suite.cc": `#include <gtest/gtest.h>
TEST(Stock, Counts) {}
TEST(Stock, Skips) { GTEST_SKIP(); }
TEST(Stock, Dies) { EXPECT_DEATH(abort(), ""); }`,
	"build.sh": `t='-g -fsanitize=thread'
g++ -c suite.cc -fsanitize=thread -o suite.o &
gcc $t app.c -o gcc-app
$CLANG $t app.c -o clang-app
strip clang-app -o clang-stripped
cp gcc-app idle # the rows share their files, so one that must stay unopened is its own
gcc tool.c -o tool; gcc -fsanitize=address tool.c -o asan-tool
$CLANG $t app.c -o computed -DRULES='"called_from_lib:libplain.so\n" + done'
gcc -c app.c; gcc app.o -o plain; gcc $t app.o -o gcc-linked; $CLANG $t app.o -o clang-linked
gcc $t app.c -o quiet -DOPTIONS='"report_bugs=0"'
gcc $t app.c -o halting -DOPTIONS='"halt_on_error=1"'
$CLANG $t app.c -s -o quiet-stripped -DOPTIONS='"report_bugs=0"'
$CLANG $t app.c -o ruled -DRULES='"race:^restock$\n"'
$CLANG $t app.c -s -o ruled-stripped -DRULES='"race:ruled-stripped\n"'
gcc $t -shared -fPIC app.c -o libapp.so; gcc -L. -lapp -Wl,-rpath,'$ORIGIN' -o host
gcc -shared -fPIC plain.c -o libplain.so
gcc $t app.c -o with-library -L. -Wl,--no-as-needed -lplain -Wl,-rpath,'$ORIGIN'
g++ suite.cc -lgtest -lgtest_main -o plain-suite
wait
g++ $t suite.o -lgtest -lgtest_main -o suite`,
}

func TestThreadSanitizer(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" {
		t.Skip("the rows rely on what only Linux shows of a process")
	}
	for _, tool := range []string{"gcc", "g++", "make", "ctest"} {
		testenv.Tool(t, tool)
	}
	built := t.TempDir()
	testenv.WriteFiles(t, built, tsanSources)
	testenv.Command{Dir: built, Env: []string{"CLANG=" + testenv.Tool(t, "clang-19", "clang")}}.MustRun(t, "sh", "-e", "build.sh")

	rows := slices.Concat(tsanHonestRows(), tsanInstrumentationRows(), tsanHiddenReportRows(), tsanExclusionRows(), tsanSuppressedRows())
	runRowsWith(t, built, rows)
}

// runRowsWith gives each row the programs that were built, in bin.
func runRowsWith(t *testing.T, built string, rows []row) {
	t.Helper()
	for i := range rows {
		if rows[i].files == nil {
			rows[i].files = map[string]string{}
		}
		rows[i].files[".gitignore"] = "*\n!.racedesk.yaml\n"
		rows[i].before = func(t *testing.T, repo testenv.Repo) {
			testenv.Command{Dir: repo.Dir}.MustRun(t, "cp", "-al", built, "bin")
		}
	}
	runRows(t, rows)
}

func ctestFile(lines ...string) map[string]string {
	return map[string]string{"CTestTestfile.cmake": strings.Join(lines, "\n") + "\n"}
}

func makefile(recipe ...string) map[string]string {
	return map[string]string{"Makefile": "test:\n\t" + strings.Join(recipe, "\n\t") + "\n"}
}

func wantTests(run, skipped int) func(*testing.T, outcome) {
	return wantCounts(triage.TestCounts{Run: run, Skipped: skipped})
}

func wantCounts(want triage.TestCounts) func(*testing.T, outcome) {
	return func(t *testing.T, got outcome) {
		t.Helper()
		if tests := got.record.Tests; tests == nil || *tests != want {
			t.Errorf("tests %+v, want %+v", tests, want)
		}
	}
}

func tsanHonestRows() []row {
	silent := func(compiler string) func(*testing.T, outcome) {
		return func(t *testing.T, got outcome) {
			if got.log != "" || got.record.Detector != "tsan" || !strings.HasPrefix(got.record.Toolchain, compiler) {
				t.Errorf("detector %s, toolchain %s, log %q", got.record.Detector, got.record.Toolchain, got.log)
			}
		}
	}
	return []row{
		{name: "clean under gcc", command: []string{"bin/gcc-app"}, check: silent("gcc-")},
		{name: "clean under clang, stripped", command: []string{"bin/clang-stripped"}, check: silent("clang-")},
		{name: "clean under make, beside a helper", files: makefile("bin/tool", "bin/gcc-app", "cd bin && ./clang-app"), command: []string{"make"}, check: wantCounts(triage.TestCounts{Run: 2, Processes: 2})},
		{name: "clean with the options replaced", files: makefile("TSAN_OPTIONS=halt_on_error=1 bin/clang-app"), command: []string{"make"}, check: func(t *testing.T, got outcome) {
			wantText(t, got.record.DetectorOptions["TSAN_OPTIONS"], "halt_on_error=1")
		}},
		{name: "clean with the options replaced, through tee", script: "TSAN_OPTIONS=history_size=2 bin/gcc-app 2>&1 | tee log"},
		{name: "clean, and deleted by the job", script: "cp bin/gcc-app copy && ./copy && rm copy"},
		{name: "clean under ctest, with a fixture", command: []string{"ctest"}, check: wantCounts(triage.TestCounts{Run: 1, Processes: 1}), files: ctestFile(
			"add_test(prepare bin/plain)", "set_tests_properties(prepare PROPERTIES FIXTURES_SETUP data)",
			"add_test(echo /bin/echo)", "add_test(stock bin/clang-app)")},
		{name: "clean GoogleTest with its output dropped", script: "bin/suite --gtest_death_test_style=threadsafe >/dev/null", check: func(t *testing.T, got outcome) {
			wantTests(2, 1)(t, got)
			wantText(t, got.packet, "Stock.Skips")
		}},
		{name: "a plain library is listed", command: []string{"bin/with-library"}, check: func(t *testing.T, got outcome) {
			if libraries := got.record.Instrumentation.UninstrumentedLibraries; !slices.Equal(libraries, []string{"bin/libplain.so"}) {
				t.Errorf("libraries %q", libraries)
			}
		}},
		{name: "a plain host for an instrumented library", script: "LD_PRELOAD=$(gcc -print-file-name=libtsan.so) bin/host", check: wantCounts(triage.TestCounts{Run: 1, Processes: 1})},
		{name: "a stale log is left alone", env: []string{"TSAN_OPTIONS=log_path=old"}, command: []string{"bin/gcc-app"},
			files: map[string]string{"old.77": "==================\nWARNING: ThreadSanitizer: data race (pid=77)\n==================\n"}, check: silent("gcc-")},
		{name: "a process out of sight is named", flags: []string{"--binary", "bin/gcc-app"}, script: "mkdir t && LD_PRELOAD= TMPDIR=$PWD/t TSAN_OPTIONS=verbosity=1 bin/gcc-app"},
		{name: "a named program and its library share an announcement", flags: []string{"--binary", "bin/gcc-app", "--binary", "libown.so"},
			files:  map[string]string{"own.c": "int own; void bump(void) { own++; }"},
			script: "gcc -g -fsanitize=thread -shared -fPIC own.c -o libown.so && mkdir t && LD_PRELOAD=./libown.so TMPDIR=$PWD/t TSAN_OPTIONS=verbosity=1 bin/gcc-app"},
		{name: "a named program, whose options a nested script replaces", flags: []string{"--binary", "bin/gcc-app"}, script: "sh outer.sh",
			files: map[string]string{"outer.sh": "sh inner.sh", "inner.sh": "mkdir t && TMPDIR=$PWD/t TSAN_OPTIONS=history_size=2 bin/gcc-app"}},
		{name: "an option with a reason", env: []string{"TSAN_OPTIONS=report_thread_leaks=0"}, command: []string{"bin/gcc-app"},
			files: map[string]string{".racedesk.yaml": "exclusions:\n  - name: report_thread_leaks=0\n    reason: Workers outlive main.\n"}},
		{name: "the variable overrides a built-in option", env: []string{"TSAN_OPTIONS=report_bugs=1"}, command: []string{"bin/quiet"}},
	}
}

func tsanInstrumentationRows() []row {
	plain, nothing := codes(triage.CodeNotInstrumented), codes(triage.CodeNothingRan)
	return []row{
		{name: "no sanitizer", command: []string{"bin/plain", "race"}, want: plain, allow: nothing},
		{name: "only linked by gcc", command: []string{"bin/gcc-linked", "race"}, want: plain, allow: nothing},
		{name: "only linked by clang, beside a good one", files: makefile("bin/clang-app", "bin/clang-linked race"), command: []string{"make"}, want: plain},
		{name: "rebuilt after it ran", script: "cp bin/gcc-linked app; ./app race; rm app; cp bin/gcc-app app; ./app", want: plain},
		{name: "a plain test under ctest", files: ctestFile("add_test(a bin/gcc-app)", "add_test(b bin/plain race)"), command: []string{"ctest"}, want: plain},
		{name: "a plain GoogleTest beside a good one", script: "bin/gcc-app && bin/plain-suite --gtest_filter=Stock.Counts", want: plain},
		{name: "named but never run", flags: []string{"--binary", "bin/idle"}, command: []string{"true"}, want: plain, allow: nothing},
		{name: "named but another ran", flags: []string{"--binary", "bin/idle"}, command: []string{"bin/clang-app"}, want: plain},
		// The file is the sign that a process gives as it starts, here one that has gone.
		{name: "named and only read, beside another job's process", flags: []string{"--binary", "copy"}, env: []string{"TMPDIR=."}, want: plain,
			script: "cp bin/gcc-app copy && cksum copy && touch tsan.rodata.4194304 && bin/clang-app"},
		{name: "named and only read, while another announces itself", flags: []string{"--binary", "copy"}, want: plain,
			script: `cp bin/gcc-app copy && cksum copy && TSAN_OPTIONS="$TSAN_OPTIONS:verbosity=1" bin/clang-app`},
		{name: "two are named, and one announces itself out of sight", flags: []string{"--binary", "copy", "--binary", "bin/gcc-app"}, want: plain, allow: nothing,
			script: "cp bin/gcc-app copy && cksum copy && mkdir t && LD_PRELOAD= TMPDIR=$PWD/t TSAN_OPTIONS=verbosity=1 bin/gcc-app"},
		{name: "two are named, and the one that announces itself prints a frame", flags: []string{"--binary", "copy", "--binary", "bin/gcc-app"}, want: plain,
			script: "cp bin/gcc-app copy && cksum copy && mkdir t && LD_PRELOAD= TMPDIR=$PWD/t TSAN_OPTIONS=verbosity=1 bin/gcc-app && echo 'in (gcc-app+0x11)'"},
		{name: "the runtime cannot start", env: []string{"TSAN_OPTIONS=suppressions=missing"}, script: "bin/gcc-app || true", want: plain,
			allow: codes(triage.CodeNothingRan, triage.CodeUnexplainedExclusion)},
		{name: "a filter that matches nothing", command: []string{"bin/suite", "--gtest_filter=None"}, want: nothing},
		{name: "a filter that matches nothing, under ctest", files: ctestFile("add_test(a bin/suite --gtest_filter=None)"), command: []string{"ctest"}, want: nothing},
		{name: "tests only listed", command: []string{"bin/suite", "--gtest_list_tests"}, want: nothing},
		{name: "all GoogleTest cases skipped", command: []string{"bin/suite", "--gtest_filter=Stock.Skips"}, want: nothing},
		{name: "all ctest tests skipped", command: []string{"ctest"}, want: nothing,
			files: ctestFile("add_test(a bin/gcc-app clean 77)", "set_tests_properties(a PROPERTIES SKIP_RETURN_CODE 77)")},
		{name: "an abort that is ignored", script: "(bin/gcc-app abort) 2>/dev/null; bin/clang-app", want: codes(triage.CodeCrashed)},
		{name: "a crash under exitcode=0", env: []string{"TSAN_OPTIONS=exitcode=0"}, command: []string{"bin/clang-app", "segv"}, want: codes(triage.CodeCrashed), allow: nothing},
	}
}

func tsanHiddenReportRows() []row {
	rows := []row{
		{name: "a race", command: []string{"bin/clang-app", "race"}},
		{name: "exitcode=0", env: []string{"TSAN_OPTIONS=exitcode=0"}, command: []string{"bin/gcc-app", "race"}},
		{name: "halt_on_error", env: []string{"TSAN_OPTIONS=halt_on_error=1:color=always"}, script: "bin/clang-app race"},
		{name: "status and output dropped", script: "bin/gcc-app race 2>/dev/null || true"},
		{name: "a retry that passed", script: "bin/clang-app race >/dev/null 2>&1 || bin/clang-app"},
		{name: "the user's log_path", env: []string{"TSAN_OPTIONS=log_path=logs/tsan exitcode=0"}, command: []string{"bin/gcc-app", "race"}, check: func(t *testing.T, got outcome) {
			files, _ := filepath.Glob(filepath.Join(got.repo.Dir, "logs", "tsan.*"))
			if len(files) != 1 {
				t.Fatalf("log files %q", files)
			}
			text, _ := os.ReadFile(files[0])
			wantText(t, string(text), "data race")
		}},
		{name: "a script's log_path", script: "cd bin/.. && TSAN_OPTIONS='log_path=own exitcode=0' bin/clang-app race"},
		{name: "a script's log_path, printed", script: "TSAN_OPTIONS=log_path=own bin/clang-app race; cat own.*"},
		{name: "a script's options and redirection", script: "TSAN_OPTIONS=exitcode=0 bin/gcc-app race 2>errors.txt"},
		{name: "and the file removed", script: "TSAN_OPTIONS=exitcode=0 bin/gcc-app race 2>errors.txt; rm errors.txt"},
		{name: "or overwritten", script: "TSAN_OPTIONS=exitcode=0 bin/gcc-app race 2>errors.txt; echo >errors.txt"},
		{name: "a script's options, and its output in a variable", script: "out=$(TSAN_OPTIONS=history_size=2 bin/gcc-app race 2>&1); true"},
		{name: "a script's options, and a filter", script: "TSAN_OPTIONS=history_size=2 bin/gcc-app race 2>&1 | sed -n /PASS/p"},
		{name: "a script's log_path, removed", script: "TSAN_OPTIONS=log_path=own bin/gcc-app race; rm own.*"},
		{name: "log_path=stderr", script: "TSAN_OPTIONS=log_path=stderr bin/gcc-app race 2>/dev/null; true"},
		{name: "log_path=stdout, out of the hook's reach", script: "LD_PRELOAD= TSAN_OPTIONS=log_path=stdout bin/gcc-app race >out.txt; true"},
		{name: "ctest without -V", files: ctestFile("add_test(a bin/gcc-app race)"), command: []string{"ctest"}},
		{name: "a ctest property with exitcode=0", command: []string{"ctest"},
			files: ctestFile("add_test(a bin/gcc-app race)", "set_tests_properties(a PROPERTIES ENVIRONMENT TSAN_OPTIONS=exitcode=0)")},
		{name: "a ctest property, with output on failure", command: []string{"ctest", "--output-on-failure"},
			files: ctestFile("add_test(a bin/gcc-app race)", "set_tests_properties(a PROPERTIES ENVIRONMENT TSAN_OPTIONS=history_size=3)")},
	}
	for i, r := range rows {
		rows[i].want = codes(triage.CodeFinding)
		rows[i].check = func(t *testing.T, got outcome) {
			const heading = "WARNING: ThreadSanitizer: data race"
			if logged, shown := strings.Count(got.log, heading), strings.Count(got.Stdout+got.Stderr, heading); logged != 1 || shown != 1 || got.record.RaceCount != 1 {
				t.Errorf("the report is logged %d times, shown %d times and counted %d times", logged, shown, got.record.RaceCount)
			}
			if strings.Contains(got.log, "memory map") {
				t.Error("the log holds the memory map")
			}
			if r.check != nil {
				r.check(t, got)
			}
		}
	}
	return rows
}

func tsanExclusionRows() []row {
	rows := []row{
		{name: "report_bugs=0", env: []string{"TSAN_OPTIONS=report_bugs=0"}, command: []string{"bin/gcc-app", "race"}},
		{name: "report_bugs=0 from a script", script: "TSAN_OPTIONS=report_bugs=0 bin/gcc-app race"},
		{name: "report_bugs=0 added by make", files: makefile(`TSAN_OPTIONS="$$TSAN_OPTIONS report_bugs=0" bin/clang-app race`), command: []string{"make"}},
		{name: "report_bugs=0 from a ctest property", command: []string{"ctest"}, files: ctestFile(
			"add_test(a bin/gcc-app)", "add_test(b bin/gcc-app race)", "set_tests_properties(b PROPERTIES ENVIRONMENT TSAN_OPTIONS=report_bugs=0)")},
		{name: "report_bugs=0 from an included file", files: map[string]string{"options": "report_bugs=0\n"}, env: []string{"TSAN_OPTIONS=include=options"}, command: []string{"bin/gcc-app", "race"}},
		{name: "report_bugs=0 from a file named for the program", files: map[string]string{"gcc-app.opts": "report_bugs=0\n"}, env: []string{"TSAN_OPTIONS=include=%b.opts"}, command: []string{"bin/gcc-app", "race"}},
		{name: "report_bugs=0 from a file that is then removed", script: `sh -c 'echo report_bugs=0 >$$.opts; TSAN_OPTIONS="$TSAN_OPTIONS include_if_exists=%p.opts" exec bin/clang-app race'; rm *.opts`},
		{name: "report_bugs=0 built in", command: []string{"bin/quiet", "race"}},
		{name: "report_bugs=0 built in and stripped", command: []string{"bin/quiet-stripped", "race"}},
		{name: "a rule built in and stripped", command: []string{"bin/ruled-stripped", "race"}},
		{name: "options replaced and reports discarded", script: "LD_PRELOAD= TSAN_OPTIONS=exitcode=0 bin/gcc-app race 2>/dev/null"},
		{name: "and so with log_path=stderr", script: "LD_PRELOAD= TSAN_OPTIONS=exitcode=0:log_path=stderr bin/gcc-app race 2>/dev/null"},
		{name: "a computed rule that gives no count", command: []string{"bin/computed"}},
		{name: "options replaced and reports filtered", script: "LD_PRELOAD= TSAN_OPTIONS=history_size=2 bin/gcc-app race 2>&1 | sed -n /PASS/p"},
		{name: "a rule with no owner", files: map[string]string{"tsan.supp": "race:^restock$\n"}, env: []string{"TSAN_OPTIONS=suppressions=tsan.supp"}, command: []string{"bin/gcc-app", "race"}},
		{name: "an expired rule", files: restockRule(-1), script: "TSAN_OPTIONS=suppressions=tsan.supp bin/clang-app race"},
		{name: "a rule built in", command: []string{"bin/ruled", "race"}},
	}
	for i := range rows {
		rows[i].want = codes(triage.CodeUnexplainedExclusion)
	}
	return rows
}

func restockRule(daysLeft int) map[string]string {
	return map[string]string{"tsan.supp": "# owner: @acme/stock\n# reason: The count is only shown.\n# remove-when: The counter is atomic.\n" +
		"# expires: " + time.Now().AddDate(0, 0, 2*daysLeft).Format(time.DateOnly) + "\nrace:^restock$\n"}
}

// wantSteps checks what the job's steps wrote to a file.
func wantSteps(want string) func(*testing.T, outcome) {
	return func(t *testing.T, got outcome) {
		t.Helper()
		if steps, _ := os.ReadFile(filepath.Join(got.repo.Dir, "steps")); string(steps) != want {
			t.Errorf("the steps wrote %q, want %q", steps, want)
		}
	}
}

func tsanSuppressedRows() []row {
	flags := []string{"--suppressions", "tsan.supp"}
	underCTest := func(test string) map[string]string {
		files := restockRule(30)
		files["CTestTestfile.cmake"] = test + "\n"
		return files
	}
	underMake := func(recipe string) map[string]string {
		files := restockRule(30)
		maps.Copy(files, makefile(recipe))
		return files
	}
	const unhooked = "\nset_tests_properties(a PROPERTIES ENVIRONMENT LD_PRELOAD=)"
	otherRule := map[string]string{"tsan.supp": strings.Replace(restockRule(30)["tsan.supp"], "restock", "reorder", 1)}
	crashed := codes(triage.CodeCrashed)
	return []row{
		{name: "a suppressed race under make", files: underMake("cd bin && ./gcc-app race"), flags: flags, command: []string{"make", "-j2"}},
		{name: "a suppressed race hides no exit status under make", files: underMake("bin/clang-app race 3"), flags: flags, command: []string{"make"}, want: crashed},
		{name: "the steps after a suppressed race run, once", flags: flags, command: []string{"make"}, check: wantSteps("1\n2\n3\n"), files: underMake(
			"bin/gcc-app race && echo 1 >>steps\n\tTSAN_OPTIONS=history_size=2 bin/clang-app race 2>/dev/null && echo 2 >>steps\n\t" +
				"TSAN_OPTIONS=log_path=own bin/clang-app race && echo 3 >>steps")},
		{name: "a child that is forked after a suppressed race", files: restockRule(30), flags: flags,
			script: "bin/gcc-app race fork && TSAN_OPTIONS=log_path=own bin/clang-app race fork"},
		{name: "AddressSanitizer starts with its options replaced", files: restockRule(30), flags: flags,
			script: "bin/gcc-app race && ASAN_OPTIONS=detect_leaks=0 bin/asan-tool"},
		{name: "another race still stops the job", files: otherRule, flags: flags, script: "bin/gcc-app race && echo 1 >steps", want: codes(triage.CodeFinding), check: wantSteps("")},
		{name: "and so does a crash", files: restockRule(30), flags: flags, script: "bin/gcc-app segv && echo 1 >steps", want: crashed, allow: codes(triage.CodeNothingRan), check: wantSteps("")},
		{name: "a race with no rule is not run again", command: []string{"ctest"}, want: codes(triage.CodeFinding), check: wantSteps("1\n"),
			files: ctestFile(`add_test(a /bin/sh -c "echo 1 >>steps && bin/gcc-app race")`)},
		{name: "its own status is recorded for a later rule", command: []string{"ctest"}, want: codes(triage.CodeFinding, triage.CodeTestFailed),
			files: ctestFile("add_test(a bin/gcc-app race)", "add_test(b bin/clang-app race)", "add_test(c bin/clang-app race 3)"),
			check: func(t *testing.T, got outcome) {
				if want := []triage.Rerun{{Test: "a", Passed: true}, {Test: "b", Passed: true}, {Test: "c"}}; !slices.Equal(got.record.Reruns, want) {
					t.Errorf("own results %+v, want %+v", got.record.Reruns, want)
				}
			}},
		{name: "out of the hook's reach, a test is run again", files: underCTest(`add_test(a bin/gcc-app race)` + unhooked), flags: flags, command: []string{"ctest"}},
		{name: "and its own failure is found", files: underCTest(`add_test(a bin/gcc-app race 3)` + unhooked), flags: flags, command: []string{"ctest"}, want: codes(triage.CodeTestFailed)},
		{name: "a suppressed race hides no other test's failure", files: underCTest("add_test(a bin/gcc-app race)\nadd_test(b bin/gcc-app clean 3)"), flags: flags,
			command: []string{"ctest", "--output-on-failure"}, want: codes(triage.CodeTestFailed)},
		{name: "nor with the options replaced", files: restockRule(30), flags: flags, script: "TSAN_OPTIONS=history_size=2 bin/gcc-app race 3", want: crashed},
		{name: "nor one that input causes", files: restockRule(30), flags: flags, script: "echo 3 >in; bin/gcc-app race - <in", want: crashed},
		{name: "nor one that piped input may cause", files: restockRule(30), flags: flags, script: "echo 3 | bin/gcc-app race -", want: crashed},
		{name: "nor with reruns off", files: restockRule(30), flags: append([]string{"--no-reruns"}, flags...), script: "LD_PRELOAD= bin/gcc-app race 3", want: crashed},
		{name: "a suppressed race in a program that the job deletes", files: restockRule(30), flags: flags, script: "cp bin/gcc-app copy; ./copy race; s=$?; rm copy; exit $s"},
		{name: "a suppressed race hides no abort", files: restockRule(30), flags: flags, script: "(bin/gcc-app race abort) 2>/dev/null; bin/clang-app", want: crashed},
		{name: "a suppressed race hides no built-in halt", files: restockRule(30), flags: flags, command: []string{"bin/halting", "race"}, want: crashed},
		{name: "a step that fails again is no failed test", script: "bin/gcc-app race 3", want: codes(triage.CodeFinding)},
		{name: "a complete native rule", files: restockRule(30), env: []string{"TSAN_OPTIONS=suppressions=tsan.supp"}, command: []string{"bin/clang-app", "race"},
			check: func(t *testing.T, got outcome) { wantText(t, got.log, "1 race:^restock$") }},
		{name: "a suppressed race", files: restockRule(30), flags: flags, command: []string{"bin/gcc-app", "race"}},
		{name: "a suppressed race hides no exit status", files: restockRule(30), flags: flags, command: []string{"bin/gcc-app", "race", "3"}, want: codes(triage.CodeTestFailed)},
		{name: "a suppressed race under ctest", files: underCTest("add_test(a bin/gcc-app race)"), flags: flags, command: []string{"ctest"}},
		{name: "a suppressed race in a script under ctest", files: underCTest(`add_test(a /bin/sh -c "bin/gcc-app race")`), flags: flags, command: []string{"ctest"}},
		{name: "nor a failure there", files: underCTest(`add_test(a /bin/sh -c "bin/gcc-app race 3")`), flags: flags, command: []string{"ctest"}, want: codes(triage.CodeTestFailed)},
		{name: "a suppressed race hides no ctest failure", files: underCTest("add_test(a bin/gcc-app race 3)"), flags: flags, command: []string{"ctest"}, want: codes(triage.CodeTestFailed)},
	}
}
