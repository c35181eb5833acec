package clusters

import (
	"errors"
	"slices"
	"time"

	"github.com/racedesk/racedesk/internal/checkout/owners"
	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/triage"
)

// SetCodeowners keeps the default branch's CODEOWNERS. If it has changed, every cluster that no person
// has assigned gets its owners anew, here or in UpdateOwners.
func (t *Tracker) SetCodeowners(file store.BranchFile) error {
	kept, err := t.tx.Codeowners(t.project)
	if err != nil || (kept.Text == file.Text && kept.Commit == file.Commit) {
		return err
	}
	if err := t.tx.SaveCodeowners(t.project, file); err != nil || kept.Text == file.Text {
		return err
	}
	t.codeowners = nil
	if err := t.tx.SaveOwnerUpdate(t.project, 0); err != nil {
		return err
	}
	_, err = t.UpdateOwners(TimeBudget())
	return err
}

const (
	// maxOwners is as many as a person may assign.
	maxOwners = 20
	// minOwnerUpdates is how many clusters are worth a transaction, however slow the machine.
	minOwnerUpdates = 50
)

// UpdateOwners goes on with giving clusters the owners of a new CODEOWNERS, and stores how far the budget took it.
func (t *Tracker) UpdateOwners(spent Budget) (finished bool, err error) {
	after, waiting := t.tx.OwnerUpdate(t.project)
	if !waiting {
		return true, nil
	}
	for i, id := range slices.DeleteFunc(t.tx.ClusterIDs(t.project), func(id triage.ID) bool { return id <= after }) {
		if t.matching >= stepTime || (i >= minOwnerUpdates && spent()) {
			return false, t.tx.SaveOwnerUpdate(t.project, after)
		}
		cluster, err := t.tx.Cluster(id)
		before := cluster.Owners
		if err = errors.Join(err, t.own(&cluster)); err == nil && !slices.Equal(before, cluster.Owners) {
			err = t.put(&cluster)
		}
		if after = id; err != nil {
			return false, err
		}
	}
	return true, t.tx.EndOwnerUpdate(t.project)
}

// own gives a cluster the owners that people named, or else those of the files of all its accesses; a merged one
// has those of each member. Matching costs rules times files, so a transaction that has done enough of it
// leaves the rest to UpdateOwners.
func (t *Tracker) own(cluster *triage.Cluster) error {
	assigned, files := cluster.Ownership()
	if cluster.Assigned && len(files) == 0 {
		cluster.Owners = assigned
		return nil
	}
	if t.matching >= stepTime {
		return t.tx.SaveOwnerUpdate(t.project, 0)
	}
	if t.codeowners == nil {
		file, err := t.tx.Codeowners(t.project)
		if err != nil {
			return err
		}
		t.codeowners = new(owners.Parse([]byte(file.Text)))
	}
	start := time.Now()
	cluster.Owners = assigned
	for _, file := range files {
		for _, owner := range t.codeowners.Of(file) {
			if len(cluster.Owners) < maxOwners {
				cluster.Owners = triage.WithOwner(cluster.Owners, owner)
			}
		}
	}
	t.matching += time.Since(start)
	return nil
}
