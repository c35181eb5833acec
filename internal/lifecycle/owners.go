package lifecycle

import (
	"errors"
	"slices"

	"github.com/racedesk/racedesk/internal/owners"
	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/triage"
)

// SetCodeowners keeps the default branch's CODEOWNERS. If it has changed, every cluster that no person
// has assigned gets its owners anew.
func (t *Tracker) SetCodeowners(file store.Codeowners) error {
	kept, err := t.tx.Codeowners(t.project)
	if err != nil || (kept.Text == file.Text && kept.Commit == file.Commit) {
		return err
	}
	if err := t.tx.SaveCodeowners(t.project, file); err != nil || kept.Text == file.Text {
		return err
	}
	t.codeowners = nil
	for _, id := range t.tx.ClusterIDs(t.project) {
		cluster, err := t.tx.Cluster(id)
		before := cluster.Owners
		if err = errors.Join(err, t.own(&cluster)); err == nil && !slices.Equal(before, cluster.Owners) {
			err = t.tx.SaveCluster(t.project, &cluster)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// own gives a cluster the owners of the files of all its accesses.
func (t *Tracker) own(cluster *triage.Cluster) error {
	if cluster.Assigned {
		return nil
	}
	if t.codeowners == nil {
		file, err := t.tx.Codeowners(t.project)
		if err != nil {
			return err
		}
		t.codeowners = new(owners.Parse([]byte(file.Text)))
	}
	cluster.Owners = nil
	for _, file := range cluster.Files {
		for _, owner := range t.codeowners.Of(file) {
			if !slices.Contains(cluster.Owners, owner) {
				cluster.Owners = append(cluster.Owners, owner)
			}
		}
	}
	return nil
}
