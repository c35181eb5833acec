package clusters_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/racedesk/racedesk/ingest"
	"github.com/racedesk/racedesk/internal/service/clusters"
	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/internal/test/servicetest"
	"github.com/racedesk/racedesk/internal/text/refusal"
	"github.com/racedesk/racedesk/triage"
)

func decideAtRandom(d *servicetest.Desk, random *rand.Rand) {
	ids := servicetest.Read(d, func(tx *store.Tx) ([]triage.ID, error) { return tx.ClusterIDs(d.Project), nil })
	// Those that were merged into others are among these.
	pick := func() triage.ID { return triage.ID(1 + random.IntN(int(ids[len(ids)-1]))) }
	id, by := pick(), []triage.SplitBy{triage.ByLines, triage.ByPath}[random.IntN(2)]
	split := triage.Decision{Action: triage.Split, SplitBy: by}
	if groups := d.Groups(id, by); len(groups) > 0 {
		split.Keys = []string{groups[random.IntN(len(groups))].Key}
	}
	decisions := []triage.Decision{
		split, split, {Action: triage.Merge, Into: pick()}, {Action: triage.Undo}, {Action: triage.Undo},
		{Action: triage.MarkFixed, Commit: servicetest.Hash(random.IntN(5))}, {Action: triage.ProposeFix, Commit: servicetest.Hash(random.IntN(5))},
		{Action: triage.Reopen}, {Action: triage.Assign, Owners: []string{fmt.Sprint("@team", random.IntN(2))}},
	}
	err := d.Track(func(t *clusters.Tracker) error {
		_, err := t.Apply(id, decisions[random.IntN(len(decisions))], "on call")
		return err
	})
	if refused := refusal.From(err) != nil; err != nil && !refused {
		d.T.Fatal(err)
	}
}

func TestAnyMixOfReportsAndDecisionsLeavesTheStoreConsistent(t *testing.T) {
	for seed := range uint64(3) {
		d, random := servicetest.New(t, ingest.New), rand.New(rand.NewPCG(seed, 0))
		for step := range 120 {
			if step > 0 && random.IntN(2) == 0 {
				decideAtRandom(d, random)
			} else {
				origin := triage.Origin{RunID: fmt.Sprint(step), Commit: servicetest.Hash(random.IntN(9)), Branch: "main"}
				if random.IntN(3) == 0 {
					origin.Branch, origin.PR = "topic", 1+random.IntN(2)
				}
				d.Send(origin, servicetest.RandomReport(random)+servicetest.RandomReport(random))
			}
			if step%15 != 0 {
				continue
			}
			if report, err := d.Store.Check(t.Context()); err != nil || !report.Consistent {
				t.Fatalf("seed %d, step %d: %v\n%s", seed, step, err, strings.Join(report.Problems, "\n"))
			}
		}
	}
}
