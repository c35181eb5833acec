package triage

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/racedesk/racedesk/internal/text/plural"
)

// clockSkew is how far a CI machine's clock may be ahead of ours.
const clockSkew = 5 * time.Minute

// checkRecord holds the record against its log and itself. It must come after all other checks.
func (c *judge) checkRecord() {
	record := c.Record
	if claim := c.impossibleResult(); claim != "" {
		c.mismatch("the record says %s, but %s", record.Result, claim)
	}
	if record.StartedAt.After(c.Now.Add(clockSkew)) {
		c.add(CodeRecordMismatch, "the record's started_at, "+record.StartedAt.UTC().Format(time.RFC3339)+", is in the future",
			"Set the clock and the time zone of the machine that ran the job, and run it again.")
	}
	if len(c.Logs) == 0 {
		return
	}
	own := slices.IndexFunc(c.Logs, func(log Log) bool { return strings.EqualFold(log.SHA256, record.LogSHA256) })
	switch {
	case record.LogSHA256 == "" && record.Format > 0:
		c.mismatch("the record has no log_sha256")
	case record.LogSHA256 != "" && own < 0:
		c.mismatch("the log's SHA-256 is %s, but the record says %s", c.Logs[0].SHA256, record.LogSHA256)
	}
	if record.RaceCount != c.verdict.RaceCount && (own < 0 || record.RaceCount != c.Logs[own].conflictCount()) {
		c.mismatch("the log holds %s, but the record's race_count is %d", plural.Count(c.verdict.RaceCount, "conflict"), record.RaceCount)
	}
	if !c.namesFirstConflict(record.FirstConflict) {
		c.mismatch("the log's first conflict is %q, but the record says %q", c.verdict.FirstConflict, record.FirstConflict)
	}
}

func (c *judge) mismatch(format string, args ...any) {
	c.add(CodeRecordMismatch, fmt.Sprintf(format, args...), "Run the job again, and keep its record and log together and unedited.")
}

// impossibleResult says why the record's result cannot have been true. Rules come and go, so a
// result that some set of rules would have given is never a mismatch.
func (c *judge) impossibleResult() string {
	record := c.Record
	switch {
	case record.Result == Passed && len(record.Reasons) > 0:
		return "it lists reasons for not passing"
	case record.Result == Passed && record.ExitCode != 0 && record.RaceCount == 0:
		return fmt.Sprintf("the command exited with status %d", record.ExitCode)
	case record.Result == Passed && record.RaceCount > record.SuppressedCount:
		return "it counts a conflict that was not suppressed"
	case record.Result == Passed || c.verdict.RaceCount > 0 || len(c.Logs) == 0:
		return ""
	case record.Result == Failed && record.ExitCode == 0 && !c.has(CodeFinding, CodeTestFailed):
		return "the command exited with status 0, and the log shows no failure"
	case len(c.verdict.Reasons) == 0 && len(c.verdict.NativeHits) == 0:
		return "nothing in it or in the log shows why"
	}
	return ""
}

// namesFirstConflict allows any frame of a log's first report, because another script, or another
// version of racedesk, may judge otherwise which code is the project's own.
func (c *judge) namesFirstConflict(place string) bool {
	if place == c.verdict.FirstConflict {
		return true
	}
	for _, log := range c.Logs {
		first := slices.IndexFunc(log.Reports, isReported)
		if first < 0 || place == "" {
			continue
		}
		for frame := range accessFrames(log.Reports[first].Conflict) {
			a, b := "/"+strings.TrimPrefix(place, "./"), fmt.Sprintf("/%s:%d", strings.TrimPrefix(frame.File, "./"), frame.Line)
			if frame.File != "" && (strings.HasSuffix(a, b) || strings.HasSuffix(b, a)) {
				return true
			}
		}
	}
	return false
}
