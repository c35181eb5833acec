package registry

import (
	"errors"
	"math"
	"slices"

	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/suppressions"
)

// namedInLists is how many of a rule's clusters a list or the agenda names.
const namedInLists = 3

// Item assesses one rule, and names all its clusters.
func (r *Registry) Item(entry suppressions.Entry) (suppressions.Item, error) {
	inUse, err := r.tx.AllRules(r.project, false)
	if err != nil {
		return suppressions.Item{}, err
	}
	return r.assess(entry, r.approvals(inUse), math.MaxInt)
}

// List gives a page of the rules, newest first.
func (r *Registry) List(withRemoved bool, page store.Page) (store.List[suppressions.Item], error) {
	entries, err := r.tx.Rules(r.project, withRemoved, page)
	inUse, failure := r.tx.AllRules(r.project, false)
	if err := errors.Join(err, failure); err != nil {
		return store.List[suppressions.Item]{}, err
	}
	items, err := r.assessAll(entries.Items, r.approvals(inUse), namedInLists)
	return store.List[suppressions.Item]{Items: items, Total: entries.Total, Next: entries.Next}, err
}

// Find is List for the rules that pass a filter. A rule's state follows the clock, so no index can hold it.
func (r *Registry) Find(filter suppressions.Filter, page store.Page) (list store.List[suppressions.Item], err error) {
	if !filter.Narrows() {
		return r.List(filter.WithRemoved, page)
	}
	entries, err := r.tx.AllRules(r.project, true)
	if err != nil {
		return list, err
	}
	items, err := r.assessAll(entries, r.approvals(entries), math.MaxInt)
	if err != nil {
		return list, err
	}
	picked := map[string]suppressions.Item{}
	for _, item := range items {
		if filter.Picks(item) {
			picked[item.ID] = item
		}
	}
	return store.RulesAmong(r.tx, r.project, picked, page)
}

// Covering gives the rules in use that are for a cluster, or that match it without being approved for it.
func (r *Registry) Covering(cluster suppressions.Cluster) ([]suppressions.Item, error) {
	inUse, err := r.tx.AllRules(r.project, false)
	if err != nil {
		return nil, err
	}
	approvals := r.approvals(inUse)
	return r.assessAll(slices.DeleteFunc(inUse, func(entry suppressions.Entry) bool {
		return !slices.Contains(entry.Fingerprints, cluster.Fingerprint) && len(suppressions.Clusters{cluster}.HiddenBy(entry.Rule)) == 0
	}), approvals, namedInLists)
}

// approvals maps a fingerprint to the rules that are approved for it, and complete and unexpired.
type approvals map[string][]*suppressions.Rule

func (r *Registry) approvals(entries []suppressions.Entry) approvals {
	approved := approvals{}
	for _, entry := range entries {
		if entry.RemovedAt.IsZero() && len(entry.Missing()) == 0 && entry.ExpiresAt.After(r.Terms.Now) {
			for _, fingerprint := range entry.Fingerprints {
				approved[fingerprint] = append(approved[fingerprint], &entry.Rule)
			}
		}
	}
	return approved
}

// overlaps gives the other rules in force that hide one of the fingerprints in a job of this rule's.
func (a approvals) overlaps(rule suppressions.Rule, fingerprints []string, terms suppressions.Terms) (others []suppressions.Rule) {
	seen := map[string]bool{rule.ID: true}
	for _, fingerprint := range fingerprints {
		for _, other := range a[fingerprint] {
			if seen[other.ID] || rule.Job != "" && other.Job != "" && rule.Job != other.Job || !rule.SharesVariable(*other, fingerprint) {
				continue
			}
			seen[other.ID] = true
			if state, _ := other.Standing(terms); state == suppressions.Active {
				others = append(others, *other)
			}
		}
	}
	return others
}

func (r *Registry) assessAll(entries []suppressions.Entry, approved approvals, named int) ([]suppressions.Item, error) {
	items := make([]suppressions.Item, len(entries))
	for i, entry := range entries {
		var err error
		if items[i], err = r.assess(entry, approved, named); err != nil {
			return nil, err
		}
	}
	return items, nil
}

func (r *Registry) assess(entry suppressions.Entry, approved approvals, named int) (suppressions.Item, error) {
	usage, err := r.tx.RuleUsage(r.project, entry.ID)
	if err != nil {
		return suppressions.Item{}, err
	}
	hidden := entry.Fingerprints
	if len(hidden) == 0 {
		// Until it is approved, a rule hides whatever it matches.
		hidden, usage.Drift = usage.Drift, nil
	}
	dropApproved(&usage.Usage, entry.Rule)
	for _, fingerprint := range slices.Clone(usage.Drift) {
		// No rule drifts to what another excuses in every job.
		for _, other := range approved[fingerprint] {
			if other.Job == "" {
				dropApproved(&usage.Usage, other.WithFingerprints([]string{fingerprint}, nil))
			}
		}
	}
	item := suppressions.Assess(entry, usage.Usage, r.tx.Facts(r.project, entry.Rule), r.Terms)
	if item.HiddenCount = len(hidden); len(hidden) == 1 && usage.Narrowest != entry.Pattern && entry.Target == suppressions.ByPattern {
		item.Narrowest = usage.Narrowest
	}
	if item.State != suppressions.Removed {
		item.Overlaps = approved.overlaps(entry.Rule, hidden, r.Terms)
	}
	if item.State == suppressions.Active && !hitInItsJob(item) {
		if item.Problem, err = r.unknownJob(entry.Job); err != nil {
			return item, err
		}
	}
	if item.Hides, err = r.name(hidden, named); err != nil {
		return item, err
	}
	item.Drifts, err = r.name(usage.Drift, named)
	return item, err
}

func (r *Registry) name(fingerprints []string, most int) ([]suppressions.ClusterRef, error) {
	refs := []suppressions.ClusterRef{}
	for _, fingerprint := range fingerprints[:min(most, len(fingerprints))] {
		ref := suppressions.ClusterRef{Title: fingerprint, Fingerprint: fingerprint}
		if id := r.tx.ClusterOf(r.project, fingerprint); id != 0 {
			cluster, err := r.tx.Cluster(id)
			if err != nil {
				return nil, err
			}
			ref.ID, ref.Title = id.String(), cluster.Title
		}
		refs = append(refs, ref)
	}
	return refs, nil
}
