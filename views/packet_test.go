package views

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/suppressions"
	"github.com/racedesk/racedesk/triage"
)

// packetVerdict fills every part of a packet. Each text that racedesk did not write ends in extra.
func packetVerdict(extra string) triage.Verdict {
	now := time.Date(2026, 12, 1, 9, 0, 0, 0, time.UTC)
	race := func(writer string) triage.Report {
		stack := func(name string, line int) []parsers.Frame {
			return []parsers.Frame{{Function: "shop/queue." + name + extra, File: "/work/shop/queue/ring.go" + extra, Line: line}}
		}
		return triage.Report{Fingerprint: "v1-" + writer, Conflict: parsers.Conflict{
			Detector: parsers.GoRace, Kind: parsers.DataRace, Complete: true, Test: "TestDrain" + extra, Hint: "more" + extra, Message: "m" + extra,
			Accesses: []parsers.Access{
				{Op: parsers.Write, Thread: "8", ThreadName: extra, Stack: stack(writer, 41), Creation: stack("Start", 12)},
				{Op: parsers.Read, Thread: "main", Stack: stack("Drain", 60)},
			},
		}}
	}
	return triage.Conclude(triage.Evidence{
		Now: now, Logs: []triage.Log{{Reports: []triage.Report{race("Reset"), race("Push")}}},
		Rules: []suppressions.Rule{{
			Target: suppressions.ByCluster, Fingerprints: []string{"v1-Reset"}, Owner: "@acme/payments", Reason: "known" + extra,
			Removal: suppressions.ParseCondition("the ring has a lock" + extra), ExpiresAt: now.AddDate(0, 1, 0),
		}},
		Record: &triage.Record{
			Format: 1, Detector: "go-race", TestTarget: "./queue" + extra, Job: extra, Marker: extra, Directory: "svc" + extra,
			Command: []string{"go", "test", "-run", "A|B" + extra}, DetectorOptions: map[string]string{"GORACE": "a=1 b=2"},
			Checkout: triage.Checkout{Root: "/work/shop"}, Warnings: []string{"coverage weakened the detector" + extra},
			Baseline: &triage.Baseline{Commit: "abc1234" + extra, Comparable: true, Fingerprints: []string{"v1-Reset"}, Comparisons: []triage.Comparison{
				{Fingerprint: "v1-Push", Head: triage.Hits{Hits: 20, Runs: 20}, Base: triage.Hits{Runs: 20}},
			}},
			Flags:           []string{"--lcov", "a.info" + extra},
			AddedRules:      []string{"race:Reset" + extra},
			Instrumentation: &triage.Instrumentation{Binaries: []triage.Binary{{Name: "a" + extra, Evidence: "e" + extra}}, UninstrumentedLibraries: []string{"libz.so" + extra}},
			Exclusions:      []triage.Exclusion{{Kind: triage.ExcludedByNorace, Name: "peek" + extra, Concern: "added", Reason: "a probe" + extra, ReasonAdded: true}},
			Change: &triage.ChangeMap{
				Files: []triage.ChangedFile{{Path: "a.go" + extra, Ran: []int{1}, NotRan: []int{9, 3, 7, 8}}},
				Gaps:  []triage.Gap{{Path: "a.go" + extra, Line: 7, Touches: "a lock", Waiver: "Windows only" + extra, WaiverAdded: true}},
			},
			Schedules: &triage.Schedules{
				Runs: 9, Plans: []triage.Plan{pushPlan(extra)}, Replayed: []string{"old.plan.json" + extra}, Sensitive: []string{"TestTick" + extra},
				Shared: []triage.SharedLine{
					{Path: "a.go" + extra, Line: 1, State: "count" + extra, Held: true, Met: true},
					{Path: "a.go" + extra, Line: 2, State: "head" + extra, Held: true}, {Path: "a.go", Line: 4, State: "tail"},
				},
			},
			Models: &triage.Models{Count: 1, Bounds: triage.Bounds{Preemptions: new(2)}, Invisible: []string{"lib.rs:3: std::sync::Mutex" + extra},
				Replays: []triage.Replay{{Test: "model" + extra, Command: "cargo test model" + extra}}},
		},
	})
}

func renderedPacket(t *testing.T, verdict triage.Verdict) string {
	t.Helper()
	var out strings.Builder
	if err := Packet(&out, verdict); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestPacketHoldsEachPartInOrder(t *testing.T) {
	whole := renderedPacket(t, packetVerdict(""))
	rest := whole
	for _, part := range []string{
		"# Failed", "**Scope:** go-race on `./queue`", "**finding:** data race at `queue/ring.go:41`. Fix it", "coverage weakened",
		"The suppression `race:Reset`", "A reason for excluding `peek`", "A waiver for `a.go:7`",
		"2 conflicts (1 suppressed)", "new in this change", "Write by goroutine 8\n    queue.Push at queue/ring.go:41",
		"queue.Drain at queue/ring.go:60", "Goroutine 8 was created at\n    queue.Start", "pre-existing", "**Suppressed**",
		"Owner: `@acme/payments`", "Remove when: the ring has a lock", "Did not run: 3, 7-9", "Waived: Windows only",
		"## Exclusions", "Bounds: preemptions 2", "std::sync::Mutex", "cargo test model", "libz.so",
		"cd ./svc && GORACE='a=1 b=2' racedesk run --lcov a.info -- go test -run 'A|B'",
	} {
		var found bool
		if _, rest, found = strings.Cut(rest, part); !found {
			t.Fatalf("%q is missing or out of order:\n%s", part, whole)
		}
	}
	attested := renderedPacket(t, triage.Decide(triage.Evidence{Record: &triage.Record{}, AllowAttested: true}))
	if !strings.Contains(attested, "Another script wrote the record") {
		t.Errorf("no note on attestation:\n%s", attested)
	}
}

// packetProse drops what CommonMark takes for code: a run of backticks up to the next of its length.
func packetProse(text string) (prose string) {
	ticks := func(s string) int { return len(s) - len(strings.TrimLeft(s, "`")) }
	for open := 0; text != ""; {
		run := ticks(text)
		switch {
		case run == 0 && open == 0:
			prose += text[:1]
		case open == 0:
			open = run
		case run == open:
			open = 0
		}
		text = text[max(run, 1):]
	}
	return prose
}

func TestLogTextStaysText(t *testing.T) {
	verdict := packetVerdict(" 'racedesk @evil'. 'racedesk x'@evil @evil ` [evil](x) <evil> *evil* ```\n```\n# @evil\n::error::evil ##[evil] www.evil.example (`evil`) :evil: \x1b[2J\u202e\\")
	var summary strings.Builder
	if err := Summary(&summary, verdict, "out\n::error::evil"); err != nil {
		t.Fatal(err)
	}
	packet := renderedPacket(t, verdict)
	if prose := packetProse(packet); strings.Contains(prose, "evil") || !strings.Contains(prose, "## To run it again") {
		t.Errorf("outside code:\n%s", prose)
	}
	for line := range strings.Lines(packet + summary.String()) {
		if strings.HasPrefix(strings.TrimSpace(line), "::") || strings.Contains(line, "##[") || strings.ContainsAny(line, "\x1b\u202e") {
			t.Errorf("a terminal or a CI runner would act on %q", line)
		}
	}
}

func TestPacketFoldsLibraryFrames(t *testing.T) {
	library := parsers.Frame{Function: "testing.tRunner", File: "/usr/local/go/src/testing/testing.go", Line: 9}
	own := parsers.Frame{Function: "shop/queue.Push", File: "/work/shop/ring.go", Line: 4}
	got := packetFrames(append(slices.Repeat([]parsers.Frame{library}, 50), own), triage.Checkout{Root: "/work/shop"})
	if len(got) != 4 || got[1] != "    ... 48 library frames" || got[3] != "    queue.Push at ring.go:4" {
		t.Errorf("got %q", got)
	}
}

func TestRerunCommandIsShellQuoted(t *testing.T) {
	args := []string{"A=1", "", "it's", "$HOME `id` \\", "*", "~", "a;b", "-run=^X$"}
	script := `racedesk() { printf '%s\n' "$@"; }; ` + JobCommand(&triage.Record{Command: args})
	output, err := exec.CommandContext(t.Context(), "sh", "-c", script).Output()
	if got := strings.Split(string(output), "\n"); err != nil || !slices.Equal(got[2:len(got)-1], args) {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestRerunCommandFindsTheHomeThatWasRedacted(t *testing.T) {
	record := triage.Record{
		Command:  []string{"/home/user/bin/test", "-I/Users/user/include", "/home/user/shop/a b", "/home/username", "/srv/home/user"},
		Checkout: triage.Checkout{Root: "/home/user/shop"},
	}
	script := `racedesk() { printf '%s|' "$@"; }; HOME='/home/a b' PWD=/work; ` + JobCommand(&record)
	output, err := exec.CommandContext(t.Context(), "sh", "-c", script).Output()
	if want := "run|--|/home/a b/bin/test|-I/home/a b/include|/work/a b|/home/username|/srv/home/user|"; err != nil || string(output) != want {
		t.Errorf("got %q, %v", output, err)
	}
}
