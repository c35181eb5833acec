package clusters_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/racedesk/racedesk/ingest"
	"github.com/racedesk/racedesk/internal/service/clusters"
	"github.com/racedesk/racedesk/internal/test/servicetest"
	"github.com/racedesk/racedesk/internal/test/testenv"
	"github.com/racedesk/racedesk/triage"
)

// excusing uploads a run that reports Push, and brings a committed rule for it.
func excusing(d *servicetest.Desk, origin triage.Origin) {
	d.T.Helper()
	run := d.Send(origin, testenv.Zip(d.T, map[string]string{
		"record.json": testenv.ScriptRecord(map[string]any{
			"commit": origin.Commit, "result": "failed", "exit_code": 66, "race_count": 1, "first_conflict": "queue/ring.go:41",
		}),
		"output.log": testenv.CleanLog + testenv.RaceLog("Push"),
		"suppressions.json": fmt.Sprintf(`{"items": [{"pattern": "race:queue.Push", "owner": "@acme/queue", "reason": "being rewritten",
			"removal_condition": {"kind": "manual", "text": "the rewrite lands"}, "expires_at": %q}]}`, time.Now().AddDate(0, 0, 10).Format(time.RFC3339)),
	}))
	if run.Result != triage.Passed {
		d.T.Fatalf("the rule did not excuse %+v", run)
	}
}

func TestOnlyTheDefaultBranchSuppressesItsClusters(t *testing.T) {
	d := servicetest.New(t, ingest.New)
	d.Run(servicetest.At([]int{2, 1}, "Push"))
	d.Decide(1, triage.Decision{Action: triage.MarkFixed, Commit: servicetest.Hash(3)})
	d.Run(servicetest.At([]int{4, 3, 2}, "Push"))
	excusing(d, triage.Origin{Commit: servicetest.Hash(20), Branch: "topic", PR: 7})
	d.WantState(1, triage.ClusterRegressed, "with a rule in an open pull request")
	excusing(d, triage.Origin{Commit: servicetest.Hash(5), Branch: "main"})
	d.WantState(1, triage.ClusterSuppressed, "with the rule on the default branch")
	d.Run(servicetest.At([]int{30, 4}, "Push").InPull(8, triage.Own))
	d.WantState(1, triage.ClusterSuppressed, "after a branch from before the rule")
}

func TestAPullRequestHidesOnlyItsOwnClustersFromTheInbox(t *testing.T) {
	for name, c := range map[string]struct {
		earlier string
		trust   triage.Trust
		hidden  bool
	}{
		"a release branch":       {"release", triage.Own, false},
		"a run with no branch":   {"", triage.Own, false},
		"its own branch":         {"topic", triage.Own, true},
		"a namesake of a fork's": {"topic", triage.Fork, false},
	} {
		d := servicetest.New(t, ingest.New)
		d.Run(servicetest.Job{Origin: triage.Origin{Commit: servicetest.Hash(1), Branch: c.earlier}, Races: []string{"Push"}})
		d.Run(servicetest.At([]int{2, 1}, "Push").InPull(7, c.trust))
		if got := d.Cluster(1).PullRequestOnly; got != c.hidden {
			t.Errorf("after %s, PullRequestOnly = %t", name, got)
		}
	}
}

func TestSuggestionsGiveTheirReason(t *testing.T) {
	onGlobal := func(writer, reader, variable string) string {
		return fmt.Sprintf(`==================
WARNING: ThreadSanitizer: data race (pid=7)
  Write of size 4 at 0x55d000001000 by thread T1:
    #0 %[1]s /build/shop/count.c:5 (app+0x11)

  Previous read of size 4 at 0x55d000001000 by main thread:
    #0 %[2]s /build/shop/count.c:9 (app+0x22)

  Location is global '%[3]s' of size 4 at 0x55d000001000 (app+0x4000)

SUMMARY: ThreadSanitizer: data race /build/shop/count.c:5 in %[1]s
==================
`, writer, reader, variable)
	}
	d := servicetest.New(t, ingest.New)
	d.Log(onGlobal("add", "show", "hits"))
	d.Log(onGlobal("reset", "export", "hits"))
	d.Log(onGlobal("miss", "tally", "misses"))
	d.Log(strings.Replace(onGlobal("miss", "tally", "others"), "#0 tally /build/shop/count.c:9 (app+0x22)", "[failed to restore the stack]", 1))
	for id, want := range map[triage.ID]string{
		1: "2: Both are on the variable hits.",
		3: "4: That report shows one side only, miss, which fits this complete one.",
		4: "3: This report shows one side only, miss, which fits that complete one.",
	} {
		var got []string
		cluster := d.Cluster(id)
		err := d.Track(func(tracker *clusters.Tracker) error {
			related, err := tracker.Related(cluster)
			for _, other := range related {
				got = append(got, fmt.Sprintf("%s: %s", other.Cluster.ID, other.Reason))
			}
			return err
		})
		if err != nil || strings.Join(got, "\n") != want {
			t.Errorf("cluster %s gets %q, %v, want %q", id, got, err, want)
		}
	}
}
