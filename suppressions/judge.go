package suppressions

import (
	"cmp"
	"slices"
	"strings"

	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/parsers/frames"
)

// Finding is a conflict as a rule sees it.
type Finding struct {
	Conflict    parsers.Conflict
	Fingerprint string
	// LogFingerprint is the one that the log alone gives, where the source makes it another. A rule may name either.
	LogFingerprint string
	// Job is the CI job that reported it.
	Job string
}

// Judgement is what the rule that bears most on a finding makes of it.
type Judgement struct {
	Rule    Rule `json:"rule"`
	Excused bool `json:"excused"`
	// Drifted is true when the rule is in force and matches, but was approved for other clusters or variables.
	Drifted bool `json:"drifted,omitempty"`
	// Problem says, as a clause, why the rule does not excuse the finding. Remedy says what to do.
	Problem string `json:"problem,omitempty"`
	Remedy  string `json:"remedy,omitempty"`
}

// Judge gives the first rule that excuses the finding or, failing that, the matching rule that comes
// closest. It gives nil when none matches.
func Judge(rules []Rule, finding Finding, terms Terms) *Judgement {
	var closest *Judgement
	for i := range rules {
		if !rules[i].Matches(finding) {
			continue
		}
		judgement := rules[i].judge(finding, terms)
		if judgement.Excused {
			return &judgement
		}
		if closest == nil || (!closest.Rule.lists(finding) && rules[i].lists(finding)) {
			closest = &judgement
		}
	}
	return closest
}

// CanExcuse is false for a conflict that does not say where it happened. A rule for it would excuse unrelated races.
func CanExcuse(conflict parsers.Conflict) bool {
	return !conflict.Unreported && frames.HasSite(conflict)
}

// Matches reports whether the rule aims at the finding, whether or not it is in force or approved for it.
func (r Rule) Matches(finding Finding) bool {
	if !r.appliesTo(finding.Conflict.Detector, finding.Job) {
		return false
	}
	if r.Target == ByCluster {
		return r.lists(finding) && CanExcuse(finding.Conflict)
	}
	pattern, err := ParsePattern(r.Pattern)
	return err == nil && pattern.Matches(finding.Conflict) && CanExcuse(finding.Conflict)
}

func (r Rule) appliesTo(detector parsers.Detector, job string) bool {
	limit := parsers.Detector(r.Detector)
	return (r.Job == "" || r.Job == job) &&
		(limit == "" || limit == detector || limit == detector.Info().Family)
}

func (r Rule) lists(finding Finding) bool {
	return slices.ContainsFunc(r.Fingerprints, func(listed string) bool {
		return listed != "" && (listed == finding.Fingerprint || listed == finding.LogFingerprint)
	})
}

// ApprovedFor reports whether the rule names the finding's cluster, and what raced in it.
func (r Rule) ApprovedFor(finding Finding) bool {
	return r.lists(finding) && approves(r.variablesFor(finding), finding.Conflict)
}

// fingerprintOf is the one by which the rule knows a finding.
func (r Rule) fingerprintOf(finding Finding) string {
	if r.lists(finding) && !slices.Contains(r.Fingerprints, finding.Fingerprint) {
		return finding.LogFingerprint
	}
	return finding.Fingerprint
}

func (r Rule) variablesFor(finding Finding) []string {
	return VariablesIn(r.Variables, r.fingerprintOf(finding))
}

// variableLine is the comment that approves what raced in a finding, in its cluster alone.
func (r Rule) variableLine(finding Finding) string {
	fingerprint, names := r.fingerprintOf(finding), []string{cmp.Or(EntryFor(finding.Conflict), UnknownVariable)}
	if len(r.Fingerprints) > 1 || len(r.Fingerprints) == 1 && !r.lists(finding) || slices.ContainsFunc(r.Variables, inCluster.MatchString) {
		if r.lists(finding) {
			names = append(r.variablesFor(finding), names...)
		}
		for i, name := range names {
			names[i] = VariableIn(name, fingerprint)
		}
	}
	return "`# variable: " + strings.Join(without(names, r.Variables), " ") + "`"
}

func (r Rule) judge(finding Finding, terms Terms) Judgement {
	terms.Roots = slices.Concat(terms.Roots, rootsOf(finding.Conflict))
	judgement := Judgement{Rule: r}
	state, problem := r.Standing(terms)
	switch {
	case state == Draft:
		judgement.Problem = problem
		judgement.Remedy = "Mend the rule: it needs a narrow pattern, an owner, a reason, a removal condition and an expiry."
		if r.ID == "" && len(r.Missing()) > 0 {
			judgement.Remedy += " `racedesk init` asks for what it lacks."
		}
	case state == Expired:
		judgement.Problem = problem
		judgement.Remedy = "Fix the race, or have " + r.Owner + " renew the rule."
		if r.ID == "" {
			judgement.Remedy += " In its file, that is `# expires: " + FormatTime(terms.DefaultExpiry()) + "` in the place of the old date."
		}
	case len(r.Fingerprints) > 0 && !r.lists(finding):
		judgement.Drifted = true
		judgement.Problem = "it has drifted: it matches this conflict, but was approved for other clusters"
		judgement.Remedy = "Fix the race, or have " + r.Owner + " widen the rule to " + finding.Fingerprint + "."
		approved := "`# approved: " + finding.Fingerprint + "`"
		switch inherited := r.variablesFor(finding); {
		case r.ID != "":
		case !approves(inherited, finding.Conflict), len(inherited) == 0 && EntryFor(finding.Conflict) != "":
			judgement.Remedy += " In its file, that is two more lines above it: " + approved + " and " + r.variableLine(finding) + "."
		default:
			judgement.Remedy += " In its file, that is one more line above it: " + approved + "."
		}
	case !approves(r.variablesFor(finding), finding.Conflict):
		judgement.Drifted = true
		var approved []string
		for _, variable := range r.variablesFor(finding) {
			approved = append(approved, described(variable))
		}
		judgement.Problem = "it was approved for " + strings.Join(slices.Compact(approved), ", ") + ", and this race is on " + cmp.Or(VariableOf(finding.Conflict), "something else")
		judgement.Remedy = "Fix the race, or have " + r.Owner + " widen the rule. In a file, that is one more line above it: " + r.variableLine(finding) + "."
	default:
		judgement.Excused = true
	}
	return judgement
}
