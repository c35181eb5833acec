package store

import (
	"encoding/binary"
	"errors"
	"iter"
	"math/bits"
	"slices"
	"strings"

	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/triage"
)

// inboxTerms answers the filters. A group is 64 clusters with neighbouring IDs.
var inboxTerms = newScatteredDense("inbox-terms") // project, term, group -> a bit for each cluster

const groupSize = 64

func groupOf(cluster triage.ID) (group triage.ID, bit uint64) {
	return cluster / groupSize, 1 << (cluster % groupSize)
}

// clusterSet holds the bits of each group.
type clusterSet []uint64

func (s clusterSet) has(cluster triage.ID) bool {
	group, bit := groupOf(cluster)
	return group < triage.ID(len(s)) && s[group]&bit != 0
}

func (s clusterSet) add(cluster triage.ID) {
	if group, bit := groupOf(cluster); group < triage.ID(len(s)) {
		s[group] |= bit
	}
}

func (s clusterSet) remove(cluster triage.ID) {
	group, bit := groupOf(cluster)
	s[group] &^= bit
}

func (s clusterSet) intersect(other clusterSet) {
	for group := range s {
		s[group] &= other[group]
	}
}

func (s clusterSet) count() (n int) {
	for _, members := range s {
		n += bits.OnesCount64(members)
	}
	return n
}

// all yields the clusters, least first.
func (s clusterSet) all() iter.Seq[triage.ID] {
	return func(yield func(triage.ID) bool) {
		for group, members := range s {
			for ; members != 0; members &= members - 1 {
				if !yield(triage.ID(group*groupSize + bits.TrailingZeros64(members))) {
					return
				}
			}
		}
	}
}

// A term is a tag and a value.
type term string

const pullRequestOnlyTerm term = "p"

func viewTerm(view triage.InboxView) term         { return "v" + term(view) }
func stateTerm(state triage.ClusterState) term    { return "s" + term(state) }
func detectorTerm(detector parsers.Detector) term { return "d" + term(detector) }
func kindTerm(kind parsers.Kind) term             { return "k" + term(kind) }
func ownerTerm(owner string) term                 { return "o" + term(strings.ToLower(owner)) }
func branchTerm(branch string) term               { return "b" + term(branch) }

func termPrefix(project triage.Project, t term) key {
	return idKey(project.ID).text(string(t[:min(len(t), maxNameKey)]))
}

func termsOf(cluster triage.Cluster) []term {
	if !inLists(cluster) {
		return nil
	}
	terms := []term{viewTerm(cluster.InboxView()), stateTerm(cluster.State), detectorTerm(cluster.Detector), kindTerm(cluster.Kind)}
	for _, owner := range ownersOrNobody(cluster) {
		terms = append(terms, ownerTerm(owner))
	}
	for _, branch := range cluster.Branches {
		terms = append(terms, branchTerm(branch))
	}
	if cluster.PullRequestOnly {
		terms = append(terms, pullRequestOnlyTerm)
	}
	slices.Sort(terms)
	return slices.Compact(terms)
}

func ownersOrNobody(cluster triage.Cluster) []string {
	if len(cluster.Owners) == 0 {
		return []string{""}
	}
	return cluster.Owners
}

// termsWanted gives sets of terms. A cluster passes the filter if it has one from each.
func termsWanted(filter triage.Filter) (sets [][]term) {
	if filter.State != "" {
		var states []term
		for _, state := range triage.ClusterStates {
			if state == filter.State || (filter.State == triage.NotFixed && state != triage.ClusterFixed) {
				states = append(states, stateTerm(state))
			}
		}
		sets = append(sets, states)
	}
	for _, t := range []term{detectorTerm(filter.Detector), kindTerm(filter.Kind), branchTerm(filter.Branch)} {
		if len(t) > 1 {
			sets = append(sets, []term{t})
		}
	}
	if filter.Owner == triage.NoOwner {
		sets = append(sets, []term{ownerTerm("")})
	} else if filter.Owner != "" {
		sets = append(sets, []term{ownerTerm(filter.Owner)})
	}
	if filter.Mine {
		var mine []term
		for _, handle := range filter.Handles {
			mine = append(mine, ownerTerm(handle))
		}
		sets = append(sets, mine)
	}
	return sets
}

func (tx *Tx) keepTerms(project triage.Project, before, after triage.Cluster) (err error) {
	had, has := termsOf(before), termsOf(after)
	for _, t := range had {
		if !slices.Contains(has, t) {
			err = errors.Join(err, tx.setTerm(project, t, after.ID, false))
		}
	}
	for _, t := range has {
		if !slices.Contains(had, t) {
			err = errors.Join(err, tx.setTerm(project, t, after.ID, true))
		}
	}
	return err
}

func (tx *Tx) setTerm(project triage.Project, t term, cluster triage.ID, present bool) error {
	group, bit := groupOf(cluster)
	k := termPrefix(project, t).id(group)
	members, _ := binary.Uvarint(inboxTerms.get(tx, k))
	if members &^= bit; present {
		members |= bit
	}
	if members == 0 {
		return inboxTerms.remove(tx, k)
	}
	return inboxTerms.put(tx, k, binary.AppendUvarint(nil, members))
}

// withAny gives the project's clusters that have any of the terms. All sets of one transaction are of one length.
func (tx *Tx) withAny(project triage.Project, terms ...term) clusterSet {
	set := make(clusterSet, clusters.in(tx).Sequence()/groupSize+1)
	for _, t := range terms {
		for k, value := range inboxTerms.forwards(tx, termPrefix(project, t)) {
			members, _ := binary.Uvarint(value)
			set[lastID(k)] |= members
		}
	}
	return set
}
