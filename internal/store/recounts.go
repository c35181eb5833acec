package store

import (
	"errors"

	"github.com/racedesk/racedesk/triage"
)

// A merge, a split, a reindex or a new CODEOWNERS may touch more than one transaction should. These hold what is left of such work.
var (
	moves         = newTable[Move]("moves")              // project, cluster
	recounts      = newTable[triage.Cluster]("recounts") // project, cluster
	ownerUpdates  = newBucket("reownings")               // project -> the last cluster that has the owners of its CODEOWNERS
	reindexes     = newTable[ReindexState]("reindexes")  // project
	reindexedRuns = newDense("reindexed-runs")           // project, a run whose verdict inputs still name old fingerprints
	awaitedNames  = newBucket("awaited-names")           // project, a site that a reindex had no name for
	nameArrivals  = newBucket("name-arrivals")           // project -> the last run that named such a site
)

// Move is a cluster that lists runs whose occurrences may now belong to others.
type Move struct {
	Cluster triage.ID `json:"cluster"`
	// After is the last run that was dealt with.
	After triage.ID `json:"after,omitempty"`
	// Weigh says that the runs were never held against the fix of the cluster that they go to.
	Weigh bool `json:"weigh,omitempty"`
}

// SaveMove replaces a cluster's move.
func (tx *Tx) SaveMove(project triage.Project, move Move) error {
	return moves.put(tx, idKey(project.ID).id(move.Cluster), move)
}

// NextMove returns one of a project's moves, if it has any.
func (tx *Tx) NextMove(project triage.Project) (Move, bool, error) {
	return moves.first(tx, idKey(project.ID))
}

// EndMove removes a cluster's move.
func (tx *Tx) EndMove(project triage.Project, cluster triage.ID) error {
	return moves.in(tx).Delete(idKey(project.ID).id(cluster))
}

// SaveRecount notes that a cluster's counts are behind. counted is what its runs up to counted.LastSeen add up to.
func (tx *Tx) SaveRecount(project triage.Project, counted triage.Cluster) error {
	return recounts.put(tx, idKey(project.ID).id(counted.ID), counted)
}

// NextRecount returns the recount of a project's oldest cluster that has one.
func (tx *Tx) NextRecount(project triage.Project) (triage.Cluster, bool, error) {
	return recounts.first(tx, idKey(project.ID))
}

// EndRecount removes a cluster's recount.
func (tx *Tx) EndRecount(project triage.Project, cluster triage.ID) error {
	return recounts.in(tx).Delete(idKey(project.ID).id(cluster))
}

// RecountingClusters returns the clusters that have a recount, each with its project. One with a move has a recount too.
func (tx *Tx) RecountingClusters() map[triage.ID]triage.ID {
	projects := map[triage.ID]triage.ID{}
	for k := range recounts.backwards(tx, nil, nil) {
		projects[lastID(k)] = firstID(k)
	}
	return projects
}

// OwnerUpdate reports whether the clusters after one still wait for their owners.
func (tx *Tx) OwnerUpdate(project triage.Project) (after triage.ID, waiting bool) {
	if value := ownerUpdates.in(tx).Get(idKey(project.ID)); value != nil {
		return lastID(value), true
	}
	return 0, false
}

// SaveOwnerUpdate notes that they do.
func (tx *Tx) SaveOwnerUpdate(project triage.Project, after triage.ID) error {
	return ownerUpdates.in(tx).Put(idKey(project.ID), idKey(after))
}

// EndOwnerUpdate notes that none does.
func (tx *Tx) EndOwnerUpdate(project triage.Project) error {
	return ownerUpdates.in(tx).Delete(idKey(project.ID))
}

// ReindexState is what a reindex must remember from one transaction to the next.
type ReindexState struct {
	Renames triage.Renames `json:"renames"`
	// Heirs maps an old fingerprint to the new one that took its cluster over.
	Heirs map[string]string `json:"heirs"`
	// Lineage holds each cluster that a report left, with the one that it went to.
	Lineage [][2]triage.ID `json:"lineage,omitempty"`
	// Taken lists each old fingerprint whose heir had another cluster already.
	Taken []string `json:"taken,omitempty"`
}

// IsReindexing reports whether a reindex of a project has begun to write, and has not ended.
func (tx *Tx) IsReindexing(project triage.Project) bool {
	return reindexes.in(tx).Get(idKey(project.ID)) != nil
}

// ReindexState returns an empty state if no reindex is under way.
func (tx *Tx) ReindexState(project triage.Project) (ReindexState, error) {
	state, found, err := reindexes.find(tx, idKey(project.ID))
	if !found {
		state = ReindexState{Renames: triage.Renames{}, Heirs: map[string]string{}}
	}
	return state, err
}

// SaveReindexState replaces the state of a project's reindex.
func (tx *Tx) SaveReindexState(project triage.Project, state ReindexState) error {
	return reindexes.put(tx, idKey(project.ID), state)
}

// EndReindex removes that state.
func (tx *Tx) EndReindex(project triage.Project) error {
	return reindexes.in(tx).Delete(idKey(project.ID))
}

// MarkReindexed notes a run for TakeReindexed.
func (tx *Tx) MarkReindexed(project triage.Project, run triage.ID) error {
	return reindexedRuns.mark(tx, idKey(project.ID).id(run))
}

// TakeReindexed gives each marked run once, and then 0.
func (tx *Tx) TakeReindexed(project triage.Project) (triage.ID, error) {
	next := reindexedRuns.idsAfter(tx, idKey(project.ID), 0, 1)
	if len(next) == 0 {
		return 0, nil
	}
	return next[0], reindexedRuns.remove(tx, idKey(project.ID).id(next[0]))
}

// AwaitName notes a site, as triage.SourceNames knows it, whose runs must be filed again once it has a name.
func (tx *Tx) AwaitName(project triage.Project, site string) error {
	return awaitedNames.mark(tx, idKey(project.ID).text(site))
}

// AwaitsName reports whether a site is noted so.
func (tx *Tx) AwaitsName(project triage.Project, site string) bool {
	return awaitedNames.in(tx).Get(idKey(project.ID).text(site)) != nil
}

// SaveNameArrival ends the wait for a site, which a run has named.
func (tx *Tx) SaveNameArrival(project triage.Project, site string, run triage.ID) error {
	return errors.Join(awaitedNames.in(tx).Delete(idKey(project.ID).text(site)), nameArrivals.in(tx).Put(idKey(project.ID), idKey(run)))
}

// NameArrival returns the last such run that no reindex has read, or 0.
func (tx *Tx) NameArrival(project triage.Project) triage.ID {
	if value := nameArrivals.in(tx).Get(idKey(project.ID)); value != nil {
		return lastID(value)
	}
	return 0
}

// EndNameArrival notes that a reindex has read a run. One that has arrived since stays.
func (tx *Tx) EndNameArrival(project triage.Project, run triage.ID) error {
	if tx.NameArrival(project) != run {
		return nil
	}
	return nameArrivals.in(tx).Delete(idKey(project.ID))
}

// checkRecounts comes before the checks of counts, which leave out the clusters that it finds.
func (c *checker) checkRecounts() {
	c.recounting = map[triage.ID]bool{}
	eachValueOfProject(c, recounts, func(_ triage.Project, k key, counted triage.Cluster) error {
		c.recounting[lastID(k)] = true
		return c.issued(clusters.bucket, counted.ID, k)
	})
	eachValueOfProject(c, moves, func(_ triage.Project, k key, move Move) error {
		if !c.recounting[move.Cluster] {
			return errors.New("its cluster has no recount")
		}
		return c.issued(clusters.bucket, move.Cluster, k)
	})
	eachValueOfProject(c, reindexes, nil)
	c.eachOfProject(awaitedNames, nil)
	c.eachOfProject(nameArrivals, nil)
	c.eachOfProject(ownerUpdates, func(_ triage.Project, _ key, after []byte) error { return c.has(clusters.bucket, lastID(after)) })
	c.eachEntry(reindexedRuns, func(k key, _ []byte) error {
		return errors.Join(c.has(reindexes.bucket, firstID(k)), c.hasRuns(lastID(k)))
	})
}

// countedUnder takes the clusters that wait for a recount as one, since occurrences are on their way among them.
func (c *checker) countedUnder(cluster triage.ID) triage.ID {
	if c.recounting[cluster] {
		return 0
	}
	return cluster
}
