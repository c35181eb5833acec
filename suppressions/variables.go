package suppressions

import (
	"cmp"
	"slices"

	"github.com/racedesk/racedesk/internal/text/lazyregexp"
	"github.com/racedesk/racedesk/internal/text/printable"
	"github.com/racedesk/racedesk/parsers"
)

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

// EntryFor gives what a rule must list to be for this conflict: its variable, or else what stands for that. It may be "".
func EntryFor(conflict parsers.Conflict) string {
	if name := VariableOf(conflict); name != "" {
		return name
	}
	return unnamedVariable(conflict)
}

// VariablesOf gives the variables that a rule needs in order to excuse all of the conflicts. It is empty if nothing is known of them.
func VariablesOf(conflicts ...parsers.Conflict) (all []string) {
	for _, conflict := range conflicts {
		if entry := EntryFor(conflict); entry != "" {
			all = append(all, entry)
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// approves is false only where it can be seen that something else raced than the variables of one cluster.
func approves(variables []string, conflict parsers.Conflict) bool {
	global := globalOf(conflict)
	switch {
	case len(variables) == 0, slices.Contains(variables, VariableOf(conflict)), global != "" && slices.Contains(variables, global):
		return true
	case conflict.Variable != "" && global != "":
		// Compilers spell a global differently. A race in one always had a name, so it is none that had no name.
		return slices.Contains(variables, lastIdentifier(global))
	case conflict.Explanation != nil && conflict.Explanation.Expanded && slices.Contains(variables, UnknownVariable):
		// Its lines do not name it, which only a run that keeps them can show.
		return slices.ContainsFunc(conflict.Accesses, func(access parsers.Access) bool { return access.Code != "" })
	case conflict.Variable != "":
		lines := wordsOf(conflict)
		return slices.ContainsFunc(variables, func(variable string) bool {
			approved, ok := wordsIn(variable)
			return ok && approved.mayBe(conflict.Variable, lines)
		})
	case global != "":
		// A log names the global, and not which of its fields raced.
		return slices.ContainsFunc(variables, func(name string) bool {
			return !unnamedEntry.MatchString(name) && (lastIdentifier(name) == lastIdentifier(global) || fieldName.MatchString(name))
		})
	}
	return wordsOf(conflict).mentions(variables) || !conflict.IsOnVariable() || slices.ContainsFunc(conflict.Accesses, func(access parsers.Access) bool { return access.Code == "" })
}

// covers is approves for a race of which only its entry is at hand.
func covers(variables []string, entry string) bool {
	if lines, ok := wordsIn(entry); ok {
		return lines.mentions(variables)
	}
	return slices.ContainsFunc(variables, func(variable string) bool {
		approved, ok := wordsIn(variable)
		return variable == entry || ok && (entry == UnknownVariable || approved.mayBe(entry, lineWords{}))
	})
}
