package suppressions

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/racedesk/racedesk/internal/text/lazyregexp"
	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/parsers/frames"
)

// Narrowest gives the narrowest pattern under which the detector hides all these reports of one
// cluster. It gives "" if the detector reads no rules (Loom), or only a broad pattern would do.
func Narrowest(roots []string, conflicts ...parsers.Conflict) string {
	return narrowest(roots, noCost, conflicts...)
}

func noCost(parsers.Frame) int { return 0 }

// Narrower is Narrowest for a conflict that the rule matches. It keeps to the side of the race
// that the rule names, so as to take in nothing new.
func (r Rule) Narrower(roots []string, conflict parsers.Conflict) string {
	pattern, _ := ParsePattern(r.Pattern)
	return narrowest(roots, func(site parsers.Frame) int {
		if pattern.MatchesName(runtimeName(site)) || pattern.MatchesName(site.File) {
			return 0
		}
		return 1
	}, conflict)
}

// narrowest names, of the sides of a race, the one with the lowest cost.
func narrowest(roots []string, cost func(site parsers.Frame) int, conflicts ...parsers.Conflict) string {
	return narrowestThat(func(Pattern) bool { return true }, roots, cost, conflicts...)
}

func narrowestThat(suits func(Pattern) bool, roots []string, cost func(site parsers.Frame) int, conflicts ...parsers.Conflict) string {
	if len(conflicts) == 0 || nativeType(conflicts[0]) == "" {
		return ""
	}
	roots = slices.Concat(roots, rootsOf(conflicts[0]))
	for _, pattern := range candidates(conflicts[0], cost) {
		misses := func(conflict parsers.Conflict) bool { return !pattern.Matches(conflict) }
		if !slices.ContainsFunc(conflicts, misses) && pattern.breadth(roots) == "" && suits(pattern) {
			return pattern.String()
		}
	}
	return ""
}

// candidates lists patterns from narrow to wide. A function's own "race:" comes before "race_top:",
// because one cluster has different frames on top from one report to the next.
func candidates(conflict parsers.Conflict, cost func(parsers.Frame) int) []Pattern {
	ruleType := nativeType(conflict)
	sites, callers := ownFrames(conflict, cost)
	var patterns []Pattern
	add := func(ruleType string, among []parsers.Frame, templates func(parsers.Frame) []string) {
		for _, frame := range among {
			for _, template := range templates(frame) {
				if pattern, err := ParsePattern(ruleType + ":" + template); err == nil {
					patterns = append(patterns, pattern)
				}
			}
		}
	}
	add(ruleType, sites, functionTemplates)
	add(typeRaceTop, sites, functionTemplates)
	if at := conflict.Location; at != nil && at.Kind == "global" {
		add(ruleType, []parsers.Frame{{Function: at.Name}}, functionTemplates)
	}
	add(ruleType, sites, bareTemplates)
	add(typeRaceTop, sites, fileTemplates)
	add(ruleType, callers, functionTemplates)
	add(ruleType, sites, fileTemplates)
	add(ruleType, slices.Concat(triedStacks(conflict)...), functionTemplates)
	add(ruleType, slices.Concat(triedStacks(conflict)...), libraryTemplates)
	return patterns
}

// ownFrames gives the site of each stack, the best to name first, and the frames that called them.
func ownFrames(conflict parsers.Conflict, cost func(parsers.Frame) int) (sites, callers []parsers.Frame) {
	for _, stack := range triedStacks(conflict) {
		if at := frames.SiteIndex(stack); at >= 0 && !frames.IsRuntime(stack[at]) {
			sites = append(sites, stack[at])
			callers = append(callers, slices.DeleteFunc(slices.Clone(stack[at+1:]), frames.IsRuntime)...)
		}
	}
	// A test or a caller has more code below it than a leaf has.
	reach := func(site parsers.Frame) int {
		if slices.ContainsFunc(callers, func(f parsers.Frame) bool { return f.Function == site.Function }) {
			return 2
		}
		if frames.IsTest(site) {
			return 1
		}
		return 0
	}
	// The name breaks ties, so that the order of the two accesses makes no difference.
	slices.SortFunc(sites, func(a, b parsers.Frame) int {
		return cmp.Or(cost(a)-cost(b), reach(a)-reach(b), cmp.Compare(a.Function, b.Function))
	})
	return sites, callers
}

var (
	// varying are the parts of a name that change between builds of the same code: the numbers of
	// Go closures and clang lambdas.
	varying          = lazyregexp.New(`(\.func|\.gowrap|\.deferwrap|-range)\d+(?:\.\d+)*|\$_\d+`)
	rustHash         = lazyregexp.New(`::h[0-9a-f]{16}$`)
	templateFunction = lazyregexp.New(`^([^(]*<\*>[^(]*\()(.*)$`)
	wildcards        = lazyregexp.New(`[*$]+`)
	// bareName is the last name before the parameters.
	bareName = lazyregexp.New(`(\w+)(?:<\*>)?(?:\(|$)`)
)

// functionTemplates gives templates for a frame's function, in any instantiation.
func functionTemplates(frame parsers.Frame) []string {
	name := runtimeName(frame)
	if name == "" || isInterceptor(frame) {
		return nil
	}
	generic := rustHash.ReplaceAllString(withoutArguments(name), "::h*")
	// A template's parameters differ between its instantiations, which are one cluster.
	if m := templateFunction.FindStringSubmatch(generic); m != nil && !strings.Contains(m[2], ")::") {
		generic = m[1] + "*"
	}
	exact, renumbered := "^"+escape(generic), "^"+escape(varying.ReplaceAllString(generic, "$1*"))
	whole := func(template string) string {
		if strings.HasSuffix(template, "*") {
			return template
		}
		return template + "$"
	}
	// Those without "$" remain, because with no backtracking a wildcard can keep it from being reached.
	return []string{whole(exact), whole(renumbered), exact, renumbered, "^" + escape(name)}
}

// bareTemplates gives what is left of a function with internal linkage under both gcc and clang.
func bareTemplates(frame parsers.Frame) []string {
	name := strings.ReplaceAll(withoutArguments(frame.Function), "(anonymous namespace)", "")
	if m := bareName.FindStringSubmatch(name); m != nil && frame.Module != "" {
		return m[1:2]
	}
	return nil
}

// fileTemplates leaves out the folders, which differ from one checkout to the next.
func fileTemplates(frame parsers.Frame) []string {
	if frame.File == "" {
		return nil
	}
	name := escape(path.Base(frame.File))
	return []string{"/" + name + "$", "^" + name + "$"}
}

func libraryTemplates(frame parsers.Frame) []string {
	if !strings.Contains(frame.Module, ".so") {
		return nil
	}
	return []string{"/" + escape(frame.Module) + "$"}
}

// escape writes "*" for what cannot be quoted: "$" would end the pattern, " #" look like a comment,
// and "##" start a CI command, which an export breaks up.
func escape(name string) string {
	return wildcards.ReplaceAllString(strings.ReplaceAll(besideForm.ReplaceAllString(name, "*"), "##", "*"), "*")
}

// withoutArguments puts a wildcard for the type arguments of a template or a generic function.
func withoutArguments(name string) string {
	var out strings.Builder
	depth := 0
	for i, r := range name {
		switch {
		case (r == '<' || r == '[') && (depth > 0 || opensArguments(name[:i])):
			if depth++; depth == 1 {
				out.WriteString(string(r) + "*")
			}
		case (r == '>' || r == ']') && depth > 0:
			if depth--; depth == 0 {
				out.WriteRune(r)
			}
		case depth == 0:
			out.WriteRune(r)
		}
	}
	if depth > 0 {
		return name
	}
	return out.String()
}

// opensArguments is false for the bracket of an operator, and of Rust's "<T as Trait>::f".
func opensArguments(before string) bool {
	return before != "" && !strings.HasSuffix(strings.TrimSuffix(before, "<"), "operator")
}
