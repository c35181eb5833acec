// Package parsers reads the output of Go's race detector, ThreadSanitizer, Loom, Helgrind, DRD and Miri into conflicts.
//
// It takes logs as CI keeps them: compressed, coloured, prefixed, interleaved, or wrapped in JSON
// lines or JUnit XML. It makes one pass in bounded memory, and need not be told the detector.
package parsers

import (
	"io"

	"github.com/racedesk/racedesk/parsers/internal/unwrap"
)

// Scan reads a log and calls emit with each conflict, in log order. It stops at the first error
// from emit. If reading fails part-way, what was read is still emitted and summarised.
func Scan(log io.Reader, emit func(Conflict) error) (Summary, error) {
	text, err := Decode(log)
	if err != nil {
		return Summary{}, err
	}
	defer func() { _ = text.Close() }()

	s := newScanner(emit)
	readErr := unwrap.Read(text, markerCues, s)
	summary := s.finish()
	if s.queue.err != nil {
		return summary, s.queue.err
	}
	return summary, readErr
}

// Parse is Scan for a caller that wants every conflict at once.
func Parse(log io.Reader) ([]Conflict, Summary, error) {
	var conflicts []Conflict
	summary, err := Scan(log, func(conflict Conflict) error {
		conflicts = append(conflicts, conflict)
		return nil
	})
	return conflicts, summary, err
}
