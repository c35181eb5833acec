package parsers

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/racedesk/racedesk/parsers/internal/prefix"
)

const (
	// rule opens and closes the reports of Go and ThreadSanitizer.
	rule = "=================="
	// maxOpenReports is more than the processes that one CI job runs at once.
	maxOpenReports = 64
	// maxIdleLines is how much other output may come between two lines of a report.
	maxIdleLines = 20_000
	// maxReportBytes bounds memory. A longer report is kept as far as this, and is incomplete.
	maxReportBytes = 4 << 20
	// lineWeight is the memory that a line may take beside its text, as a frame or an access.
	lineWeight = 96
	// maxFrames is four times what ThreadSanitizer prints of a stack, and more than Go does.
	maxFrames = 1024
)

// grammar reads the lines of one report, after its heading.
type grammar interface {
	read(line reportLine) reading
	// finish completes the conflict, or drops it if the heading was only words.
	finish(s *scanner, r *report)
}

// reportLine is a line offered to a grammar.
type reportLine struct {
	// text is what follows the prefix. It is the whole line when that has another shape.
	text []byte
	// sure is true when the prefix is that of the report. Otherwise a grammar takes only lines
	// that nothing but a report could have printed.
	sure bool
	// exact is true when not even a number in the prefix has changed.
	exact bool
}

// reading is a grammar's answer to a line.
type reading struct {
	taken bool
	// start is where the report's own text begins in the line.
	start int
	// last is true for the line that ends the report.
	last bool
}

func takenAt(start int) reading { return reading{taken: true, start: start} }

// report is a report whose end has not been read.
type report struct {
	*entry
	grammar grammar
	stream  *stream
	prefix  prefix.Template
	// suffix starts the text that a wrapper puts after each line.
	suffix []byte
	// continued is true once a line after the heading has been read.
	continued bool
	// plausible is true when the heading alone is evidence of a report.
	plausible bool
}

// openReport starts a report at the current line, whose heading lies between before and after.
func (s *scanner) openReport(before, after []byte, conflict Conflict) *report {
	st := s.stream(before)
	for _, open := range slices.Clone(s.reports) {
		if _, distance := open.prefix.Match(s.line.Text); open.stream == st && distance == 0 {
			s.closeReport(open)
		}
	}
	if len(s.reports) == maxOpenReports {
		s.closeReport(s.reports[0])
	}
	conflict.Lines = LineRange{s.line.Number, s.line.Number}
	r := &report{entry: s.queue.add(conflict), stream: st, prefix: prefix.NewTemplate(before), suffix: suffixStart(after)}
	r.open, st.reported = true, true
	if s.followsRule() {
		r.plausible = (len(after) == 0 || r.suffix != nil) && !isTestLog(before)
	} else {
		r.plausible = len(after) == 0 && !s.isSentence(before)
	}
	s.reports = append(s.reports, r)
	return r
}

// suffixStart returns the part of a heading's suffix that the next lines will repeat: its marks
// and first word, as in `" container` of logfmt. Text that starts with a word is no suffix.
func suffixStart(after []byte) []byte {
	word := bytes.IndexFunc(after, isWordRune)
	if word < 0 {
		return bytes.Clone(after)
	}
	if len(bytes.Trim(after[:word], " ")) == 0 {
		return nil
	}
	length := bytes.IndexFunc(after[word:], func(r rune) bool { return !isLetter(r) })
	if length < 0 {
		return bytes.Clone(after)
	}
	return bytes.Clone(after[:word+length])
}

// continueReport offers the current line to the open reports whose prefix is nearest to its own.
func (s *scanner) continueReport() bool {
	if oldest := s.reports[0]; s.line.Number-oldest.conflict.Lines.End > maxIdleLines {
		s.closeReport(oldest)
	}
	if len(s.reports) == 1 {
		start, distance := s.fit(s.reports[0])
		return s.offer(s.reports[0], start, distance)
	}
	nearest := prefix.Unlike
	for _, r := range s.reports {
		_, distance := s.fit(r)
		nearest = min(nearest, distance)
	}
	for _, r := range slices.Backward(s.reports) {
		if start, distance := s.fit(r); distance <= nearest && s.offer(r, start, distance) {
			return true
		}
	}
	// Until a second line confirms it, a prefix may be other output that lacked a newline.
	for _, r := range slices.Backward(s.reports) {
		if start, distance := s.fit(r); distance > nearest && !r.continued && s.offer(r, start, distance) {
			return true
		}
	}
	return false
}

// fit returns where the current line's prefix ends and how far it is from that of r.
func (s *scanner) fit(r *report) (start, distance int) {
	if r.stream.source != s.line.Source {
		return 0, prefix.Unlike
	}
	// Having no prefix fits every line, so it ranks behind a prefix with the right names.
	if r.prefix.Empty() {
		return 0, prefix.Renamed - 1
	}
	return r.prefix.Match(s.line.Text)
}

// sameStream reports whether the current line, whose numbered prefix has the names of r's, is of r's stream.
func (s *scanner) sameStream(r *report, start, distance int) bool {
	st := s.stream(s.line.Text[:start])
	if distance == 0 && st != r.stream {
		// The report began before its stream could be told from another.
		r.stream, st.reported = st, true
	}
	return st == r.stream
}

func (s *scanner) offer(r *report, start, distance int) bool {
	if r.stream.source != s.line.Source {
		return false
	}
	text := s.line.Text[start:]
	if len(r.suffix) > 0 {
		if end := bytes.LastIndex(text, r.suffix); end >= 0 {
			text = bytes.TrimRight(text[:end], " \t")
		}
	}
	answer := r.grammar.read(reportLine{
		text:  text,
		sure:  distance < prefix.Renamed && (!r.prefix.Numbered || s.sameStream(r, start, distance)),
		exact: distance == 0 || r.prefix.Empty(),
	})
	if !answer.taken {
		return false
	}
	if distance == prefix.Unlike && !r.continued {
		r.prefix, r.stream = prefix.NewTemplate(text[:answer.start]), s.stream(text[:answer.start])
		r.stream.reported = true
	} else if distance != prefix.Unlike && !r.prefix.Empty() {
		r.prefix.Learn(s.line.Text)
	}
	r.extend(s.line.Number)
	if !r.stackFull {
		s.queue.grow(r.entry, len(text)+r.expanded+lineWeight)
		r.expanded = 0
	}
	if tooLong := r.size > maxReportBytes; answer.last || tooLong {
		r.cut = r.cut || tooLong
		s.closeReport(r)
	}
	return true
}

// extend says that a line belongs to the report.
func (r *report) extend(line int) {
	r.continued, r.stream.printing, r.conflict.Lines.End = true, true, line
}

func (s *scanner) closeReport(r *report) {
	s.reports = slices.DeleteFunc(s.reports, func(open *report) bool { return open == r })
	r.open = false
	if r.grammar.finish(s, r); r.cut {
		r.conflict.Complete = false
		r.conflict.Hint = fmt.Sprintf("The report is too large to keep whole. The limits are %d frames in a stack and %d MiB in all.", maxFrames, maxReportBytes>>20)
	}
}

// hasRoom reports whether a stack of the report can take another frame. The innermost are kept.
func (e *entry) hasRoom(stack []Frame) bool {
	e.stackFull = len(stack) >= maxFrames
	e.cut = e.cut || e.stackFull
	return !e.stackFull
}

// closeReports ends the reports of a stream whose process has ended.
func (s *scanner) closeReports(st *stream) {
	for i := 0; i < len(s.reports); {
		if s.reports[i].stream == st {
			s.closeReport(s.reports[i])
		} else {
			i++
		}
	}
}

func (s *scanner) noteRule(_, after []byte) bool {
	s.lastRule = s.line.Number
	return len(bytes.TrimLeft(after, "=")) == 0
}

// followsRule reports whether the current line comes right after a rule. A rule and a heading
// inside one JSON or XML line have the same number.
func (s *scanner) followsRule() bool { return s.lastRule > 0 && s.line.Number-s.lastRule <= 1 }

// ruleAt returns where a closing rule starts in text, or -1. A longer one is a banner's.
func ruleAt(text []byte) int {
	start := len(text) - len(rule)
	if start < 0 || string(text[start:]) != rule || start > 0 && text[start-1] == '=' {
		return -1
	}
	return start
}
