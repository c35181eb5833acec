package parsers

import (
	"bytes"

	"github.com/racedesk/racedesk/internal/text/lazyregexp"
	"github.com/racedesk/racedesk/parsers/internal/unwrap"
)

var (
	// runOn is the start of an access on the line of a report's heading.
	runOn = lazyregexp.New(`^(?:[^()]*\(.*?pid=\d+\))? +(?:Read|Write|Atomic \w+) (?:at 0x|by |of size )`)
	// These find where the lines of a Go and of a ThreadSanitizer report ended.
	goLineEnd = lazyregexp.New(
		`(DATA RACE|goroutine \d+:|main goroutine:|created at:|\+0x[0-9a-f]+|={18}) +|(\(\)) +([^ ]*/|\w+\.go:|<auto)`)
	tsanLineStart = lazyregexp.New(
		` +(WARNING: |#\d+ |(?:Read|Write|Atomic \w+) of size|Previous |Location is|Thread T\d|Mutex M\d|As if |SUMMARY: |={18})`)
)

// unfolded returns line with its line ends restored, or nil if after, the text that follows a
// report's heading, does not show that the whole report is on this line.
func unfolded(line, after []byte) []byte {
	switch {
	case len(after) == 0:
		return nil
	case bytes.Contains(after, []byte(`\n `)) || bytes.Count(after, []byte(`\n`)) > 1:
		return unwrap.AppendUnescaped(nil, line)
	case bytes.Contains(after, []byte("#012")):
		// This is how syslog writes a newline.
		return bytes.ReplaceAll(line, []byte("#012"), []byte("\n"))
	case !bytes.Contains(after, []byte(" by ")) || !runOn.Match(after):
		return nil
	case bytes.Contains(line, []byte(goRaceHeading)):
		return goLineEnd.ReplaceAll(line, []byte("$1$2\n$3"))
	}
	return tsanLineStart.ReplaceAll(line, []byte("\n$1"))
}

// unfold reads a report that was printed as a quoted string, or pasted where its newlines became
// spaces. It reports whether the current line is one.
func (s *scanner) unfold(after []byte) bool {
	if s.unfolding {
		return false
	}
	outer := s.line
	text := unfolded(outer.Text, after)
	if text == nil {
		return false
	}
	inner := *outer
	s.unfolding, inner.Cued = true, true
	for line := range bytes.Lines(text) {
		if inner.Text = bytes.TrimRight(line, " \t\r\n"); len(inner.Text) > 0 {
			s.Line(&inner)
		}
	}
	s.line, s.unfolding = outer, false
	return true
}
