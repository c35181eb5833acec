package registry

import (
	"errors"
	"slices"
	"strings"

	"github.com/racedesk/racedesk/internal/api"
	"github.com/racedesk/racedesk/internal/checkout/owners"
	"github.com/racedesk/racedesk/internal/text/refusal"
	"github.com/racedesk/racedesk/suppressions"
)

// Import takes in a file's rules, the unfinished ones as drafts. Doing it twice changes nothing.
func (r *Registry) Import(rules []suppressions.Rule, known suppressions.Clusters, by string) ([]api.Imported, error) {
	entries, err := r.tx.AllRules(r.project, true)
	if err != nil {
		return nil, err
	}
	byKey := indexByKey(entries)
	results := []api.Imported{}
	for i, rule := range rules {
		if err := rule.Validate(); err != nil {
			return nil, refusal.Invalid.Errorf("rule %d, %s: %v", i+1, rule.Name(), err)
		}
		entry, outcome := byKey[rule.Key()], api.Unchanged
		event := suppressions.Event{Action: suppressions.Import, By: by, At: r.Terms.Now}
		if entry == nil {
			added, err := r.importNew(rule, event, known.HiddenBy(rule))
			if err != nil {
				return nil, err
			}
			entry, outcome = &added, api.Added
			byKey[rule.Key()] = entry
		} else if entry.RemovedAt.IsZero() {
			if filled := entry.FillFrom(rule); len(filled) > 0 {
				event.Detail, event.Why, outcome = "its "+strings.Join(filled, ", "), "The file has what the draft lacked.", api.Completed
				entry.Record(event)
				if err := r.save(entry, nil); err != nil {
					return nil, err
				}
			}
		}
		state, problem := entry.Standing(r.Terms)
		results = append(results, api.Imported{Outcome: outcome, Rule: entry.Rule, State: state, Problem: problem})
	}
	return results, nil
}

// importNew keeps a rule that names no cluster from excusing the return of a fixed one that it matches.
func (r *Registry) importNew(rule suppressions.Rule, event suppressions.Event, matched suppressions.Clusters) (suppressions.Entry, error) {
	unfixed := matched.Unfixed()
	if len(rule.Fingerprints) > 0 || len(unfixed) == len(matched) {
		return r.create(rule, event, matched.Fingerprints())
	}
	unfixed, err := r.withVariables(unfixed...)
	if err != nil {
		return suppressions.Entry{}, err
	}
	if rule.Fingerprints = unfixed.Fingerprints(); len(rule.Variables) == 0 {
		rule.Variables = unfixed.Variables()
	}
	entry, err := r.create(rule, event, matched.Fingerprints())
	if err != nil || len(unfixed) > 0 {
		return entry, err
	}
	entry.RemovedAt, event.Action, event.Why = r.Terms.Now, suppressions.Remove, "It matches only clusters that are fixed."
	entry.Record(event)
	return entry, r.save(&entry, nil)
}

// Export writes the rules as a native file for a job.
func (r *Registry) Export(known suppressions.Clusters, job string) ([]byte, error) {
	rules, err := r.Rules()
	if err != nil {
		return nil, err
	}
	matchedBy := map[string][]string{}
	for _, rule := range rules {
		usage, err := r.tx.RuleUsage(r.project, rule.ID)
		if err != nil {
			return nil, err
		}
		for _, fingerprint := range usage.Drift {
			matchedBy[fingerprint] = append(matchedBy[fingerprint], rule.Pattern)
		}
	}
	known = slices.Clone(known)
	for i := range known {
		for _, fingerprint := range known[i].Fingerprints {
			known[i].MatchedBy = slices.Concat(known[i].MatchedBy, matchedBy[fingerprint])
		}
	}
	return suppressions.Native(rules, known, job, r.Terms), nil
}

// indexByKey finds a rule by any aim that it has had. The present aim of a rule in use wins.
func indexByKey(entries []suppressions.Entry) map[string]*suppressions.Entry {
	byKey := map[string]*suppressions.Entry{}
	for i, entry := range entries {
		for _, key := range slices.Concat(entry.FormerKeys, []string{entry.Key()}) {
			byKey[key] = &entries[i]
		}
	}
	for i, entry := range entries {
		if entry.RemovedAt.IsZero() {
			byKey[entry.Key()] = &entries[i]
		}
	}
	return byKey
}

// Adopt plans one rule for each open cluster that has none, and saves those of the chosen clusters: all or none.
func (r *Registry) Adopt(request api.AdoptRequest, known suppressions.Clusters) ([]suppressions.Adoption, error) {
	model, invalid := request.Rule()
	rules, err := r.Rules()
	if err := errors.Join(invalid, err); err != nil {
		return nil, err
	}
	plan := []suppressions.Adoption{}
	for _, adoption := range known.Adopt(rules, model, owners.Parse([]byte(request.Codeowners)).Owner, r.Terms) {
		raced, old, failure := r.outsidePullRequests(adoption.Cluster)
		if adoption.Rule.Variables, err = suppressions.RacedIn(raced.Variables(), adoption.Rule.Fingerprints).Variables(), errors.Join(err, failure); old {
			plan = append(plan, adoption)
		}
	}
	if err != nil || len(request.Clusters) == 0 {
		return plan, err
	}
	plan = slices.DeleteFunc(plan, func(adoption suppressions.Adoption) bool {
		return !slices.Contains(request.Clusters, api.ClusterID(adoption.Cluster.ID))
	})
	if err := suppressions.CheckAdoption(plan, r.Terms); err != nil {
		return nil, err
	}
	for i, adoption := range plan {
		entry, err := r.create(adoption.Rule, suppressions.Event{Action: suppressions.Adopt, By: request.By}, nil)
		if err != nil {
			return nil, err
		}
		plan[i].Rule = entry.Rule
	}
	return plan, nil
}
