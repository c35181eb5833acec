package suppressions

import (
	"cmp"
	"slices"

	"github.com/racedesk/racedesk/internal/text/lazyregexp"
	"github.com/racedesk/racedesk/internal/text/printable"
	"github.com/racedesk/racedesk/parsers"
)

// UnknownVariable stands among a rule's variables for the reports in which what raced could not be told.
const UnknownVariable = "(unknown)"

var (
	// compilerMade are the parts of a global's name that differ between builds, or hold blanks.
	compilerMade = lazyregexp.New(`\(anonymous namespace\)::|\(.*\)(?: const)?|<.*>|\[.*\]|\.\d+$|[\s\p{Z}\x{85},]+`)
	identifier   = lazyregexp.New(`[\pL_][\pL\pN_]*`)
	fieldName    = lazyregexp.New(`\.|(?:^|::)\p{Lu}\w*::`)
)

// VariableOf names what raced, from the source or else from the global that the detector printed. It is "" if neither says.
func VariableOf(conflict parsers.Conflict) string {
	return cmp.Or(plainName(conflict.Variable), globalOf(conflict))
}

func plainName(name string) string {
	if name == "" {
		return ""
	}
	return printable.Line(compilerMade.ReplaceAllString(name, ""))
}

func globalOf(conflict parsers.Conflict) string {
	if at := conflict.Location; at != nil && at.Kind == "global" {
		return plainName(at.Name)
	}
	return ""
}

func lastIdentifier(name string) string {
	words := identifier.FindAllString(name, -1)
	if len(words) == 0 {
		return name
	}
	return words[len(words)-1]
}

// Variables joins lists of what raced into one for a rule. It is empty if none of it is known.
func Variables(lists ...[]string) []string {
	all := slices.Compact(slices.Sorted(slices.Values(slices.Concat(lists...))))
	if all = slices.DeleteFunc(all, func(name string) bool { return name == "" }); len(all) == 0 || len(all) == 1 && all[0] == UnknownVariable {
		return nil
	}
	return all
}

// VariablesOf gives the variables that a rule needs in order to excuse all of the conflicts.
func VariablesOf(conflicts ...parsers.Conflict) []string {
	names := make([]string, len(conflicts))
	for i, conflict := range conflicts {
		names[i] = VariableOf(conflict)
	}
	known := Variables(names)
	if slices.ContainsFunc(conflicts, func(conflict parsers.Conflict) bool { return !approves(known, conflict) }) {
		return Variables(known, []string{UnknownVariable})
	}
	return known
}

// approves is false only where it can be seen that something else raced than the variables of one cluster.
func approves(variables []string, conflict parsers.Conflict) bool {
	global := globalOf(conflict)
	switch {
	case len(variables) == 0, slices.Contains(variables, VariableOf(conflict)), global != "" && slices.Contains(variables, global):
		return true
	case conflict.Variable != "":
		// The rule may be from a log, which spells a global as its compiler did.
		return global != "" && slices.ContainsFunc(variables, func(name string) bool {
			return name == lastIdentifier(global) && name == lastIdentifier(conflict.Variable)
		})
	case global != "":
		// A log names the global, and not which of its fields raced.
		return slices.ContainsFunc(variables, func(name string) bool {
			return lastIdentifier(name) == lastIdentifier(global) || fieldName.MatchString(name)
		})
	}
	return slices.Contains(variables, UnknownVariable) || slices.ContainsFunc(conflict.Accesses, func(access parsers.Access) bool {
		words := identifier.FindAllString(access.Code, -1)
		return access.Code == "" || slices.ContainsFunc(variables, func(name string) bool { return slices.Contains(words, lastIdentifier(name)) })
	})
}
