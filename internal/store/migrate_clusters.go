package store

import (
	"errors"
	"slices"

	"github.com/racedesk/racedesk/triage"
)

// migrateClusters is the clusters' step to format 3. It changes nothing that people decided.
func migrateClusters(tx *Tx) error {
	all, err := tx.Projects()
	projects := map[string]triage.Project{}
	for _, project := range all {
		projects[project.Name] = project
	}
	for _, id := range clusters.ids(tx, nil) {
		cluster, failure := tx.Cluster(id)
		if err = errors.Join(err, failure); err != nil {
			return err
		}
		if project := projects[cluster.Project]; inLists(cluster) {
			err = errors.Join(tx.migrateSearch(project, cluster), tx.migrateDoubt(project, cluster))
		} else {
			err = tx.migrateRejoined(cluster)
		}
		err = errors.Join(err, tx.migrateHistory(id))
	}
	return err
}

// migrateSearch gives a cluster the search text and the terms that format 3 adds.
func (tx *Tx) migrateSearch(project triage.Project, cluster triage.Cluster) error {
	held, err := tx.VariantsByCluster(project, cluster.Fingerprints)
	sample, sampleErr := tx.Sample(cluster)
	if err := errors.Join(err, sampleErr); err != nil {
		return err
	}
	sample.Others = triage.OtherSides(held[cluster.ID], sample.Variant)
	return errors.Join(tx.SaveSample(cluster.ID, sample), tx.keepSearchText(project, triage.Cluster{}, cluster), tx.keepTerms(project, triage.Cluster{}, cluster))
}

// migrateDoubt returns a fixed cluster to the open inbox if it has a report that may contain the fix.
func (tx *Tx) migrateDoubt(project triage.Project, cluster triage.Cluster) error {
	if !cluster.Fix.Holds() || len(cluster.Fix.Unplaced) == 0 {
		return nil
	}
	cluster.Workings.Doubted, cluster.Follows = true, 0
	_, err := tx.SaveCluster(project, &cluster)
	return err
}

// migrateRejoined has a whole name a part whose split was undone, and so show the part's history.
func (tx *Tx) migrateRejoined(part triage.Cluster) error {
	whole, err := tx.Cluster(part.MergedInto)
	if err != nil || slices.Contains(whole.Merged, part.ID) {
		return err
	}
	whole.Workings.Rejoined = append(whole.Workings.Rejoined, part.ID)
	return clusters.put(tx, idKey(whole.ID), whole)
}

// migrateHistory makes one event of each merge, split and undo. Format 2 kept a merge under its part alone,
// and the others as two events in a row, the whole's first. The part's keeps the ID that the API has given
// out, under the key of the whole's.
func (tx *Tx) migrateHistory(cluster triage.ID) (err error) {
	for _, id := range events.ids(tx, idKey(cluster)) {
		event, _, failure := events.find(tx, idKey(cluster).id(id))
		if err = errors.Join(err, failure); event.Part != cluster {
			continue
		}
		twin, found, failure := events.find(tx, idKey(event.Whole).id(id-1))
		switch err = errors.Join(err, failure); {
		case event.Action == triage.Merge:
			err = errors.Join(err, tx.fileEvent(event.Whole, event))
		case found && twin.Action == event.Action && twin.Part == cluster:
			err = errors.Join(err, events.in(tx).Delete(idKey(cluster).id(id)), events.put(tx, idKey(cluster).id(twin.ID), event))
		}
	}
	return err
}
