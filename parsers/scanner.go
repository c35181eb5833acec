package parsers

import (
	"bytes"
	"slices"
	"sync"

	"github.com/racedesk/racedesk/parsers/internal/needles"
	"github.com/racedesk/racedesk/parsers/internal/unwrap"
)

// scanner reads one log. A line goes first to the reports being read, and otherwise to the
// handler of a marker that it holds. What comes before a marker is the line's prefix, whatever
// wrote it, and tells which stream the line is from.
type scanner struct {
	// line is the line being read.
	line       *unwrap.Line
	reports    []*report
	streams    streamTable
	queue      queue
	summary    summaryBuilder
	names      arena
	goRepeats  goRepeats
	tsanFrames tsanFrames
	matches    matches
	// lastRule is the number of the latest line of "=" signs.
	lastRule int
	// unfolding is true while the lines folded into one are being read.
	unfolding bool

	goSigns  goSigns
	valgrind valgrindProcesses
	// stress is nil until the log says that it is of a stress test.
	stress *stressReader
}

// marker is fixed text that a detector, test runner or build tool prints.
type marker struct {
	text string
	// handle reports whether the line really is the one that the marker suggests.
	handle func(s *scanner, before, after []byte) bool
}

// The markers are indexed on first use, since racedesk is started for each package of a Go job and then reads no log.
var (
	indexOnce  sync.Once
	markers    []marker
	markerSet  *needles.Set
	markerCues *unwrap.Cues
)

func indexMarkers() {
	markers = []marker{{rule, (*scanner).noteRule}}
	for _, detector := range detectors {
		markers = append(markers, detector.markers...)
	}
	markers = slices.Concat(markers, goTestMarkers, nativeTestMarkers, cargoMarkers, nextestMarkers(), problemMarkers())
	texts := make([]string, len(markers))
	for i, m := range markers {
		texts[i] = m.text
	}
	markerSet, markerCues = needles.NewSet(texts), unwrap.NewCues(texts)
}

func newScanner(emit func(Conflict) error) *scanner {
	indexOnce.Do(indexMarkers)
	s := &scanner{line: &unwrap.Line{}, queue: queue{emit: emit}}
	s.streams.end = s.endStream
	return s
}

// Line implements unwrap.Sink.
func (s *scanner) Line(line *unwrap.Line) {
	s.line = line
	if s.stress != nil {
		s.stress.read(s)
	}
	if (len(s.reports) == 0 || !s.continueReport()) && line.Cued {
		s.readMarkers(line.Text)
	}
	if len(s.queue.entries) > 0 && s.queue.mayRelease() {
		s.releaseConflicts()
	}
}

// maxTries bounds the handlers run for one marker in one line, since each may read the whole line.
const maxTries = 4

func (s *scanner) readMarkers(text []byte) {
	var tried []int
	markerSet.Find(text, func(index, at int) bool {
		m := &markers[index]
		if tried != nil && tried[index] == maxTries {
			return false
		}
		if m.handle(s, text[:at], text[at+len(m.text):]) {
			return true
		}
		if len(text) > maxMessage {
			if tried == nil {
				tried = make([]int, len(markers))
			}
			tried[index]++
		}
		return false
	})
}

// Interesting implements unwrap.Sink.
func (s *scanner) Interesting(text []byte) bool {
	return bytes.HasPrefix(text, []byte("panic: ")) ||
		markerSet.Find(text, func(index, _ int) bool { return len(markers[index].text) >= minTellingMarker })
}

// minTellingMarker leaves out short markers, such as "error: ", that any text may hold.
const minTellingMarker = len("=== RUN ")

// Idle implements unwrap.Sink.
func (s *scanner) Idle() bool { return len(s.reports) == 0 && s.stress == nil }

// Stopped implements unwrap.Sink.
func (s *scanner) Stopped() bool { return s.queue.err != nil }

func (s *scanner) endStream(st *stream) {
	s.closeReports(st)
	s.endGoProcess(st, "")
	s.endRustProcess(st)
	s.endNativeTests(st)
}

func (s *scanner) finish() Summary {
	for _, st := range s.streams.all() {
		s.endStream(st)
	}
	s.settleGoSigns()
	if s.stress != nil {
		s.stress.finish(s)
	}
	s.queue.flush()
	return s.summary.build()
}
