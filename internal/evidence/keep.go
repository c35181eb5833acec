package evidence

import (
	"github.com/racedesk/racedesk/internal/frames"
	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/triage"
)

// A run's conflicts are all kept in full up to the first pair of limits. From there on only one
// with a new fingerprint is, up to the second pair. All are counted.
const (
	maxKept              = 2000
	maxKeptBytes         = 12 << 20
	maxKeptDistinct      = 5000
	maxKeptDistinctBytes = 24 << 20
)

type keeper struct {
	count, bytes int
	// first says where the first report with each fingerprint is kept.
	first map[string]position
}

type position struct{ log, report int }

// add files a conflict of the last of the logs.
func (k *keeper) add(logs []triage.Log, conflict parsers.Conflict) {
	log := &logs[len(logs)-1]
	fingerprint := triage.Fingerprint(conflict)
	first, seen := k.first[fingerprint]
	switch {
	case seen && (k.count >= maxKept || k.bytes >= maxKeptBytes):
		report := &logs[first.log].Reports[first.report]
		report.Repeats++
		report.Conflict.First = report.Conflict.First || conflict.First
	case k.count >= maxKeptDistinct || k.bytes >= maxKeptDistinctBytes:
		log.Overflow++
	default:
		if k.first == nil {
			k.first = map[string]position{}
		}
		if !seen && fingerprint != "" {
			k.first[fingerprint] = position{len(logs) - 1, len(log.Reports)}
		}
		log.Reports = append(log.Reports, triage.Report{Conflict: conflict, Fingerprint: fingerprint})
		k.count++
		k.bytes += frames.Weight(conflict)
	}
}
