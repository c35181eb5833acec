package triage

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/parsers/frames"
)

// Related is a cluster that may be the same defect as another, as Relation words and ranks it.
type Related struct {
	Cluster  Cluster
	Reason   string
	Strength int
}

// Trait is something that two clusters may have in common.
type Trait struct {
	// Key is what the index holds, and Name is for a reader.
	Key, Name string
	Variable  bool
}

// Traits gives the functions of a conflict's accesses, and the variable that they met on.
func Traits(sample Sample) []Trait {
	var traits []Trait
	add := func(name string, variable bool, identity ...string) {
		trait := Trait{Key: digest(append(identity, strconv.FormatBool(variable))...), Name: name, Variable: variable}
		if !slices.Contains(traits, trait) && len(traits) < maxSourceFrames {
			traits = append(traits, trait)
		}
	}
	if location := sample.Conflict.Location; location != nil {
		if site, ok := frames.Site(location.Stack); ok {
			place := portablePlace(sample.Checkout, site)
			add("the memory created at "+place, true, frames.ShortName(site), place)
		} else if location.Kind == "global" && location.Name != "" && !strings.HasPrefix(location.Name, "<") && location.Name != "??" {
			add("the variable "+location.Name, true, location.Name)
		}
	}
	for _, stack := range collidingStacks(sample.Conflict) {
		if at := frames.SiteIndex(stack); at >= 0 {
			name := frames.ShortName(stack[at])
			add(name, false, name, path.Base(frames.ToSlash(stack[at].File)))
		}
	}
	return traits
}

// Relation says why another cluster may be the same defect, and how strong a sign that is: 0 for none.
func Relation(own, other Sample) (reason string, strength int) {
	var accesses, variables []string
	others := Traits(other)
	for _, trait := range Traits(own) {
		switch {
		case !slices.Contains(others, trait):
		case trait.Variable:
			variables = append(variables, trait.Name)
		default:
			accesses = append(accesses, trait.Name)
		}
	}
	shared := strings.Join(accesses, " and ")
	switch {
	case shared != "" && oneSided(own.Conflict) && !oneSided(other.Conflict):
		return "This report shows one side only, " + shared + ", which fits that complete one.", 4
	case shared != "" && oneSided(other.Conflict) && !oneSided(own.Conflict):
		return "That report shows one side only, " + shared + ", which fits this complete one.", 4
	case shared != "" && len(variables) > 0:
		return "Both are on " + variables[0] + ", and both have an access in " + shared + ".", 3
	case len(variables) > 0:
		return "Both are on " + variables[0] + ".", 2
	case shared != "":
		return "Both have an access in " + shared + ".", 1
	}
	return "", 0
}

// oneSided reports whether a kind that takes two accesses has the stack of only one.
func oneSided(conflict parsers.Conflict) bool {
	stacks := 0
	for _, access := range conflict.Accesses {
		stacks += min(len(access.Stack), 1)
	}
	return stacks == 1 && slices.Contains(
		[]parsers.Kind{parsers.DataRace, parsers.VptrRace, parsers.ExternalRace, parsers.UseAfterFree, parsers.ConcurrentMap}, conflict.Kind)
}
