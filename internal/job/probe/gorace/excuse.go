package gorace

import (
	"slices"

	"github.com/racedesk/racedesk/triage"
)

// excused reports whether a process failed by excused races alone, and did all its work. Its step
// may then pass, so that the job goes on.
func (h *hooks) excused(s *sighting, args []string) bool {
	if len(h.Excuses.Rules) == 0 || s.Options.On("halt_on_error") {
		return false
	}
	own, err := parseFile(s.transcript())
	if err != nil || !h.Excuses.Cover(own.conflicts) || own.fatal() || !s.statusOfRace() || s.badEnd(own, false) != "" {
		return false
	}
	// A failed test keeps benchmarks and fuzzing from starting.
	later := slices.ContainsFunc(args, hasPrefix("-test.bench=")) || slices.Contains(args, "-test.bench") ||
		slices.ContainsFunc(args, hasPrefix("-test.fuzz"))
	return (!s.Build.Test || s.Tally.Finished) && !slices.ContainsFunc(s.Tally.failed(), func(test string) bool {
		return later && !isBenchmark(test) || !slices.Contains(s.Reruns, triage.Rerun{Package: s.Build.Package, Test: test, Passed: true})
	})
}
