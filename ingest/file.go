package ingest

import (
	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/triage"
)

// filingSteps run in order in the upload's one transaction. Whatever must be stored with a run, or
// not at all, belongs here.
var filingSteps = []func(*intake, *store.Tx) error{
	(*intake).ensureProject,
	// A retry may have overtaken the upload since it was first looked for.
	(*intake).findRepeat,
	(*intake).addRun,
	(*intake).joinClusters,
	(*intake).keepPolicy,
	(*intake).followRules,
	(*intake).countHits,
}

// keepLogs comes before the transaction, so a stored run never lacks a log. A crash between the two
// leaves a file that nothing refers to, which the retry takes over.
func (in *intake) keepLogs() error {
	for _, writer := range in.writers {
		if err := writer.Keep(); err != nil {
			return err
		}
	}
	return nil
}

func (in *intake) file() error {
	return in.store.Update(func(tx *store.Tx) error {
		for _, step := range filingSteps {
			if err := step(in, tx); err != nil {
				return err
			}
		}
		return nil
	})
}

func (in *intake) ensureProject(tx *store.Tx) (err error) {
	in.project, err = tx.EnsureProject(in.project.Name, in.run.ReceivedAt)
	return err
}

func (in *intake) addRun(tx *store.Tx) error {
	if err := tx.AddRun(in.project, &in.run, in.digest); err != nil {
		return err
	}
	if in.record != nil {
		if err := tx.SaveRecord(in.run.ID, *in.record); err != nil {
			return err
		}
	}
	return tx.SaveGrounds(in.run.ID, in.grounds)
}

func (in *intake) joinClusters(tx *store.Tx) error {
	var occurrences []triage.Occurrence
	// A cluster can hold several of the run's fingerprints, and counts the run once.
	firstIn := map[triage.ID]bool{}
	for _, finding := range in.verdict.Findings {
		if finding.Fingerprint == "" || finding.EarlierRun != "" {
			continue
		}
		cluster, err := in.clusterFor(tx, finding)
		if err != nil {
			return err
		}
		firstIn[cluster] = firstIn[cluster] || finding.First
		occurrences = append(occurrences, triage.Occurrence{
			Cluster: cluster, Fingerprint: finding.Fingerprint, Count: finding.Count, First: finding.First,
			Baseline: finding.Baseline, Log: finding.Log, Lines: finding.Conflict.Lines,
		})
	}
	for id, first := range firstIn {
		cluster, err := tx.Cluster(id)
		if err != nil {
			return err
		}
		cluster.Observe(in.run, first)
		if err := tx.SaveCluster(in.project, &cluster); err != nil {
			return err
		}
	}
	return tx.AddOccurrences(in.run.ID, occurrences)
}

// clusterFor finds or makes a finding's cluster. Its sample is its first complete conflict.
func (in *intake) clusterFor(tx *store.Tx, finding triage.Finding) (triage.ID, error) {
	conflict := finding.Conflict
	cluster := triage.Cluster{ID: tx.ClusterOf(in.project, finding.Fingerprint)}
	if cluster.ID == 0 {
		cluster = triage.Cluster{
			Title: triage.Title(conflict), State: triage.ClusterNew, Detector: conflict.Detector, Kind: conflict.Kind,
			Fingerprints: []string{finding.Fingerprint}, Location: finding.Place,
		}
		if err := tx.SaveCluster(in.project, &cluster); err != nil {
			return 0, err
		}
	} else if sample, err := tx.Sample(cluster); err != nil || sample.Conflict.Complete || !conflict.Complete {
		return cluster.ID, err
	}
	return cluster.ID, tx.SaveSample(cluster.ID, triage.Sample{
		Conflict: conflict, Checkout: in.verdict.Checkout, Run: in.run.ID, Log: finding.Log,
	})
}

// keepPolicy lets no rerun of an old commit bring an old policy back. A run with no policy leaves the
// kept one alone, since a job that merely failed to send it must not switch it off.
func (in *intake) keepPolicy(tx *store.Tx) error {
	if in.policy == nil || !in.run.OnDefaultBranch(in.project) {
		return nil
	}
	kept, err := tx.Policy(in.project)
	if err != nil {
		return err
	}
	keptArrival, err := arrivalOf(tx, in.project, triage.Run{ID: kept.Run, Origin: triage.Origin{Commit: kept.Commit}})
	if err != nil {
		return err
	}
	if arrival, err := arrivalOf(tx, in.project, in.run); err != nil || arrival < keptArrival {
		return err
	}
	return tx.SavePolicy(in.project, store.Policy{Text: in.policyText, Run: in.run.ID, Commit: in.run.Commit})
}
