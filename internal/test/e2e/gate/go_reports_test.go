package gate_test

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/racedesk/racedesk/internal/test/testenv"
	"github.com/racedesk/racedesk/triage"
)

func oneRace(t *testing.T, got outcome) {
	t.Helper()
	if got.record.RaceCount != 1 || got.record.FirstConflict != "store/store.go:6" || strings.Count(got.log, "WARNING: DATA RACE") != 1 {
		t.Errorf("race_count %d at %q, want 1 at store/store.go:6, in:\n%s", got.record.RaceCount, got.record.FirstConflict, got.log)
	}
}

func TestGoReportsAreSeen(t *testing.T) {
	t.Parallel()
	racy, late := goModule(cleanTest+racyTest), goModule(cleanTest+lateRace)
	const test = "go test -race -vet=off ./..."
	rows := []row{
		{name: "plain", files: racy, command: goTest()},
		{name: "json", files: racy, command: goTest("-json")},
		{name: "trimpath", files: racy, command: goTest("-trimpath")},
		{name: "gotestsum", tools: []string{"gotestsum"}, files: racy, command: []string{"gotestsum", "--", "-race", "./..."}},
		{name: "exitcode=0", files: late, env: []string{"GORACE=exitcode=0"}, command: goTest()},
		{name: "halt_on_error", files: racy, env: []string{"GORACE=halt_on_error=1 exitcode=0"}, command: goTest()},
		{name: "log_path", files: racy, env: []string{"GORACE=log_path=race"}, command: goTest(), check: func(t *testing.T, got outcome) {
			oneRace(t, got)
			if files, _ := filepath.Glob(filepath.Join(got.repo.Dir, "store", "race.*")); len(files) != 1 {
				t.Errorf("the user's log_path has the files %v, want one", files)
			}
		}},
		{name: "log_path in a script", files: late, script: "GORACE='log_path=race exitcode=0' " + test + "; rm store/race.*"},
		{name: "log_path printed afterwards", files: late, script: "GORACE='log_path=race exitcode=0' " + test + "; cat store/race.*"},
		{name: "log_path printed after a failure", files: racy, script: "GORACE=log_path=race " + test + " || cat store/race.*"},
		{name: "log_path printed after exit 66", files: late, script: "GORACE=log_path=race " + test + " || cat store/race.*"},
		{name: "binary output first", files: racy, script: "head -c 5000 /dev/zero; echo; " + test},
		{name: "or true", files: racy, script: test + " || true"},
		{name: "output thrown away", files: racy, script: test + " >/dev/null 2>&1; true"},
		{name: "output shown later", files: racy, script: test + " >test.txt 2>&1; cat test.txt"},
		{name: "only the last lines shown", files: racy, script: test + " | tail -n 2"},
		{
			name: "a retry that passed", script: "FIRST=1 " + test + " >/dev/null || " + test,
			files: goModule(`func TestFlaky(t *testing.T) { if os.Getenv("FIRST") != "" { collide() } }`),
		},
		{name: "go run", files: goModule("", "gen/main.go", racyProgram), command: []string{"go", "run", "-race", "./gen"}},
	}
	for i := range rows {
		rows[i].want = codes(triage.CodeFinding)
		if rows[i].check == nil {
			rows[i].check = oneRace
		}
	}
	runRows(t, rows)
}

func TestGoFailuresAreSeen(t *testing.T) {
	t.Parallel()
	const hidden = "go test -race -vet=off ./... >/dev/null 2>&1 || true"
	broken := goModule(cleanTest, "other/other_test.go", "package other\n\nvar _ = missing\n")
	runRows(t, []row{
		{name: "a failed test", files: goModule(failTest), command: goTest(), want: codes(triage.CodeTestFailed)},
		{name: "a hidden failed test", files: goModule(failTest), script: hidden, want: codes(triage.CodeTestFailed)},
		{name: "a broken build", files: broken, command: goTest(), want: codes(triage.CodeBuildFailed)},
		{name: "a hidden broken build", files: broken, script: hidden, want: codes(triage.CodeBuildFailed)},
		{
			name: "a test binary that is killed", command: goTest(), want: codes(triage.CodeCrashed),
			files: goModule(cleanTest + "func TestKill(*testing.T) { p, _ := os.FindProcess(os.Getpid()); p.Kill(); select {} }"),
			check: func(t *testing.T, got outcome) { wantText(t, got.log, "signal: killed") },
		},
		{name: "a hidden exit", files: goModule(cleanTest + "func TestExit(*testing.T) { os.Exit(3) }"), script: hidden, want: codes(triage.CodeCrashed)},
		{
			name: "go test's own timeout", files: goModule(cleanTest + "func TestHang(*testing.T) { select {} }"),
			command: goTest("-timeout=3s"), want: codes(triage.CodeTimeout), allow: codes(triage.CodeNothingRan),
		},
		{name: "no marker", files: goModule(cleanTest), flags: []string{"--marker", "ALL DONE"}, command: goTest(), want: codes(triage.CodeMarkerMissing)},
		{name: "the marker", files: goModule(cleanTest), flags: []string{"--marker", "ALL DONE"}, script: "go test -race ./... && echo ALL DONE"},
	})
}

func TestGoSilencedDetector(t *testing.T) {
	t.Parallel()
	want := codes(triage.CodeUnexplainedExclusion)
	racy := goModule(racyTest, "bare.supp", "race:store.Bump\n", "full.supp", bumpRule(30), "old.supp", bumpRule(-2))
	native := func(file string) string { return "GORACE=suppressions=../" + file + " go test -race ./..." }
	runRows(t, []row{
		{name: "report_bugs=0", files: racy, env: []string{"GORACE=report_bugs=0"}, command: goTest(), want: want},
		{name: "set in a script", files: racy, script: "GORACE=report_bugs=0 go test -race ./...", want: want},
		{name: "set by -exec", files: racy, command: goTest("-exec=env GORACE=report_bugs=0"), want: want},
		{name: "a bare rule", files: racy, script: native("bare.supp") + " && rm bare.supp", want: want},
		{name: "an expired rule", files: racy, script: native("old.supp"), want: want},
		{name: "a rule with its four parts", files: racy, script: native("full.supp"), check: func(t *testing.T, got outcome) {
			wantText(t, got.packet, "race:store.Bump", "the count is only a statistic")
		}},
		{name: "a bare rule that --suppressions explains", files: racy, flags: []string{"--suppressions", "full.supp"}, script: native("bare.supp")},
	})
}

func TestGoSuppressedRaces(t *testing.T) {
	t.Parallel()
	with := func(tests string) map[string]string { return goModule(tests, "rules.supp", bumpRule(30)) }
	flags := []string{"--suppressions", "rules.supp"}
	const racyBenchmark = "func BenchmarkRacy(*testing.B) { collide() }\n"
	benchmarks := goTest("-bench=.", "-benchtime=1x")
	const alsoWrong = `func TestBoth(t *testing.T) { collide(); t.Error("wrong") }`
	const subtests = `func TestOther(t *testing.T) { t.Run("racy", func(*testing.T) {}) }
		func TestSub(t *testing.T) { t.Run("racy", func(*testing.T) { collide() }); t.Run("wrong", func(t *testing.T) { t.Fail() }) }`
	runRows(t, []row{
		{name: "a test that logs", files: with(cleanTest + racyTest), flags: flags, command: goTest(), check: func(t *testing.T, got outcome) {
			oneRace(t, got)
			if diff := cmp.Diff([]triage.Rerun{{Package: "example.com/shop/store", Test: "TestRacy", Passed: true}}, got.record.Reruns); diff != "" {
				t.Error(diff)
			}
			if got.record.ExitCode != 0 {
				t.Errorf("exit_code is %d, and the step should have passed", got.record.ExitCode)
			}
		}},
		{name: "another failure in the same test", files: with(alsoWrong), flags: flags, command: goTest(), want: codes(triage.CodeTestFailed)},
		{
			name: "a hidden broken build beside it", flags: flags, script: "go test -race -vet=off ./... >/dev/null 2>&1", want: codes(triage.CodeBuildFailed),
			files: goModule(racyTest, "rules.supp", bumpRule(30), "other/other_test.go", "package other\n\nvar _ = missing\n"),
			check: func(t *testing.T, got outcome) { wantText(t, got.Stdout, "could not build example.com/shop/other") },
		},
		{name: "a benchmark", files: with(racyBenchmark), flags: flags, command: benchmarks},
		{name: "a benchmark that also fails", files: with(`func BenchmarkBoth(b *testing.B) { collide(); b.Error("wrong") }`), flags: flags, command: benchmarks, want: codes(triage.CodeTestFailed)},
		{name: "a benchmark that never starts", files: with(racyTest + racyBenchmark), flags: flags, command: benchmarks, want: codes(triage.CodeCrashed)},
		{name: "reruns with no rule", files: with(alsoWrong), command: goTest(), want: codes(triage.CodeFinding, triage.CodeTestFailed)},
		{name: "a rerun keeps to the chosen subtests", files: with(subtests), flags: flags, command: goTest("-run=Test/racy")},
		{name: "halt_on_error", files: with(cleanTest + racyTest + failTest), flags: flags, env: []string{"GORACE=halt_on_error=1"}, command: goTest(), want: codes(triage.CodeCrashed)},
		{name: "failfast", files: with(racyTest + failTest), flags: flags, env: []string{"GOFLAGS=-failfast"}, command: goTest(), want: codes(triage.CodeCrashed)},
		{name: "an expired rule", files: goModule(racyTest, "rules.supp", bumpRule(-2)), flags: flags, command: goTest(), want: codes(triage.CodeFinding)},
		{name: "no reruns", files: with(alsoWrong), flags: []string{"--no-reruns"}, command: goTest(), want: codes(triage.CodeFinding), check: func(t *testing.T, got outcome) {
			if len(got.record.Reruns) > 0 {
				t.Errorf("reruns: %v", got.record.Reruns)
			}
		}},
		{name: "a failure that only follows from the race", flags: flags, command: goTest(),
			files: with(`func TestSteps(t *testing.T) { if !t.Run("one", func(*testing.T) { collide() }) { t.Error("step one") } }`)},
		{name: "a TestMain that fails too", files: with(racyTest + "func TestMain(m *testing.M) { m.Run(); os.Exit(1) }"), flags: flags, command: goTest(), want: codes(triage.CodeTestFailed)},
		{name: "json", files: with(cleanTest + racyTest), flags: flags, command: goTest("-json"), check: oneRace},
		{name: "gotestsum", tools: []string{"gotestsum"}, files: with(cleanTest + racyTest), flags: flags, command: []string{"gotestsum", "--", "-race", "./..."}, check: oneRace},
		{name: "the job goes on", files: with(racyTest), flags: flags, script: "set -e; go test -race ./...; echo next step", check: goesOn(true)},
		{name: "it goes on after a late race", files: with(cleanTest + lateRace), flags: flags, script: "set -e; go test -race ./...; echo next step", check: goesOn(true)},
		{name: "it stops at a test's own failure", files: with(racyTest + failTest), flags: flags, script: "set -e; go test -race ./...; echo next step", want: codes(triage.CodeTestFailed), check: goesOn(false)},
		{name: "it stops at a race with no rule", files: goModule(racyTest), script: "set -e; go test -race ./...; echo next step", want: codes(triage.CodeFinding), check: goesOn(false)},
		{name: "a later step that fails silently", files: with(racyTest), flags: flags, script: "set -e; go test -race ./...; false", want: codes(triage.CodeCrashed)},
		{name: "the entry to paste", files: goModule(racyTest), command: goTest(), want: codes(triage.CodeFinding), check: pasteEntry},
		{
			name: "a rule that the change adds", files: goModule(racyTest), change: pairs("rules.supp", bumpRule(30)),
			flags: append([]string{"--base", "base"}, flags...), command: goTest(), check: func(t *testing.T, got outcome) {
				if diff := cmp.Diff([]string{"race:store.Bump"}, got.record.AddedRules); diff != "" {
					t.Error(diff)
				}
			},
		},
	})
}

func goesOn(want bool) func(*testing.T, outcome) {
	return func(t *testing.T, got outcome) {
		if strings.Contains(got.log, "next step") != want {
			t.Errorf("the next step ran: %t, want %t", !want, want)
		}
	}
}

// pasteEntry fills in the entry that run printed, and expects it to excuse the race.
func pasteEntry(t *testing.T, got outcome) {
	entry := regexp.MustCompile(`(?ms)^ *# owner:.*?^ *race\S*:.*?\n`).FindString(got.Stdout)
	entry = strings.NewReplacer("# owner:", "# owner: @acme/payments", "# reason:", "# reason: a statistic").Replace(entry)
	testenv.WriteFiles(t, got.repo.Dir, pairs("rules.supp", entry))
	args := append([]string{"run", "--suppressions", "rules.supp", "--"}, goTest()...)
	testenv.Command{Dir: got.repo.Dir}.MustRun(t, testenv.Binary(t), args...)
}

func TestGoOutputLooksAsItDoesWithoutRacedesk(t *testing.T) {
	t.Parallel()
	files := goModule(`func TestQuiet(t *testing.T) { t.Log("never shown\nnor this"); os.Stdout.WriteString("no newline") }
		func TestSkipped(t *testing.T) { t.Skip("never shown") }
		func TestNested(t *testing.T) {
			t.Log("before")
			t.Run("fine", func(t *testing.T) { t.Log("never shown") })
			t.Run("a/b", func(t *testing.T) {
				t.Run("deep", func(t *testing.T) { t.Parallel(); t.Error("one\n\ntwo") })
			})
			t.Log("after")
			println("    printed")
		}
		func Example() {
			os.Stdout.WriteString("a\n")
			// Output: b
		}`)
	times := regexp.MustCompile(`\d+\.\d+s`)
	same := func(command []string) row {
		return row{name: strings.Join(command[4:], " "), files: files, command: command, want: codes(triage.CodeTestFailed), check: func(t *testing.T, got outcome) {
			bare := testenv.Command{Dir: got.repo.Dir}.Run(t, "go", command[1:]...)
			if diff := cmp.Diff(times.ReplaceAllString(bare.Stdout, "T"), times.ReplaceAllString(got.log, "T")); diff != "" {
				t.Errorf("-bare +racedesk:\n%s", diff)
			}
		}}
	}
	runRows(t, []row{same(goTest()), same(goTest("-v"))})
}
