package servicetest

import (
	"fmt"
	"strings"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/racedesk/racedesk/internal/service/clusters"
	"github.com/racedesk/racedesk/internal/service/registry"
	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/suppressions"
	"github.com/racedesk/racedesk/triage"
)

// Track changes clusters in one transaction.
func (d *Desk) Track(do func(*clusters.Tracker) error) error {
	return d.Store.Update(func(tx *store.Tx) error { return do(clusters.Open(tx, d.Project, time.Now())) })
}

// Decide carries out a decision that must be accepted.
func (d *Desk) Decide(id triage.ID, decision triage.Decision) (cluster triage.Cluster) {
	d.T.Helper()
	err := d.Track(func(t *clusters.Tracker) (err error) {
		cluster, err = t.Apply(id, decision, "on call")
		return err
	})
	if err != nil {
		d.T.Fatalf("%s: %v", decision.Action, err)
	}
	return cluster
}

// Cluster returns one cluster.
func (d *Desk) Cluster(id triage.ID) triage.Cluster {
	return Read(d, func(tx *store.Tx) (triage.Cluster, error) { return tx.Cluster(id) })
}

// WantState returns a cluster that must be in that state.
func (d *Desk) WantState(id triage.ID, state triage.ClusterState, when string) triage.Cluster {
	d.T.Helper()
	cluster := d.Cluster(id)
	if cluster.State != state {
		d.T.Fatalf("%s, cluster %s is %s, want %s", when, id, cluster.State, state)
	}
	return cluster
}

// Groups lists the ways in which a cluster can be split.
func (d *Desk) Groups(id triage.ID, by triage.SplitBy) []triage.VariantGroup {
	cluster := d.Cluster(id)
	return Read(d, func(tx *store.Tx) ([]triage.VariantGroup, error) {
		variants, err := clusters.Open(tx, d.Project, time.Now()).Variants(cluster)
		return triage.GroupVariants(variants, by), err
	})
}

// SplitLatest splits off the line pair or call path that was seen last.
func (d *Desk) SplitLatest(id triage.ID, by triage.SplitBy) triage.Cluster {
	d.T.Helper()
	return d.Decide(id, triage.Decision{Action: triage.Split, SplitBy: by, Keys: []string{d.Groups(id, by)[0].Key}})
}

// Log uploads a bare log of the default branch, and returns the clusters that it went to.
func (d *Desk) Log(text string) (ids []triage.ID) {
	d.T.Helper()
	run := d.Send(triage.Origin{Branch: "main", RunID: fmt.Sprint(d.RunCount())}, text)
	for _, occurrence := range Read(d, func(tx *store.Tx) ([]triage.Occurrence, error) { return tx.RunOccurrences(run.ID) }) {
		ids = append(ids, occurrence.Cluster)
	}
	return ids
}

// Suppress approves a rule for one cluster, and has the stored runs follow.
func (d *Desk) Suppress(id triage.ID) {
	d.T.Helper()
	entry := suppressions.Entry{Rule: suppressions.Rule{
		Target: suppressions.ByCluster, Fingerprints: d.Cluster(id).Fingerprints, Owner: "@acme/queue", Reason: "The fix is under way.",
		Removal: suppressions.Condition{Kind: suppressions.FixVerified}, ExpiresAt: time.Now().Add(time.Hour),
	}}
	err := d.Store.Update(func(tx *store.Tx) error {
		if err := tx.SaveRule(d.Project, &entry); err != nil {
			return err
		}
		return tx.QueueReevaluation(id)
	})
	if err != nil {
		d.T.Fatal(err)
	}
	d.ReevaluateAll()
}

// ReevaluateAll has every stored run follow the rules.
func (d *Desk) ReevaluateAll() {
	d.T.Helper()
	if finished, err := d.Verdicts.Reevaluate(d.T.Context(), 1000); !finished {
		d.T.Fatalf("runs are left to judge: %v", err)
	}
}

// WantResult fails the test unless a stored run has that result.
func (d *Desk) WantResult(id triage.ID, want triage.Result, when string) {
	d.T.Helper()
	if run := Read(d, func(tx *store.Tx) (triage.Run, error) { return tx.Run(id) }); run.Result != want {
		d.T.Fatalf("%s, run %s is %s, want %s: %v", when, id, run.Result, want, run.Reasons)
	}
}

// WithRegistry changes the rules in one transaction.
func (d *Desk) WithRegistry(do func(*registry.Registry) error) {
	d.T.Helper()
	err := d.Store.Update(func(tx *store.Tx) error {
		rules, err := registry.Open(tx, d.Project, time.Now())
		if err != nil {
			return err
		}
		return do(rules)
	})
	if err != nil {
		d.T.Fatal(err)
	}
}

// WantConsistent fails the test unless the store passes its check.
func (d *Desk) WantConsistent(when string) {
	d.T.Helper()
	if report, err := d.Store.Check(d.T.Context()); err != nil || !report.Consistent {
		d.T.Fatalf("%s: %v\n%s", when, err, strings.Join(report.Problems, "\n"))
	}
}

// WantClustersOf fails the test unless the model has the same clusters.
func (d *Desk) WantClustersOf(model *Desk, when string) {
	d.T.Helper()
	if diff := cmp.Diff(model.AllClusters(), d.AllClusters(), cmpopts.IgnoreTypes(time.Time{}), cmpopts.EquateEmpty()); diff != "" {
		d.T.Fatalf("%s, the clusters differ from those of one transaction:\n%s", when, diff)
	}
}
