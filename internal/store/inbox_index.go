package store

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/racedesk/racedesk/triage"
)

var (
	inboxOrder     = newBucket("inbox-order")     // project, view, harm, cluster -> the cluster that it follows, or 0
	inboxPlaces    = newBucket("inbox-places")    // cluster -> its key in inboxOrder
	inboxFollowers = newBucket("inbox-followers") // cluster, one that follows it
)

// The tallies of all clusters, from which the inbox offers its filters.
const (
	clustersByView     dimension = "shelf"
	clustersByOwner    dimension = "owner"
	clustersByDetector dimension = "detector"
	clustersByKind     dimension = "kind"
)

// The tallies of the overview, which leave out what only pull requests have shown.
const (
	clustersByState dimension = "state"
	openedByDay     dimension = "opened"
	fixedByDay      dimension = "fixed"
	unfixedByDay    dimension = "unfixed"
	unfixedByOwner  dimension = "unfixed-owner"
	runsByFile      dimension = "file"
)

// inLists is false before a cluster is made and after it is merged into another.
func inLists(cluster triage.Cluster) bool { return cluster.ID != 0 && cluster.MergedInto == 0 }

func viewNumber(view triage.InboxView) byte { return byte(slices.Index(triage.InboxViews, view)) }

func viewPrefix(project triage.Project, view triage.InboxView) key {
	return append(idKey(project.ID), viewNumber(view))
}

// rankCluster stores where it put a cluster, because a later racedesk may work harm out otherwise.
func (tx *Tx) rankCluster(project triage.Project, before, after triage.Cluster) (err error) {
	id := idKey(after.ID)
	if place := inboxPlaces.in(tx).Get(id); place != nil {
		err = inboxOrder.in(tx).Delete(place)
	}
	if before.Follows != 0 {
		err = errors.Join(err, inboxFollowers.in(tx).Delete(idKey(before.Follows).id(after.ID)))
	}
	if !inLists(after) {
		return errors.Join(err, inboxPlaces.in(tx).Delete(id))
	}
	if after.Follows != 0 {
		err = errors.Join(err, inboxFollowers.mark(tx, idKey(after.Follows).id(after.ID)))
	}
	place := viewPrefix(project, after.InboxView()).id(triage.ID(after.Priority())).id(after.ID)
	return errors.Join(err, inboxOrder.in(tx).Put(place, idKey(after.Follows)), inboxPlaces.in(tx).Put(id, place))
}

func (tx *Tx) tallyCluster(project triage.Project, before, after triage.Cluster) (err error) {
	deltas := map[tally]int{}
	addTallies(deltas, before, -1)
	addTallies(deltas, after, 1)
	for t, delta := range deltas {
		err = errors.Join(err, tx.addTally(project, t, delta))
	}
	return err
}

func addTallies(deltas map[tally]int, cluster triage.Cluster, sign int) {
	if !inLists(cluster) {
		return
	}
	add := func(dimension dimension, names ...string) {
		for _, name := range names {
			deltas[tally{dimension, name}] += sign
		}
	}
	add(clustersByView, string(cluster.InboxView()))
	add(clustersByOwner, cluster.Owners...)
	add(clustersByDetector, string(cluster.Detector))
	add(clustersByKind, string(cluster.Kind))
	if cluster.PullRequestOnly {
		return
	}
	add(clustersByState, string(cluster.State))
	add(openedByDay, dayName(cluster.FirstSeen.At))
	if cluster.State == triage.ClusterFixed {
		add(fixedByDay, dayName(cluster.Fix.At))
		return
	}
	add(unfixedByDay, dayName(cluster.FirstSeen.At))
	add(unfixedByOwner, ownersOrNobody(cluster)...)
	if colon := strings.LastIndexByte(cluster.Location, ':'); colon > 0 {
		deltas[tally{runsByFile, cluster.Location[:colon]}] += sign * cluster.Occurrences
	}
}

// Facets are the values by which a project's clusters can be filtered.
type Facets struct {
	Owners, Detectors, Kinds []string
}

// Facets returns the values that some cluster has, each list in order.
func (tx *Tx) Facets(project triage.Project) Facets {
	names := func(dimension dimension) []string {
		return slices.Sorted(maps.Keys(tx.tallies(project, dimension, "")))
	}
	owners := slices.Sorted(maps.Keys(tx.ownerTallies(project, clustersByOwner)))
	return Facets{Owners: owners, Detectors: names(clustersByDetector), Kinds: names(clustersByKind)}
}
