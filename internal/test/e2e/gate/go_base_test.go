package gate_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/racedesk/racedesk/internal/test/testenv"
	"github.com/racedesk/racedesk/triage"
)

// totalCode races in the tests below, unless it has its lock.
func totalCode(name, lock string) string {
	return "package store\n\nimport \"sync\"\n\nvar (\n\tmu sync.Mutex\n\ttotal int\n)\n\nfunc " + name + "() {\n" + lock + "\ttotal++\n}\n\nvar Do = " + name + "\n"
}

const (
	totalLock = "\tmu.Lock()\n\tdefer mu.Unlock()\n"
	twiceTest = "func TestTally(*testing.T) {\n\tdone := make(chan bool)\n\tgo func() { Do(); close(done) }()\n\tDo()\n\t<-done\n}\n"
	// behindTest has a race of its own, and then that of twiceTest whatever the lock.
	behindTest = "var own int\n\nfunc TestBehind(t *testing.T) {\n\tdone := make(chan bool)\n\tgo func() { own++; close(done) }()\n\town++\n\t<-done\n\tLoose = true\n\tTestTally(t)\n}\n"
)

func TestGoBaseline(t *testing.T) {
	t.Parallel()
	// With an hour, the counts are whole however slow the machine is.
	flags, want := []string{"--base", "base", "--baseline", "--timeout", "1h"}, codes(triage.CodeFinding)
	marked := func(words ...string) func(*testing.T, outcome) {
		return func(t *testing.T, got outcome) {
			for _, word := range words {
				wantText(t, got.packet, word)
			}
			if trees := got.repo.Git(t, "worktree", "list"); strings.Contains(trees, "\n") {
				t.Errorf("a worktree was left behind:\n%s", trees)
			}
		}
	}
	with := func(code string) map[string]string { return goModule(twiceTest, "store/tally.go", code) }
	unlock := pairs("store/tally.go", totalCode("Add", ""))
	leaves := func(files map[string]string) func(*testing.T, testenv.Repo) {
		return func(t *testing.T, repo testenv.Repo) { testenv.WriteFiles(t, repo.Dir, files) }
	}
	other, fixture := pairs("store/more.go", "package store\n"), pairs("store/fixture.json", "{}")
	needsFixture := goModule(cleanTest, "store/tally.go", totalCode("Add", ""), "store/tally_test.go", "package store\n\nimport (\n\t\"os\"\n\t\"testing\"\n)\n\n"+
		strings.Replace(twiceTest, "\tdone :=", "\tif _, err := os.Stat(\"fixture.json\"); err != nil {\n\t\treturn\n\t}\n\tdone :=", 1))
	runRows(t, []row{
		{name: "generated code", files: goModule(twiceTest), change: other, before: leaves(unlock), flags: flags, command: goTest(), want: want,
			check: marked("**unknown**: on the base commit, the build failed", "git does not track `(store/tally.go)`")},
		{name: "an untracked fixture", files: needsFixture, change: other, before: leaves(fixture), flags: flags, command: goTest(), want: want,
			check: marked("**unknown**", "git does not track `(store/fixture.json)`")},
		{name: "a fixture that the change commits", files: needsFixture, change: fixture, flags: flags, command: goTest(), want: want,
			check: marked("**unknown**", "once that had the tests of the change")},
		{name: "new code", files: goModule(cleanTest), change: pairs("store/tally.go", totalCode("Add", ""), "store/tally_test.go", "package store\n\nimport \"testing\"\n\n"+twiceTest),
			flags: flags[:2], command: goTest(), want: want, check: marked("**new in this change**: the access at `store/tally.go:11` is not in the base")},
		{name: "a lock is dropped", files: with(totalCode("Add", totalLock)), change: unlock, flags: flags, command: goTest(), want: want,
			check: marked("**new in this change**", "in 0 of 20 runs of the base")},
		{name: "renamed and moved", files: with("// Tally.\n\n" + totalCode("Increment", "")), change: unlock, flags: flags, command: goTest(), want: want,
			check: marked("**pre-existing**: it fired in 1 of")},
		{name: "a new test of old code", files: goModule(cleanTest, "store/tally.go", totalCode("Add", "")), flags: flags, command: goTest(), want: want,
			change: pairs("store/more.go", "package store\n", "store/tally_test.go", "package store\n\nimport \"testing\"\n\n"+twiceTest),
			check:  marked("**unknown**", "once that had the tests of the change")},
		{name: "only another race's test shows it on the base", flags: flags, command: goTest(), want: want,
			files:  goModule(twiceTest+behindTest, "store/tally.go", totalCode("Add", "\tif !Loose {\n"+totalLock+"\t}\n")+"var Loose bool\n"),
			change: pairs("store/tally.go", totalCode("Add", "")+"var Loose bool\n"),
			check: func(t *testing.T, got outcome) {
				if found := got.record.Baseline.Fingerprints; len(found) != 2 {
					t.Errorf("the base showed %v, want both races", found)
				}
			}},
		{name: "a base that does not build", files: with(totalCode("Add", "\tbroken\n")), change: unlock, flags: flags, command: goTest(), want: want,
			check: marked("**unknown**: on the base commit, the build failed")},
	})
}

func TestGoCoveragePass(t *testing.T) {
	t.Parallel()
	const spawn = "package store\n\nfunc Spawn() {\n\tdone := make(chan bool)\n\tgo close(done)\n\t<-done\n}\n"
	const callsSpawn = "func TestSpawn(*testing.T) { Spawn() }\n"
	flags, unreached := []string{"--base", "base"}, codes(triage.CodeChangeNotReached)
	reached := pairs("store/spawn.go", spawn, "store/store_test.go", goTestHead+callsSpawn)
	runRows(t, []row{
		{name: "reached", files: goModule(cleanTest), change: reached, flags: flags, script: "GOFLAGS=-vet=off go test -race ./...", check: func(t *testing.T, got outcome) {
			if !slices.Contains(got.record.ChangedPaths, "store/spawn.go") || got.record.Tests.Run != 1 || strings.Contains(got.log, "coverage:") {
				t.Errorf("record: %+v\nlog:\n%s", got.record, got.log)
			}
		}},
		{name: "reached with the user's own profile", files: goModule(cleanTest), change: reached, flags: flags, command: goTest("-coverprofile=c.out")},
		{name: "not reached", files: goModule(cleanTest), change: pairs("store/spawn.go", spawn), flags: flags, command: goTest(), want: unreached},
		{name: "no such base", files: goModule(cleanTest), flags: []string{"--base", "nowhere"}, command: goTest(), want: unreached},
		{
			name: "reached by go run", files: goModule(""), flags: flags, command: []string{"go", "run", "-race", "./gen"},
			change: pairs("store/spawn.go", spawn, "gen/main.go", "package main\n\nimport \"example.com/shop/store\"\n\nfunc main() { store.Spawn() }\n"),
		},
		{
			name: "counters do not hide the race", files: goModule(racyTest), flags: flags, command: goTest(), want: codes(triage.CodeFinding),
			change: pairs("store/store.go", strings.Replace(goStore, "Count++", "Count += 2", 1)), check: oneRace,
		},
	})
}
