package registry

import (
	"cmp"
	"maps"
	"slices"

	"github.com/racedesk/racedesk/internal/api"
	"github.com/racedesk/racedesk/internal/text/refusal"
	"github.com/racedesk/racedesk/suppressions"
)

// Preview shows what Add would do.
func (r *Registry) Preview(request api.AddRequest, known suppressions.Clusters) (api.Preview, error) {
	rule, err := request.RuleWith(request.Parts)
	if err != nil {
		return api.Preview{}, err
	}
	clusterID := string(request.Cluster)
	if rule.Pattern == "" && clusterID == "" {
		missing := append([]string{"pattern"}, rule.Missing()...)
		return api.Preview{}, &refusal.Error{Message: "the rule is refused: it needs a pattern or a cluster", Missing: missing}
	}
	rule.Target, rule.Links = suppressions.ByPattern, request.Links
	matched := known.HiddenBy(rule)
	chosen := matched.Unfixed()
	r.Terms = known.WithShared(r.Terms)
	if clusterID != "" {
		cluster, err := r.Cluster(clusterID)
		if err != nil {
			return api.Preview{}, err
		}
		if chosen = (suppressions.Clusters{cluster}); rule.Pattern == "" {
			rule = cluster.Rule(rule, r.Terms)
		}
	}
	if chosen, err = r.withVariables(chosen...); err != nil {
		return api.Preview{}, err
	}
	rule.Fingerprints, rule.Variables = chosen.Fingerprints(), chosen.Variables()
	preview := api.Preview{Rule: rule, Hides: []suppressions.ClusterRef{}, Narrowest: chosen.SuggestPatterns(r.Terms)}
	for _, cluster := range known.HiddenBy(rule) {
		preview.Hides = append(preview.Hides, cluster.ClusterRef)
	}
	if err = r.admit(rule, chosen, known); err == nil && len(chosen) == 0 && len(matched) > 0 {
		err = refusal.Invalid.Errorf("the pattern matches only clusters that are fixed, and would excuse their return: "+
			"if that is meant, name the cluster (%s) too", matched[0].ID)
	}
	if refused := refusal.From(err); refused != nil {
		preview.Refusal, err = refused, nil
	}
	return preview, err
}

func (r *Registry) admit(rule suppressions.Rule, chosen, known suppressions.Clusters) error {
	err := rule.Check(known.HiddenBy(rule).WithRoots(r.Terms))
	if err == nil {
		err = r.checkBreadth(rule, known)
	}
	if err != nil {
		return r.withNarrowest(err, chosen)
	}
	if len(chosen) == 1 && !suppressions.CanExcuse(chosen[0].Sample) {
		return refusal.Invalid.Errorf("the reports of cluster %s do not say where they happened, so a rule for it would excuse unrelated races", chosen[0].ID)
	}
	if len(chosen.HiddenBy(rule)) < len(chosen) {
		return &refusal.Error{Message: "the rule does not match cluster " + chosen[0].ID, Narrowest: chosen.SuggestPatterns(r.Terms)}
	}
	return r.checkUnique(rule)
}

func (r *Registry) checkBreadth(rule suppressions.Rule, known suppressions.Clusters) error {
	if why := known.WhyTooBroad(rule, r.Terms); why != "" {
		return &refusal.Error{Message: "the pattern " + rule.Pattern + " is too broad: " + why, TooBroad: true}
	}
	return nil
}

// withNarrowest adds the narrowest patterns to the refusal of one that is too broad.
func (r *Registry) withNarrowest(err error, chosen suppressions.Clusters) error {
	if refused := refusal.From(err); refused != nil && refused.TooBroad {
		refused.Narrowest = chosen.SuggestPatterns(r.Terms)
	}
	return err
}

// checkUnique refuses a second rule in force with the same aim. One that has lapsed is no obstacle.
func (r *Registry) checkUnique(rule suppressions.Rule) error {
	rules, err := r.Rules()
	for _, other := range rules {
		if other.ID == rule.ID || other.Key() != rule.Key() {
			continue
		}
		if state, _ := other.Standing(r.Terms); state == suppressions.Active {
			return refusal.Invalid.Errorf("suppression %s, owned by %s, has the same aim: renew or widen that one", other.ID, other.Owner)
		}
	}
	return err
}

// checkNeeded refuses a change that gives a rule another's aim, or that revives one whose place another has taken.
func (r *Registry) checkNeeded(before, after suppressions.Entry) error {
	was, _ := before.Standing(r.Terms)
	is, _ := after.Standing(r.Terms)
	if was != suppressions.Expired || is != suppressions.Active {
		if before.Key() == after.Key() && (was == is || is != suppressions.Active) {
			return nil
		}
		return r.checkUnique(after.Rule)
	}
	rules, err := r.Rules()
	for _, other := range rules {
		if state, _ := other.Standing(r.Terms); state == suppressions.Active && other.Replaces(after.Rule) {
			return refusal.Invalid.Errorf("rule %s, owned by %s, has taken this one's place, and hides the same until %s: remove this rule, or remove that one first",
				other.ID, other.Owner, suppressions.FormatTime(other.ExpiresAt))
		}
	}
	return err
}

// Add saves the rule that Preview shows.
func (r *Registry) Add(request api.AddRequest, known suppressions.Clusters) (suppressions.Entry, error) {
	preview, err := r.Preview(request, known)
	if err != nil {
		return suppressions.Entry{}, err
	}
	if preview.Refusal != nil {
		return suppressions.Entry{}, preview.Refusal
	}
	return r.create(preview.Rule, suppressions.Event{Action: suppressions.Create, By: request.By}, known.HiddenBy(preview.Rule).Fingerprints())
}

// create saves a new rule. matched are the known fingerprints that it matches.
func (r *Registry) create(rule suppressions.Rule, event suppressions.Event, matched []string) (suppressions.Entry, error) {
	rule.ID, event.At, event.Why = "", r.Terms.Now, cmp.Or(event.Why, rule.Reason)
	entry := suppressions.NewEntry(rule, event)
	if err := r.save(&entry, matched); err != nil {
		return entry, err
	}
	return entry, r.startUsage(entry.Rule, matched)
}

func (r *Registry) changeOf(rule suppressions.Rule, request api.ChangeRequest) (change suppressions.Change, err error) {
	change.Event = suppressions.Event{Action: request.Action, By: request.By, Why: api.Tidy(request.Why), Meeting: request.Meeting}
	change.Revision = request.Revision
	if change.To, err = request.RuleWith(request.Parts); err != nil {
		return change, err
	}
	raced := suppressions.Raced{}
	for _, id := range request.Clusters {
		cluster, err := r.Cluster(string(id))
		if err != nil {
			return change, err
		}
		if request.Action == suppressions.Widen {
			more, err := r.toWiden(rule, cluster, request.Variables)
			if err != nil {
				return change, err
			}
			maps.Copy(raced, more)
		}
		for _, fingerprint := range cluster.Fingerprints {
			change.To.Fingerprints = addNew(change.To.Fingerprints, fingerprint)
		}
	}
	for _, variable := range request.Variables {
		if _, fingerprint := suppressions.CutVariable(variable); fingerprint != "" && raced[fingerprint] == nil {
			return change, refusal.Invalid.Errorf("the variable %s is of none of the clusters that the rule is widened to", variable)
		}
	}
	if change.To.Variables = raced.Variables(); request.Meeting != 0 {
		err = r.checkOpen(request.Meeting)
	}
	return change, err
}

// Change does one thing to a rule.
func (r *Registry) Change(entry suppressions.Entry, request api.ChangeRequest, known suppressions.Clusters) (suppressions.Entry, error) {
	change, err := r.changeOf(entry.Rule, request)
	if err != nil {
		return entry, err
	}
	usage, err := r.tx.RuleUsage(r.project, entry.ID)
	if err != nil {
		return entry, err
	}
	matched := func(rule suppressions.Rule) []string {
		if rule.Key() == entry.Key() {
			// Runs have shown it call paths that the clusters' samples may lack.
			return slices.Concat(known.HiddenBy(rule).Fingerprints(), usage.Drift)
		}
		return known.HiddenBy(rule).Fingerprints()
	}
	changed, err := entry.Apply(change, r.Terms, matched)
	if err == nil && change.Action == suppressions.Narrow {
		if changed.Target == suppressions.ByCluster && change.To.Pattern == "" && len(change.To.Fingerprints) > 0 {
			// The old pattern would go on hiding, in the detector, what the rule no longer excuses.
			changed.Pattern = cmp.Or(known.PatternFor(changed.Rule, r.Terms), changed.Pattern)
		}
		err = r.checkBreadth(changed.Rule, known)
	}
	if err == nil {
		err = r.checkNeeded(entry, changed)
	}
	if err != nil {
		r.Terms = known.WithShared(r.Terms)
		return entry, r.withNarrowest(err, known.HiddenBy(entry.Rule))
	}
	if change.Meeting != 0 {
		item, err := r.Item(changed)
		if err != nil {
			return entry, err
		}
		changed.Answered = item.AnsweredBy(changed.History[len(changed.History)-1])
	}
	if change.Action == suppressions.Keep {
		return changed, r.tx.SaveRule(r.project, &changed)
	}
	if err := r.save(&changed, entry.Fingerprints); err != nil {
		return entry, err
	}
	still := matched(changed.Rule)
	usage.Drift = slices.DeleteFunc(usage.Drift, func(fingerprint string) bool { return !slices.Contains(still, fingerprint) })
	dropApproved(&usage.Usage, changed.Rule)
	return changed, r.tx.SaveRuleUsage(r.project, entry.ID, usage)
}
