package views

import (
	"fmt"
	"strings"

	"github.com/racedesk/racedesk/internal/text/plural"
	"github.com/racedesk/racedesk/internal/text/printable"
	"github.com/racedesk/racedesk/triage"
)

// Reproduction is the outcome of racedesk reproduce, for a terminal.
func Reproduction(r triage.Reproduction) string {
	var out strings.Builder
	line := func(format string, args ...any) { out.WriteString(printable.Line(fmt.Sprintf(format, args...)) + "\n") }
	switch {
	case r.Reproduced:
		line("reproduced: %s", r.Title)
	case r.Plan != nil:
		line("not reproduced reliably: %s", r.Title)
	default:
		line("not reproduced, which does not show that it is gone: %s", r.Title)
	}
	if plan := r.Plan; plan != nil {
		line("")
		for i, step := range plan.Steps {
			line("  %d. %s", i+1, stepSentence(step))
		}
		line("")
		if plan.Processors > 0 {
			line("  with GOMAXPROCS=%d", plan.Processors)
		}
		line("  with the plan: %s", measured(plan.Rate))
		line("  without it:    %s", measured(plan.PlainRate))
	}
	if r.SitesReached > 0 {
		line("  tried %s on %s, holding %d of the %s that ran", plural.Count(r.SearchRuns, "schedule"),
			strings.Join(orAll(r.Tests), ", "), r.SitesHeld, plural.Count(r.SitesReached, "statement"))
	}
	for _, place := range r.Unreached {
		line("  no run reached `%s` at %s: check the commit, and that the command selects the test", place.Statement, place)
	}
	if len(r.Broken) > 0 {
		line("  with no pause, these fail too: %s. If a script sets something up for them, run racedesk inside it.", strings.Join(r.Broken, ", "))
	}
	if len(r.Sensitive) > 0 {
		line("  sensitive to timing: %s", strings.Join(r.Sensitive, ", "))
	}
	for _, other := range r.Others {
		line("  also fired: %s", other)
	}
	if r.Replay != "" {
		line("")
		line("To replay it:")
		line("  %s", r.Replay)
	}
	return out.String()
}

func orAll(tests []string) []string {
	if len(tests) == 0 {
		return []string{"all tests"}
	}
	return tests
}
