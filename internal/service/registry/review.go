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
	return r.assess(entry, r.approved(inUse), math.MaxInt)
}

// List gives a page of the rules, newest first.
func (r *Registry) List(withRemoved bool, page store.Page) (store.List[suppressions.Item], error) {
	entries, err := r.tx.Rules(r.project, withRemoved, page)
	inUse, failure := r.tx.AllRules(r.project, false)
	if err := errors.Join(err, failure); err != nil {
		return store.List[suppressions.Item]{}, err
	}
	items, err := r.assessAll(entries.Items, r.approved(inUse))
	return store.List[suppressions.Item]{Items: items, Total: entries.Total, Next: entries.Next}, err
}

// Covering gives the rules in use that are for a cluster, or that match it without being approved for it.
func (r *Registry) Covering(cluster suppressions.Cluster) ([]suppressions.Item, error) {
	inUse, err := r.tx.AllRules(r.project, false)
	if err != nil {
		return nil, err
	}
	approved := r.approved(inUse)
	return r.assessAll(slices.DeleteFunc(inUse, func(entry suppressions.Entry) bool {
		return !slices.Contains(entry.Fingerprints, cluster.Fingerprint) && len(suppressions.Clusters{cluster}.HiddenBy(entry.Rule)) == 0
	}), approved)
}

// Agenda gives the open meeting.
func (r *Registry) Agenda() (suppressions.Agenda, error) {
	entries, err := r.tx.AllRules(r.project, true)
	last, failure := r.tx.LastMeeting(r.project)
	if err := errors.Join(err, failure); err != nil {
		return suppressions.Agenda{}, err
	}
	items, err := r.assessAll(entries, r.approved(entries))
	return suppressions.NewAgenda(r.project.Name, items, last, r.Terms.Now), err
}

// CloseMeeting closes the open meeting, which must have that number, and stores its minutes.
func (r *Registry) CloseMeeting(number int, by, notes string) (suppressions.Meeting, error) {
	if err := r.checkOpen(number); err != nil {
		return suppressions.Meeting{}, err
	}
	agenda, err := r.Agenda()
	if err != nil {
		return suppressions.Meeting{}, err
	}
	meeting := agenda.Close(by, notes, r.Terms.Now)
	return meeting, r.tx.SaveMeeting(r.project, meeting)
}

// approved gives the fingerprints that have a rule for every job. To those, no other rule drifts.
func (r *Registry) approved(entries []suppressions.Entry) map[string]bool {
	approved := map[string]bool{}
	for _, entry := range entries {
		if entry.RemovedAt.IsZero() && entry.Job == "" && len(entry.Missing()) == 0 && entry.ExpiresAt.After(r.Terms.Now) {
			for _, fingerprint := range entry.Fingerprints {
				approved[fingerprint] = true
			}
		}
	}
	return approved
}

func (r *Registry) assessAll(entries []suppressions.Entry, approved map[string]bool) ([]suppressions.Item, error) {
	items := make([]suppressions.Item, len(entries))
	for i, entry := range entries {
		var err error
		if items[i], err = r.assess(entry, approved, namedInLists); err != nil {
			return nil, err
		}
	}
	return items, nil
}

func (r *Registry) assess(entry suppressions.Entry, approved map[string]bool, named int) (suppressions.Item, error) {
	usage, err := r.tx.RuleUsage(r.project, entry.ID)
	if err != nil {
		return suppressions.Item{}, err
	}
	hidden := entry.Fingerprints
	if len(hidden) == 0 {
		// Until it is approved, a rule hides whatever it matches.
		hidden, usage.Drift = usage.Drift, nil
	}
	usage.Drift = slices.DeleteFunc(usage.Drift, func(fingerprint string) bool {
		return approved[fingerprint] || slices.Contains(hidden, fingerprint)
	})
	item := suppressions.Assess(entry, usage.Usage, r.tx.Facts(r.project, entry.Rule), r.Terms)
	if item.HiddenCount = len(hidden); len(hidden) == 1 && usage.Narrowest != entry.Pattern && entry.Target == suppressions.ByPattern {
		item.Narrowest = usage.Narrowest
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
