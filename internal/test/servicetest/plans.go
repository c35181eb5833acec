package servicetest

import (
	"github.com/racedesk/racedesk/internal/service/clusters"
	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/triage"
)

// Plan is one for the race of RaceAt at a line, which fired in that many of 20 runs.
func Plan(fingerprint string, line, hits int) triage.Plan {
	place := triage.Place{File: "queue/ring.go", Function: "Push", Statement: "<-r.ready", Line: line - 1}
	return triage.Plan{
		Format: triage.PlanFormat, Fingerprint: fingerprint, Program: "example.com/shop/queue", Rate: triage.Hits{Hits: hits, Runs: 20},
		Pauses: []triage.Pause{{At: triage.Point{Place: place}, HoldMS: 50}},
		Steps: []triage.PlanStep{
			{Thread: "A", Text: "is held after `<-r.ready`", File: place.File, Line: place.Line},
			{Thread: "B", Text: "writes in `r.count++`", File: place.File, Line: line, Access: true},
		},
	}
}

// PlanOf returns the plan that a cluster shows, which is the zero Plan if it has none.
func (d *Desk) PlanOf(id triage.ID) triage.Plan {
	cluster := d.Cluster(id)
	return Read(d, func(tx *store.Tx) (plan triage.Plan, err error) {
		tracker := clusters.Open(tx, d.Project, d.Now())
		variants, err := tracker.Variants(cluster)
		d.Must(err)
		stored, err := tracker.Plan(variants)
		if stored != nil {
			plan = stored.Plan
		}
		return plan, err
	})
}

// AddPlan stores a plan for the first fingerprint of a cluster.
func (d *Desk) AddPlan(id triage.ID, line, hits int) {
	d.T.Helper()
	_, _, err := d.Clusters.AddPlan(d.Project, id, Plan(d.Cluster(id).Fingerprints[0], line, hits), "", "on call")
	d.Must(err)
}
