package triage

import (
	"fmt"
	"strings"

	"github.com/racedesk/racedesk/internal/text/plural"
)

// checkSchedules fails a run for a crash under pauses, since that schedule is one that the program can take.
func (c *judge) checkSchedules() {
	schedules := c.Record.Schedules
	if schedules == nil {
		return
	}
	for _, program := range schedules.Crashed {
		c.add(CodeTestFailed, program+" crashed under another schedule", "Fix the cause. The log ends with the crash.")
	}
	if len(schedules.Unpaused) > 0 {
		c.warn("The hunt paused nothing in these, as its budget ended, they reached no hook, or they fail when run again: %s.", strings.Join(schedules.Unpaused, ", "))
	}
	if len(schedules.Sensitive) > 0 {
		c.warn("These tests are sensitive to timing: they failed or hung under another schedule, which does not fail the run: %s.",
			strings.Join(schedules.Sensitive, ", "))
	}
}

// scope says how much was tried beyond the command's own run.
func (s *Schedules) scope() string {
	if s == nil {
		return ""
	}
	parts := []string{plural.Count(s.Runs, "further schedule")}
	if s.SitesReached > 0 {
		parts = append(parts, fmt.Sprintf("%d of %s held", s.SitesHeld, plural.Count(s.SitesReached, "sync site")))
	}
	if len(s.Unpaused) > 0 {
		parts = append(parts, plural.Count(len(s.Unpaused), "test program")+" never paused")
	}
	if len(s.Replayed) > 0 {
		parts = append(parts, plural.Count(len(s.Replayed), "plan")+" replayed")
	}
	return joinKnown(", ", append(parts, prefixed("shard ", s.Shard))...)
}
