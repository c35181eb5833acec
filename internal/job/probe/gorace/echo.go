package gorace

import (
	"os"
	"slices"
	"strings"

	"github.com/racedesk/racedesk/internal/text/lazyregexp"
	"github.com/racedesk/racedesk/triage"
)

const echoNote = "racedesk: the job printed a log_path report here that is already above\n"

var raceCountLine = lazyregexp.New(`^Found \d+ data race\(s\)`)

// dropEchoes leaves one copy of a report that is in the log twice: where the exec hook put it, and
// where the job printed its log_path files.
func (p *goProbe) dropEchoes(shown *console) error {
	if shown == nil {
		return nil
	}
	diverted := map[string]int{}
	for s, own := range p.troubled {
		for _, conflict := range own.conflicts {
			if len(s.LogFiles) > 0 {
				diverted[triage.Fingerprint(conflict)]++
			}
		}
	}
	var lines []string
	for _, conflict := range slices.Backward(shown.conflicts) {
		fingerprint, span := triage.Fingerprint(conflict), conflict.Lines
		if diverted[fingerprint] == 0 || shown.unclaimed[fingerprint] == 0 || span.Start == span.End {
			continue
		}
		diverted[fingerprint]--
		shown.unclaimed[fingerprint]--
		if lines == nil {
			text, err := os.ReadFile(p.job.Log)
			if err != nil {
				return err
			}
			lines = slices.Collect(strings.Lines(string(text)))
		}
		if span.End < len(lines) && raceCountLine.MatchString(lines[span.End]) {
			span.End++
		}
		clear(lines[span.Start-1 : span.End])
		lines[span.Start-1] = echoNote
	}
	if lines == nil {
		return nil
	}
	return os.WriteFile(p.job.Log, []byte(strings.Join(lines, "")), 0o600)
}
