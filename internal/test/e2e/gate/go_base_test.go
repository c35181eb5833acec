package gate_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/racedesk/racedesk/triage"
)

func TestGoBaseline(t *testing.T) {
	t.Parallel()
	flags, want := []string{"--base", "base", "--baseline"}, codes(triage.CodeFinding)
	baseline := func(usable bool, findings int) func(*testing.T, outcome) {
		return func(t *testing.T, got outcome) {
			oneRace(t, got)
			if base := got.record.Baseline; base.Comparable != usable || len(base.Fingerprints) != findings {
				t.Errorf("baseline: %+v", base)
			}
			if trees := got.repo.Git(t, "worktree", "list"); strings.Contains(trees, "\n") {
				t.Errorf("a worktree was left behind:\n%s", trees)
			}
		}
	}
	addRace := pairs("store/store_test.go", goTestHead+racyTest)
	runRows(t, []row{
		{name: "new", files: goModule(cleanTest), change: addRace, flags: flags, command: goTest(), want: want, check: baseline(true, 0)},
		{name: "pre-existing", files: goModule(racyTest), change: pairs("README", "shop\n"), flags: flags, command: goTest(), want: want, check: baseline(true, 1)},
		{name: "a base that does not build", files: goModule("broken"), change: addRace, flags: flags, command: goTest(), want: want, check: baseline(false, 0)},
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
