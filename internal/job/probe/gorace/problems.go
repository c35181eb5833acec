package gorace

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/racedesk/racedesk/internal/job/lists"
	"github.com/racedesk/racedesk/parsers"
)

const raceExitCode = "66"

// problems lists the builds and processes that came to a bad end which nothing in the log shows.
// The command's own status cannot be relied on for that: a script may drop it, or a race explain it.
func (p *goProbe) problems(subjects []*sighting, invocations []*hooks, log parsers.Summary) []parsers.Problem {
	var found []parsers.Problem
	if !slices.ContainsFunc(log.Problems, func(shown parsers.Problem) bool { return shown.Kind == parsers.BuildFailed }) {
		for _, goTest := range invocations {
			for _, name := range goTest.Unbuilt {
				found = lists.Add(found, parsers.Problem{Kind: parsers.BuildFailed, Message: "go test could not build " + name})
			}
		}
	}
	if len(log.Problems) > 0 {
		return found
	}
	for _, s := range subjects {
		if what := s.badEnd(p.troubled[s], slices.Contains(p.job.Command, "-failfast")); what != "" {
			found = lists.Add(found, parsers.Problem{Kind: parsers.Crashed, Message: s.Build.Package + " " + what})
		}
	}
	for _, goTest := range invocations {
		failed := func(s *sighting) bool { return s.Hooks == goTest.Path && (s.Status != 0 || !s.Ended) }
		if goTest.Status != 0 && len(goTest.Unbuilt) == 0 && !slices.ContainsFunc(subjects, failed) {
			found = lists.Add(found, parsers.Problem{
				Kind:    parsers.BuildFailed,
				Message: fmt.Sprintf("go test exited with status %d although none of its test binaries failed", goTest.Status),
			})
		}
	}
	return found
}

func (s *sighting) badEnd(own parsed, failFastShows bool) string {
	raced := len(own.conflicts) > 0
	switch {
	case !s.Build.Test && !s.Build.Race:
		return ""
	case !s.Ended:
		return "was killed, or was still running when the command ended"
	case own.fatal(), raced && s.Options.On("halt_on_error"):
		// The report explains the end, and the verdict lets no rule excuse such a run.
		return ""
	case s.FailFast && len(s.Tally.Raced) > 0 && !failFastShows:
		return "stopped at the test that a race failed, since -failfast is set, so later tests never ran"
	case s.Build.Test && !s.Tally.Finished && (s.Status != 0 || s.Tally.Started):
		return fmt.Sprintf("exited with status %d before its tests finished", s.Status)
	case s.Status == 0, len(own.summary.Tests.Failed) > 0:
		return ""
	case raced && s.statusOfRace():
		return ""
	}
	return fmt.Sprintf("exited with status %d, which no report or failed test explains", s.Status)
}

// statusOfRace reports whether the exit status is one that a report causes.
func (s *sighting) statusOfRace() bool {
	return strconv.Itoa(s.Status) == cmp.Or(s.Options["exitcode"], raceExitCode) || s.Status == 1 && (len(s.Tally.Raced) > 0 || s.Tally.RacedOutside)
}

func (p parsed) fatal() bool {
	return slices.ContainsFunc(p.conflicts, func(c parsers.Conflict) bool { return c.Detector == parsers.GoRuntime })
}
