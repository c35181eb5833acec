package views

import (
	"slices"
	"strings"
	"testing"

	"github.com/racedesk/racedesk/triage"
)

func pushPlan(extra string) triage.Plan {
	unlock := triage.Place{File: "queue/ring.go", Function: "Push", Statement: "r.mu.Unlock()" + extra, Line: 40}
	return triage.Plan{
		Format: triage.PlanFormat, Fingerprint: "v1-Push", Program: "shop/queue" + extra, Processors: 2, Rate: triage.Hits{Hits: 19, Runs: 20},
		Pauses: []triage.Pause{{At: triage.Point{Place: unlock}, HoldMS: 50}},
		Steps: []triage.PlanStep{
			{Thread: "A" + extra, Text: "is held after `" + unlock.Statement + "` at ring.go:40"},
			{Thread: "B", Text: "reads in `n := *r.count" + extra + "` at ring.go:60" + extra, Access: true},
		},
	}
}

func wantInOrder(t *testing.T, text string, parts ...string) {
	t.Helper()
	rest := text
	for _, part := range parts {
		var found bool
		if _, rest, found = strings.Cut(rest, part); !found {
			t.Fatalf("%q is missing or out of order:\n%s", part, text)
		}
	}
}

func commentOn(verdict triage.Verdict) string {
	return Comment(Report{Verdict: triage.CommitVerdict{Result: verdict.Result}, Runs: []ReportedRun{{Verdict: verdict, URL: "https://races.example/runs/1"}}})
}

func TestARaceIsShownWithItsPlan(t *testing.T) {
	verdict := packetVerdict("")
	verdict.Record.Flags = []string{"--plan", "old.plan.json", "--binary", "bin/a"}
	const rates = "With the plan: 19 of 20 runs. Without it: not measured. The plan sets GOMAXPROCS to 2."
	const rest = "/plan-v1-Push.json --out racedesk-replay --binary bin/a -- go test -run 'A|B'\n"
	for _, text := range []string{renderedPacket(t, verdict), commentOn(verdict)} {
		wantInOrder(t, text, rates, "\n1. A is held after `r.mu.Unlock()` at `ring.go:40`.\n2. B reads in `n := *r.count` at `ring.go:60`.\n",
			"`svc/racedesk-out`", "cd ./svc && GORACE='a=1 b=2' racedesk run --plan racedesk-out"+rest)
		if strings.Count(text, "It has a plan") != 1 {
			t.Errorf("one race of two has a plan:\n%s", text)
		}
	}
	var summary strings.Builder
	if err := Summary(&summary, verdict, "/tmp/evidence"); err != nil {
		t.Fatal(err)
	}
	wantInOrder(t, summary.String(), "proves little: 2 of 3 changed lines with shared state, the first at a.go:2", "plan: ",
		"1. A is held after `r.mu.Unlock()` at ring.go:40.", rates, "To replay it: GORACE='a=1 b=2' racedesk run --plan /tmp/evidence"+rest)

	verdict.Record.Schedules.Plans[0].Format = 0
	if packet := renderedPacket(t, verdict); strings.Contains(packet, "It has a plan") {
		t.Errorf("a plan that run would refuse is offered:\n%s", packet)
	}
}

func TestThePacketSaysWhatAHuntTried(t *testing.T) {
	verdict := packetVerdict("")
	verdict.Record.Schedules.Hunt, verdict.Record.Change, verdict.Record.BaseCommit = []string{"--budget", "2m0s", "--shard", "2/4"}, nil, "abc1234"
	wantInOrder(t, renderedPacket(t, verdict), "racedesk run --plan", "## Plans replayed\n\n- `old.plan.json`", "sensitive to timing\n", "- TestTick",
		"At 1 of 3 lines", "one thread only proves little", "`a.go:2` touches `head`: **no second thread came**", "`a.go:4` touches `tail`: **no thread was held",
		"`a.go:1` touches `count`: a second thread was", "racedesk hunt --base abc1234 --budget 2m0s --shard 2/4 --lcov a.info -- go test")
	if comment := commentOn(verdict); !strings.Contains(comment, "`a.go:2` touches") || strings.Contains(comment, "`a.go:1` touches") {
		t.Errorf("the comment should list just the lines that one thread reached:\n%s", comment)
	}
}

func TestALongPlanLeavesTheCommentWithinItsSize(t *testing.T) {
	verdict := packetVerdict("")
	verdict.Record.Schedules.Plans[0].Steps = slices.Repeat(pushPlan(strings.Repeat(" @evil `", 500)).Steps, 128)
	comment := commentOn(verdict)
	wantInOrder(t, comment, "The plan's file has the rest.", "racedesk run --plan")
	if len(comment) > commentBytes || strings.Contains(packetProse(comment), "evil") {
		t.Errorf("%d bytes:\n%s", len(comment), comment)
	}
}
