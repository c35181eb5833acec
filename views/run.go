package views

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/racedesk/racedesk/internal/text/lazyregexp"
	"github.com/racedesk/racedesk/internal/text/printable"
	"github.com/racedesk/racedesk/triage"
)

// RunDetail is a run with the verdict that its logs give.
type RunDetail struct {
	Run     triage.Run
	Verdict triage.Verdict
	// Clusters maps the fingerprint of each finding to its cluster.
	Clusters map[string]triage.ID
}

// onlyMarkedNames matches text whose backticks all stand around whole words. Others are from a log or a test's name, and stay.
var onlyMarkedNames = lazyregexp.New("^([^`]|(^|[ (])`[^`]+`\\B)*$")

// reasonGroup is neighbouring reasons with one code and one remedy, which is then said once.
type reasonGroup struct {
	code     triage.Code
	messages []string
	remedy   string
}

func groupReasons(reasons []triage.Reason) []reasonGroup {
	var groups []reasonGroup
	for i, reason := range reasons {
		if i == 0 || reason.Code != reasons[i-1].Code || reason.Remedy != reasons[i-1].Remedy {
			groups = append(groups, reasonGroup{code: reason.Code, remedy: visible(reason.Remedy)})
		}
		last := &groups[len(groups)-1]
		last.messages = append(last.messages, capitalised(visible(reason.Message)))
	}
	return groups
}

func (g reasonGroup) tone() tone { return resultTone(triage.ResultOf([]triage.Reason{{Code: g.code}})) }

func findingTitle(finding triage.Finding) string {
	if finding.Conflict.Unreported {
		return "A race whose report is not in the log"
	}
	return capitalised(visible(triage.NamedTitle(finding.Conflict)))
}

// recordCommand pastes into a shell as the command that ran.
func recordCommand(record *triage.Record) string {
	words := make([]string, len(record.Command))
	for i, word := range record.Command {
		words[i] = printable.ShellWord(word)
	}
	return strings.Join(words, " ")
}

func recordDuration(record *triage.Record) string {
	return (time.Duration(record.DurationMS) * time.Millisecond).Round(100 * time.Millisecond).String()
}

func recordOptions(record *triage.Record) string {
	var options []string
	for _, name := range slices.Sorted(maps.Keys(record.DetectorOptions)) {
		options = append(options, name+"="+printable.ShellWord(record.DetectorOptions[name]))
	}
	return strings.Join(options, " ")
}
