package suppressions

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/racedesk/racedesk/internal/text/refusal"
	"github.com/racedesk/racedesk/parsers"
)

const (
	// A pattern is too broad, whatever it looks like, when it matches more than half of a project's
	// clusters through this many different names. One function that races with many is not.
	manyNames = 10
	// maxOffers is how many narrower patterns a refusal offers.
	maxOffers = 5
)

// Cluster is a known cluster, with the one report of it that is kept.
type Cluster struct {
	ClusterRef
	Fingerprints []string
	Sample       parsers.Conflict
	// Variables are what raced in its reports, as a rule lists them.
	Variables []string
	// Paths are the files of the project in which it races.
	Paths []string
	// Roots are those of the checkout that it was seen in: see Terms.
	Roots []string
	// MatchedBy are patterns that have matched it in a run, perhaps by a call path that Sample lacks.
	MatchedBy []string
	// Fixed is true while the default branch has its fix. A rule for it would let the change that undoes the fix pass.
	Fixed bool
}

// Clusters are the known clusters of a project.
type Clusters []Cluster

// HiddenBy gives the clusters that the rule matches, in whichever job they were seen.
func (k Clusters) HiddenBy(rule Rule) Clusters {
	var hidden Clusters
	for _, cluster := range k {
		if slices.ContainsFunc(cluster.Fingerprints, func(fingerprint string) bool {
			return rule.Matches(Finding{Conflict: cluster.Sample, Fingerprint: fingerprint, Job: rule.Job})
		}) {
			hidden = append(hidden, cluster)
		}
	}
	return hidden
}

// Unfixed gives the clusters that a rule may be approved for without a person naming them.
func (k Clusters) Unfixed() Clusters {
	return slices.DeleteFunc(slices.Clone(k), func(cluster Cluster) bool { return cluster.Fixed })
}

// Fingerprints gives those of all the clusters.
func (k Clusters) Fingerprints() []string {
	var fingerprints []string
	for _, cluster := range k {
		fingerprints = append(fingerprints, cluster.Fingerprints...)
	}
	return fingerprints
}

// Variables gives those that one rule for all the clusters needs.
func (k Clusters) Variables() []string {
	raced := Raced{}
	for _, cluster := range k {
		for fingerprint, names := range RacedIn(cluster.Variables, cluster.Fingerprints) {
			if known, again := raced[fingerprint]; again && (len(known) == 0) != (len(names) == 0) {
				names = append(names, UnknownVariable)
			}
			raced[fingerprint] = slices.Concat(raced[fingerprint], names)
		}
	}
	return raced.Variables()
}

// WithShared adds to the terms which functions the clusters share, for a proposed pattern to avoid.
func (k Clusters) WithShared(terms Terms) Terms {
	terms.shared = map[string]int{}
	for _, cluster := range k {
		functions := map[string]bool{}
		for _, frame := range slices.Concat(triedStacks(cluster.Sample)...) {
			functions[frame.Function] = true
		}
		for function := range functions {
			terms.shared[function]++
		}
	}
	return terms
}

// WithRoots adds to the terms the roots that the clusters show.
func (k Clusters) WithRoots(terms Terms) Terms {
	roots := slices.Clone(terms.Roots)
	for _, cluster := range k {
		roots = append(append(roots, cluster.Roots...), rootsOf(cluster.Sample)...)
	}
	slices.Sort(roots)
	terms.Roots = slices.Compact(roots)
	return terms
}

// SuggestPatterns gives the narrowest pattern for each of the first few clusters.
func (k Clusters) SuggestPatterns(terms Terms) []string {
	var offers []string
	for _, cluster := range k {
		if offer := cluster.narrowest(terms); offer != "" && !slices.Contains(offers, offer) {
			offers = append(offers, offer)
		}
		if len(offers) == maxOffers {
			break
		}
	}
	return offers
}

// narrowest names the side of the race that the fewest other clusters have in their stacks.
func (c Cluster) narrowest(terms Terms) string {
	return narrowest(slices.Concat(terms.Roots, c.Roots), func(site parsers.Frame) int { return terms.shared[site.Function] }, c.Sample)
}

// WhyTooBroad says why a rule's pattern is too broad for this project, or gives "" if it is not.
func (k Clusters) WhyTooBroad(rule Rule, terms Terms) string {
	pattern, err := ParsePattern(rule.Pattern)
	if err != nil {
		return ""
	}
	hidden := k.HiddenBy(rule)
	if why := pattern.breadth(hidden.WithRoots(terms).Roots); why != "" || 2*len(hidden) <= len(k) {
		return why
	}
	names := map[string]bool{}
	for _, cluster := range hidden {
		names[pattern.matchedName(cluster.Sample)] = true
	}
	if len(names) < manyNames {
		return ""
	}
	return fmt.Sprintf("it matches %d of the %d known clusters", len(hidden), len(k))
}

// Rule gives a rule for this cluster alone, with the four parts of the model.
func (c Cluster) Rule(model Rule, terms Terms) Rule {
	model.Target, model.Fingerprints, model.Variables, model.Pattern = ByCluster, c.Fingerprints, c.Variables, c.narrowest(terms)
	return model
}

// Adoption is the rule that adopting gives to one cluster.
type Adoption struct {
	Cluster ClusterRef `json:"cluster"`
	Rule    Rule       `json:"rule"`
}

// Adopt plans one narrow, expiring rule for each unfixed cluster that none of the rules is for. A cluster's
// owner is that of its code, or else the model's, or else nobody. The model's other parts have defaults.
func (k Clusters) Adopt(rules []Rule, model Rule, ownerOf func(path string) string, terms Terms) []Adoption {
	model.FillFrom(Rule{
		Reason:    "Known before the gate was turned on, and adopted on " + terms.Now.UTC().Format(time.DateOnly) + ".",
		Removal:   Condition{Kind: FixVerified},
		ExpiresAt: terms.DefaultExpiry(),
	})
	// An expired rule counts, so that adopting again is no way round a renewal.
	rules = slices.DeleteFunc(slices.Clone(rules), func(rule Rule) bool {
		state, _ := rule.Standing(terms)
		return state == Draft
	})
	plan, terms := []Adoption{}, k.WithShared(terms)
	for _, cluster := range k.Unfixed() {
		covered := !CanExcuse(cluster.Sample)
		for _, rule := range rules {
			if cluster.hasRule(rule) {
				// What is left is a second variable, which gets a rule of its own.
				cluster.Variables = cluster.lackedBy(rule)
				covered = covered || len(cluster.Variables) == 0
			}
		}
		if covered {
			continue
		}
		rule, owner := cluster.Rule(model, terms), ""
		for _, path := range cluster.Paths {
			owner = cmp.Or(owner, ownerOf(path))
		}
		rule.Owner = cmp.Or(owner, model.Owner)
		plan = append(plan, Adoption{Cluster: cluster.ClusterRef, Rule: rule})
	}
	return plan
}

// lackedBy gives the variables that a rule does not excuse under those of the cluster's fingerprints that it is for.
func (c Cluster) lackedBy(rule Rule) []string {
	lacked := RacedIn(c.Variables, c.Fingerprints)
	for fingerprint, names := range lacked {
		if lacked[fingerprint] = rule.Lacks(names, fingerprint); len(lacked[fingerprint]) == 0 {
			delete(lacked, fingerprint)
		}
	}
	return lacked.Variables()
}

func (c Cluster) hasRule(rule Rule) bool {
	if len(rule.Fingerprints) == 0 {
		return len(Clusters{c}.HiddenBy(rule)) > 0
	}
	return slices.ContainsFunc(c.Fingerprints, func(fingerprint string) bool { return slices.Contains(rule.Fingerprints, fingerprint) })
}

// CheckAdoption gives a refusal unless every rule of a plan would be in force.
func CheckAdoption(plan []Adoption, terms Terms) error {
	for _, adoption := range plan {
		if adoption.Rule.Owner == "" {
			return &refusal.Error{
				Message: fmt.Sprintf("CODEOWNERS names nobody for %q: give an owner for such clusters", adoption.Cluster.Title),
				Missing: []string{"owner"},
			}
		}
		if err := adoption.Rule.Check(terms); err != nil {
			return err
		}
	}
	return nil
}
