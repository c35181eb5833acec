package suppressions

import (
	"slices"

	"github.com/racedesk/racedesk/parsers"
)

// confiner keeps the patterns of an export from hiding known clusters that its rules do not excuse.
// The detector applies a pattern whole, whichever clusters its rule is for.
type confiner struct {
	known Clusters
	rules []Rule
	job   string
	terms Terms
	// excused remembers the answer for each cluster, by its place in known.
	excused map[int]bool
}

// overreach gives a cluster that the detector would hide under the pattern, and that no rule excuses.
func (c confiner) overreach(pattern Pattern) *Cluster {
	text := pattern.String()
	for i := range c.known {
		cluster := &c.known[i]
		if c.excused[i] || !pattern.Matches(cluster.Sample) && !slices.Contains(cluster.MatchedBy, text) {
			continue
		}
		if _, judged := c.excused[i]; !judged {
			c.excused[i] = !slices.ContainsFunc(cluster.Fingerprints, func(fingerprint string) bool {
				judgement := Judge(c.rules, Finding{Conflict: cluster.Sample, Fingerprint: fingerprint, Job: c.job}, c.terms)
				return judgement == nil || !judgement.Excused
			})
		}
		if !c.excused[i] {
			return cluster
		}
	}
	return nil
}

// entries writes a rule that is in force. Where its pattern hides too much, each of its clusters
// gets the narrowest pattern that does not, and the rest keep the rule with its pattern switched off.
func (c confiner) entries(rule Rule) []string {
	pattern, err := ParsePattern(rule.Pattern)
	if err != nil {
		return []string{nativeEntry(rule, "")}
	}
	other := c.overreach(pattern)
	if other == nil {
		return []string{nativeEntry(rule, "")}
	}
	var entries []string
	rest := rule
	for _, cluster := range c.known.HiddenBy(rule) {
		part := rule.WithFingerprints(cluster.Fingerprints, nil)
		if len(rule.Fingerprints) > 0 {
			part = rule.WithFingerprints(without(cluster.Fingerprints, without(cluster.Fingerprints, rule.Fingerprints)), nil)
		}
		if part.Target = ByCluster; len(part.Fingerprints) == 0 {
			continue
		}
		part.Pattern = narrowestThat(func(p Pattern) bool { return c.overreach(p) == nil },
			slices.Concat(c.terms.Roots, cluster.Roots), noCost, cluster.Sample)
		if part.Pattern != "" {
			entries, rest = append(entries, nativeEntry(part, "")), rest.WithFingerprints(without(rest.Fingerprints, part.Fingerprints), nil)
		}
	}
	if len(rest.Fingerprints) > 0 || len(rule.Fingerprints) == 0 {
		entries = append(entries, nativeEntry(rest, "the detector would also hide "+other.Title+" ("+other.Fingerprint+"), which no rule excuses"))
	}
	return entries
}

// PatternFor gives the narrowest pattern that hides all of a rule's clusters and no other, or "" if there is none.
func (k Clusters) PatternFor(rule Rule, terms Terms) string {
	own := k.HiddenBy(rule)
	var samples []parsers.Conflict
	for _, cluster := range own {
		samples = append(samples, cluster.Sample)
	}
	return narrowestThat(func(p Pattern) bool {
		return len(k.HiddenBy(Rule{Target: ByPattern, Pattern: p.String()})) == len(own)
	}, own.WithRoots(terms).Roots, noCost, samples...)
}
