package ingest

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/racedesk/racedesk/internal/service/clusters"
	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/internal/text/refusal"
	"github.com/racedesk/racedesk/triage"
)

// randomReport is one of a few races, from one of a few tests, lines and callers. A cut one is a worse sample.
func randomReport(random *rand.Rand) string {
	report, _, _ := strings.Cut(raceAt(fmt.Sprint("Push", random.IntN(4)), 41+random.IntN(3)), "Found")
	caller := fmt.Sprintf("+0x44\n  example.com/shop/queue.Drain%d()\n      /build/shop/queue/ring.go:9 +0x1\n", random.IntN(3))
	if report = strings.Replace(report, "+0x44\n", caller, 1); random.IntN(3) == 0 {
		report, _, _ = strings.Cut(report, "Goroutine 7 (finished)")
	}
	return strings.ReplaceAll("=== RUN   TestPush\n"+report, "TestPush", fmt.Sprint("TestPush", random.IntN(3)))
}

func (d *desk) decideAtRandom(random *rand.Rand) {
	ids := read(d, func(tx *store.Tx) ([]triage.ID, error) { return tx.ClusterIDs(d.project), nil })
	// Those that were merged into others are among these.
	pick := func() triage.ID { return triage.ID(1 + random.IntN(int(ids[len(ids)-1]))) }
	id, by := pick(), []triage.SplitBy{triage.ByLines, triage.ByPath}[random.IntN(2)]
	split := triage.Decision{Action: triage.Split, SplitBy: by}
	if groups := d.groups(id, by); len(groups) > 0 {
		split.Keys = []string{groups[random.IntN(len(groups))].Key}
	}
	decisions := []triage.Decision{
		split, split, {Action: triage.Merge, Into: pick()}, {Action: triage.Undo}, {Action: triage.Undo},
		{Action: triage.MarkFixed, Commit: hashOf(random.IntN(5))}, {Action: triage.ProposeFix, Commit: hashOf(random.IntN(5))},
		{Action: triage.Reopen}, {Action: triage.Assign, Owners: []string{fmt.Sprint("@team", random.IntN(2))}},
	}
	err := d.track(func(t *clusters.Tracker) error {
		_, err := t.Apply(id, decisions[random.IntN(len(decisions))], "on call")
		return err
	})
	if refused := refusal.From(err) != nil; err != nil && !refused {
		d.t.Fatal(err)
	}
}

func TestAnyMixOfReportsAndDecisionsLeavesTheStoreConsistent(t *testing.T) {
	for seed := range uint64(3) {
		d, random := newDesk(t), rand.New(rand.NewPCG(seed, 0))
		d.store.SkipSyncs()
		for step := range 120 {
			if step > 0 && random.IntN(2) == 0 {
				d.decideAtRandom(random)
			} else {
				origin := triage.Origin{RunID: fmt.Sprint(step), Commit: hashOf(random.IntN(9)), Branch: "main"}
				if random.IntN(3) == 0 {
					origin.Branch, origin.PR = "topic", 1+random.IntN(2)
				}
				d.send(origin, randomReport(random)+randomReport(random))
			}
			if step%15 != 0 {
				continue
			}
			if report, err := d.store.Check(t.Context()); err != nil || !report.Consistent {
				t.Fatalf("seed %d, step %d: %v\n%s", seed, step, err, strings.Join(report.Problems, "\n"))
			}
		}
	}
}
