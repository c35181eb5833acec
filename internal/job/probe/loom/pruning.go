package loom

import (
	"cmp"
	"slices"

	"github.com/racedesk/racedesk/triage"
)

// pruning lists what may have left out schedules and is no bound that a workload could declare.
func (s *suite) pruning() []triage.Exclusion {
	var found []triage.Exclusion
	add := func(name, concern string) {
		if exclusion := (triage.Exclusion{Kind: triage.ExcludedByOption, Name: name, Concern: concern}); !slices.Contains(found, exclusion) {
			found = append(found, exclusion)
		}
	}
	for _, test := range s.tests {
		if test.failed {
			continue
		}
		s.code.each(test.name, pruningCall, func(groups []string, place string) {
			add(cmp.Or(groups[1], groups[2]), "at "+place+" it keeps Loom from trying some schedules")
		})
		// Lines that name no test may be this one's.
		unnamed := slices.ContainsFunc(test.call.Output.Models, func(model explored) bool { return model.Test == "" })
		if len(test.models) == 0 && test.call.Output.Listed && !unnamed && !s.code.mayUseBuilder(test.name) {
			add(test.name, "another crate calls Builder::check for this test, so its bounds are unknown: call loom::model or Builder::check in the workspace")
		}
	}
	return found
}
