package evidence

import (
	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/parsers/frames"
	"github.com/racedesk/racedesk/triage"
)

// A run's conflicts are all kept in full up to maxKept or maxKeptBytes. From there on only one with
// a new fingerprint is, up to maxTotalBytes. Those with a new fingerprint alone stay within the first
// two limits, because storing each as a cluster takes several times its memory. All are counted.
const (
	maxKept       = 2000
	maxKeptBytes  = 8 << 20
	maxTotalBytes = 12 << 20
)

type amount struct{ count, bytes int }

func (a amount) full() bool { return a.count >= maxKept || a.bytes >= maxKeptBytes }

func (a *amount) add(bytes int) { a.count, a.bytes = a.count+1, a.bytes+bytes }

type reportLimiter struct {
	all, distinct amount
	// first says where the first report with each fingerprint is kept.
	first map[string]position
}

type position struct{ log, report int }

// add files a conflict of the last of the logs.
func (l *reportLimiter) add(logs []triage.Log, conflict parsers.Conflict) {
	log := &logs[len(logs)-1]
	fingerprint := triage.Fingerprint(conflict)
	first, seen := l.first[fingerprint]
	switch {
	case seen && l.all.full():
		report := &logs[first.log].Reports[first.report]
		report.Repeats++
		report.Conflict.First = report.Conflict.First || conflict.First
	case l.distinct.full() || l.all.bytes >= maxTotalBytes:
		log.Overflow++
	default:
		if l.first == nil {
			l.first = map[string]position{}
		}
		if !seen && fingerprint != "" {
			l.first[fingerprint] = position{len(logs) - 1, len(log.Reports)}
		}
		log.Reports = append(log.Reports, triage.Report{Conflict: conflict, Fingerprint: fingerprint})
		weight := frames.MemorySize(conflict)
		if l.all.add(weight); !seen {
			l.distinct.add(weight)
		}
	}
}
