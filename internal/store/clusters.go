package store

import (
	"errors"

	"github.com/racedesk/racedesk/triage"
)

var (
	clusters          = newTable[triage.Cluster]("clusters") // cluster
	samples           = newTable[triage.Sample]("samples")   // cluster
	fingerprints      = newBucket("fingerprints")            // project, fingerprint -> cluster
	clustersByProject = newBucket("clusters-by-project")     // project, cluster
	clustersByLastRun = newBucket("clusters-by-last-run")    // project, run, cluster
)

// ClusterOrder is an order in which clusters can be listed.
type ClusterOrder int

const (
	// NewestFirst never changes, so a walk over its pages misses no cluster while uploads arrive.
	NewestFirst ClusterOrder = iota
	// LastSeenFirst starts with the clusters of the latest run.
	LastSeenFirst
)

func clusterCounter(project triage.Project) key { return idKey(project.ID).text("clusters") }

func lastRunKey(project triage.Project, cluster triage.Cluster) key {
	return idKey(project.ID).id(cluster.LastSeen.Run).id(cluster.ID)
}

// Cluster returns one cluster.
func (tx *Tx) Cluster(id triage.ID) (triage.Cluster, error) {
	return clusters.get(tx, idKey(id), "cluster "+id.String())
}

// ClusterOf returns the ID of the cluster that holds a fingerprint, and 0 if none does.
func (tx *Tx) ClusterOf(project triage.Project, fingerprint string) triage.ID {
	if id := fingerprints.in(tx).Get(idKey(project.ID).text(fingerprint)); id != nil {
		return lastID(id)
	}
	return 0
}

// SaveCluster stores a cluster and keeps its indexes right. A new one, whose ID is 0, is given one.
func (tx *Tx) SaveCluster(project triage.Project, cluster *triage.Cluster) error {
	prepare := tx.unlistCluster
	if cluster.ID == 0 {
		prepare = tx.enrolCluster
	}
	if err := prepare(project, cluster); err != nil {
		return err
	}
	for _, fingerprint := range cluster.Fingerprints {
		if tx.ClusterOf(project, fingerprint) == cluster.ID {
			continue
		}
		if err := fingerprints.in(tx).Put(idKey(project.ID).text(fingerprint), idKey(cluster.ID)); err != nil {
			return err
		}
	}
	return errors.Join(
		clusters.put(tx, idKey(cluster.ID), *cluster),
		clustersByLastRun.mark(tx, lastRunKey(project, *cluster)))
}

func (tx *Tx) enrolCluster(project triage.Project, cluster *triage.Cluster) (err error) {
	if cluster.ID, err = clusters.nextID(tx); err != nil {
		return err
	}
	cluster.Project = project.Name
	return errors.Join(
		clustersByProject.mark(tx, idKey(project.ID).id(cluster.ID)),
		tx.addCount(clusterCounter(project), 1))
}

// unlistCluster takes a cluster, as it is stored, out of the indexes whose keys can change.
func (tx *Tx) unlistCluster(project triage.Project, cluster *triage.Cluster) error {
	stored, err := tx.Cluster(cluster.ID)
	if err != nil {
		return err
	}
	return clustersByLastRun.in(tx).Delete(lastRunKey(project, stored))
}

// ClusterCount counts a project's clusters.
func (tx *Tx) ClusterCount(project triage.Project) int { return tx.count(clusterCounter(project)) }

// Clusters lists a project's clusters.
func (tx *Tx) Clusters(project triage.Project, order ClusterOrder, page Page) (List[triage.Cluster], error) {
	index := clustersByProject
	if order == LastSeenFirst {
		index = clustersByLastRun
	}
	return listing[triage.Cluster]{
		index: index, prefix: idKey(project.ID), total: tx.ClusterCount(project),
		load: func(k, _ []byte) (triage.Cluster, error) { return tx.Cluster(lastID(k)) },
	}.page(tx, page)
}

// Sample returns the conflict that shows a cluster.
func (tx *Tx) Sample(cluster triage.Cluster) (triage.Sample, error) {
	sample, err := samples.get(tx, idKey(cluster.ID), "the sample of cluster "+cluster.ID.String())
	sample.Checkout.Name = triage.Project{Name: cluster.Project}.Repository()
	return sample, err
}

// SaveSample replaces the conflict that shows a cluster.
func (tx *Tx) SaveSample(cluster triage.ID, sample triage.Sample) error {
	return samples.put(tx, idKey(cluster), sample)
}
