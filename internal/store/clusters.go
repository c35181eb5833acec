package store

import (
	"errors"
	"slices"

	"github.com/racedesk/racedesk/triage"
)

var (
	clusters          = newQuickTable("clusters", clusterLayout) // cluster
	samples           = newQuickTable("samples", sampleLayout)   // cluster
	fingerprints      = newBucket("fingerprints")                // project, fingerprint -> its original cluster
	mergedInto        = newBucket("merged-into")                 // cluster -> cluster
	clustersByProject = newBucket("clusters-by-project")         // project, cluster
	followers         = newBucket("followers")                   // variant, a cluster that has only followed it
	awaitedFixes      = newBucket("awaited-fixes")               // project, cluster -> commit
	uncertainFixes    = newBucket("doubted-fixes")               // project, cluster
)

func clusterCounter(project triage.Project) key { return idKey(project.ID).text("clusters") }

// Cluster returns one cluster, which may have been merged into another.
func (tx *Tx) Cluster(id triage.ID) (triage.Cluster, error) {
	return clusters.get(tx, idKey(id), "cluster "+id.String())
}

// HasCluster reports whether a cluster has been saved.
func (tx *Tx) HasCluster(id triage.ID) bool { return clusters.in(tx).Get(idKey(id)) != nil }

// MergeRoot returns the cluster that one is now part of, which is itself unless it was merged.
func (tx *Tx) MergeRoot(id triage.ID) triage.ID {
	for {
		next := mergedInto.in(tx).Get(idKey(id))
		if next == nil {
			return id
		}
		id = lastID(next)
	}
}

// OriginalCluster returns the cluster that a fingerprint was first filed under, and 0 for one never seen.
func (tx *Tx) OriginalCluster(project triage.Project, fingerprint string) triage.ID {
	if id := fingerprints.in(tx).Get(idKey(project.ID).text(fingerprint)); id != nil {
		return lastID(id)
	}
	return 0
}

// SetOriginalCluster files a fingerprint under a cluster.
func (tx *Tx) SetOriginalCluster(project triage.Project, fingerprint string, cluster triage.ID) error {
	return fingerprints.in(tx).Put(idKey(project.ID).text(fingerprint), idKey(cluster))
}

// ClusterOf returns the ID of the cluster that holds a fingerprint, and 0 if none does. After a split
// others hold parts of it: see ClustersOf.
func (tx *Tx) ClusterOf(project triage.Project, fingerprint string) triage.ID {
	return tx.MergeRoot(tx.OriginalCluster(project, fingerprint))
}

// NewClusterID reserves the ID of a cluster that is about to be saved.
func (tx *Tx) NewClusterID() (triage.ID, error) { return clusters.nextID(tx) }

// LastRunID returns the ID of the latest run of any project.
func (tx *Tx) LastRunID() triage.ID { return triage.ID(runs.blocks.in(tx).Sequence()) }

// SaveCluster stores a cluster, keeps its indexes and counters, and returns what was stored before: the zero
// Cluster for a new one. One whose ID is 0 is given one.
func (tx *Tx) SaveCluster(project triage.Project, cluster *triage.Cluster) (triage.Cluster, error) {
	before, _, err := clusters.find(tx, idKey(cluster.ID))
	if err == nil && cluster.ID == 0 {
		cluster.ID, err = tx.NewClusterID()
	}
	if err != nil {
		return before, err
	}
	cluster.Project = project.Name
	for i, fingerprint := range cluster.Fingerprints {
		known := i < len(before.Fingerprints) && before.Fingerprints[i] == fingerprint
		if !known && tx.OriginalCluster(project, fingerprint) == 0 {
			err = errors.Join(err, tx.SetOriginalCluster(project, fingerprint, cluster.ID))
		}
	}
	err = errors.Join(err, clusters.put(tx, idKey(cluster.ID), *cluster))
	for _, index := range []func(triage.Project, triage.Cluster, triage.Cluster) error{
		tx.indexCluster, tx.rankCluster, tx.keepTerms, tx.keepSearchText, tx.tallyCluster,
	} {
		err = errors.Join(err, index(project, before, *cluster))
	}
	return before, err
}

// indexEntry is a key that a cluster has in an index.
type indexEntry struct {
	index      bucket
	key, value string
}

func clusterEntries(project triage.Project, cluster triage.Cluster) []indexEntry {
	if cluster.ID == 0 {
		return nil
	}
	if cluster.MergedInto != 0 {
		return []indexEntry{{mergedInto, string(idKey(cluster.ID)), string(idKey(cluster.MergedInto))}}
	}
	own := string(idKey(project.ID).id(cluster.ID))
	entries := []indexEntry{{index: clustersByProject, key: own}}
	if leader := cluster.Workings.Counts.Leader; leader != 0 && cluster.FiledRuns == 0 {
		entries = append(entries, indexEntry{index: followers, key: string(idKey(leader).id(cluster.ID))})
	}
	if commit := cluster.AwaitedCommit(); commit != "" {
		entries = append(entries, indexEntry{awaitedFixes, own, commit})
	}
	if cluster.Fix.Holds() && len(cluster.Fix.Unplaced) > 0 {
		entries = append(entries, indexEntry{index: uncertainFixes, key: own})
	}
	return entries
}

func (tx *Tx) indexCluster(project triage.Project, before, after triage.Cluster) (err error) {
	had, has := clusterEntries(project, before), clusterEntries(project, after)
	count := func(entry indexEntry, delta int) {
		if entry.index == clustersByProject {
			err = errors.Join(err, tx.addCount(clusterCounter(project), delta))
		}
	}
	for _, entry := range had {
		if !slices.Contains(has, entry) {
			err = errors.Join(err, entry.index.in(tx).Delete(key(entry.key)))
			count(entry, -1)
		}
	}
	for _, entry := range has {
		if !slices.Contains(had, entry) {
			err = errors.Join(err, entry.index.in(tx).Put(key(entry.key), []byte(entry.value)))
			count(entry, 1)
		}
	}
	return err
}

// ids returns the IDs that the keys under a prefix end with, least first. It is for sets that stay small.
func (b bucket) ids(tx *Tx, prefix key) []triage.ID {
	var ids []triage.ID
	for k := range b.backwards(tx, prefix, nil) {
		ids = append(ids, lastID(k))
	}
	slices.Reverse(ids)
	return ids
}

// Followers returns the clusters that were never first in a process, and last came after this variant.
func (tx *Tx) Followers(variant triage.ID) []triage.ID { return followers.ids(tx, idKey(variant)) }

// AwaitedFixes maps each cluster whose verified fix is not yet on the default branch to its commit.
func (tx *Tx) AwaitedFixes(project triage.Project) map[triage.ID]string {
	awaited := map[triage.ID]string{}
	for k, commit := range awaitedFixes.backwards(tx, idKey(project.ID), nil) {
		awaited[lastID(k)] = string(commit)
	}
	return awaited
}

// UncertainFixes returns the fixed clusters with a report whose ancestry is unknown.
func (tx *Tx) UncertainFixes(project triage.Project) []triage.ID {
	return uncertainFixes.ids(tx, idKey(project.ID))
}

// ClusterIDs returns all of a project's clusters, but for those merged into others.
func (tx *Tx) ClusterIDs(project triage.Project) []triage.ID {
	return clustersByProject.ids(tx, idKey(project.ID))
}

// ClusterCount counts a project's clusters, but for those merged into others.
func (tx *Tx) ClusterCount(project triage.Project) int { return tx.count(clusterCounter(project)) }

// Clusters lists a project's clusters newest first, but for those merged into others.
func (tx *Tx) Clusters(project triage.Project, page Page) (List[triage.Cluster], error) {
	return listing[triage.Cluster]{
		index: clustersByProject, prefix: idKey(project.ID), total: tx.ClusterCount(project),
		load: func(k, _ []byte) (triage.Cluster, error) { return tx.Cluster(lastID(k)) },
	}.page(tx, page)
}

// Sample returns the conflict that shows a cluster.
func (tx *Tx) Sample(cluster triage.Cluster) (triage.Sample, error) {
	sample, err := samples.get(tx, idKey(cluster.ID), "the sample of cluster "+cluster.ID.String())
	sample.Checkout.Name = triage.Project{Name: cluster.Project}.Repository()
	return sample, err
}

// SaveSample replaces the conflict that shows a cluster. SaveCluster must follow, and makes its search text anew.
func (tx *Tx) SaveSample(cluster triage.ID, sample triage.Sample) error {
	return errors.Join(samples.put(tx, idKey(cluster), sample), searchTexts.in(tx).Delete(idKey(cluster)))
}
