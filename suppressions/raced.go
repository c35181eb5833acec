package suppressions

import (
	"maps"
	"slices"

	"github.com/racedesk/racedesk/internal/text/lazyregexp"
)

// inCluster ends a variable that is approved in one of a rule's clusters alone, as in "Stock.left@v1-2462eb5bb9ad889a".
var inCluster = lazyregexp.New(`@(v\d+-\w+)$`)

// CutVariable parts one of a rule's variables from the fingerprint that it is limited to, if any.
func CutVariable(variable string) (name, fingerprint string) {
	if m := inCluster.FindStringSubmatchIndex(variable); m != nil {
		return variable[:m[0]], variable[m[2]:]
	}
	return variable, ""
}

// VariableIn limits a variable to one fingerprint.
func VariableIn(name, fingerprint string) string { return name + "@" + fingerprint }

// VariablesIn gives the names that a list has for one fingerprint: its own, or else those that name none.
func VariablesIn(variables []string, fingerprint string) []string {
	var own, shared []string
	for _, variable := range variables {
		switch name, limit := CutVariable(variable); limit {
		case "":
			shared = append(shared, name)
		case fingerprint:
			own = append(own, name)
		}
	}
	if own != nil {
		return own
	}
	return shared
}

// Raced maps each fingerprint to what raced under it. One with nothing known stands for whatever races there.
type Raced map[string][]string

// RacedIn reads a list of variables for some fingerprints.
func RacedIn(variables, fingerprints []string) Raced {
	raced := Raced{}
	for _, fingerprint := range fingerprints {
		raced[fingerprint] = VariablesIn(variables, fingerprint)
	}
	return raced
}

// Variables writes a rule's list. Where clusters differ each name says which it is for, or a race on
// one cluster's variable would be excused between the functions of another.
func (r Raced) Variables() []string {
	var first, limited []string
	alike := true
	for i, fingerprint := range slices.Sorted(maps.Keys(r)) {
		names := slices.Compact(slices.Sorted(slices.Values(r[fingerprint])))
		if i == 0 {
			first = names
		}
		alike = alike && slices.Equal(names, first)
		for _, name := range names {
			limited = append(limited, VariableIn(name, fingerprint))
		}
	}
	if alike {
		return first
	}
	return limited
}

// WithFingerprints gives the rule for other fingerprints. Each has the variables of those that renames maps to it, or else its own.
func (r Rule) WithFingerprints(fingerprints []string, renames map[string][]string) Rule {
	if slices.ContainsFunc(r.Variables, inCluster.MatchString) {
		raced := RacedIn(r.Variables, fingerprints)
		for _, old := range r.Fingerprints {
			for _, now := range renames[old] {
				if _, kept := raced[now]; kept {
					raced[now] = slices.Concat(raced[now], VariablesIn(r.Variables, old))
				}
			}
		}
		r.Variables = raced.Variables()
	}
	r.Fingerprints = fingerprints
	return r
}

// Lacks gives those of the names that the rule does not excuse under a fingerprint.
func (r Rule) Lacks(names []string, fingerprint string) []string {
	if len(r.Fingerprints) > 0 && !slices.Contains(r.Fingerprints, fingerprint) {
		return names
	}
	if approved := VariablesIn(r.Variables, fingerprint); len(approved) > 0 {
		return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return covers(approved, name) })
	}
	return nil
}

// coversVariables reports whether the rule excuses each variable that other does under a fingerprint.
func (r Rule) coversVariables(other Rule, fingerprint string) bool {
	theirs := VariablesIn(other.Variables, fingerprint)
	return len(VariablesIn(r.Variables, fingerprint)) == 0 || len(theirs) > 0 && len(r.Lacks(theirs, fingerprint)) == 0
}

// SharesVariable reports whether two rules for one fingerprint can excuse the same race.
func (r Rule) SharesVariable(other Rule, fingerprint string) bool {
	theirs := VariablesIn(other.Variables, fingerprint)
	return len(theirs) == 0 || len(r.Lacks(theirs, fingerprint)) < len(theirs)
}
