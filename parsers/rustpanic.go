package parsers

import (
	"bytes"
	"slices"
	"strings"

	"github.com/racedesk/racedesk/internal/text/lazyregexp"
	"github.com/racedesk/racedesk/parsers/internal/prefix"
)

var rustPanicMarkers = []marker{
	{" panicked at ", (*scanner).openRustPanic},
	{causality, (*scanner).openBareLoomMessage},
	{deadlockMessage, (*scanner).openBareLoomMessage},
	{"eded maximum number of branches", (*scanner).loomBranchLimit},
}

var (
	panicHeading = lazyregexp.New(`thread '(.*)'(?: \(\d+\))?$`)
	// Before Rust 1.73 the place came after the message, which stood in quotes.
	oldPanicPlace = lazyregexp.New(`', (\S.*:\d+:\d+)$`)
	rustPlaceEnd  = lazyregexp.New(`\.rs:\d+:\d+:`)
	rustFrame     = lazyregexp.New(`^\s*(\d+): +(?:0x[0-9a-f]+ - )?(\S.*)$`)
	rustFramePath = lazyregexp.New(`^\s*at (\S.*:\d+)$`)
)

func (s *scanner) openRustPanic(before, after []byte) bool {
	heading := panicHeading.FindSubmatchIndex(before)
	if heading == nil {
		return false
	}
	if s.unfold(after) {
		return true
	}
	lead := before[:heading[0]]
	// With one test thread and no capture, the panic follows "test NAME ... " on the same line.
	if test, ok := bytes.CutSuffix(lead, []byte(" ... ")); ok {
		if at := cargoTestLine.FindIndex(test); at != nil {
			s.cargoTestResult(test, nil)
			lead = lead[:at[0]]
		}
	}
	var suffix []byte
	if at := rustPlaceEnd.FindIndex(after); at != nil && after[0] != '\'' {
		after, suffix = after[:at[1]], after[at[1]:]
	}
	p := s.startRustPanic(lead, suffix, message(before[heading[2]:heading[3]]))
	if text, old := bytes.CutPrefix(after, []byte("'")); old {
		p.readMessage(reportLine{text: text, sure: true})
	} else {
		p.place = rustPlace(bytes.TrimSuffix(after, []byte(":")))
	}
	return true
}

// quotedPanic is how a should_panic test that expected other words repeats the panic it has printed.
const quotedPanic = "panic message: "

// openBareLoomMessage keeps a message of Loom's whose panic line is lost.
func (s *scanner) openBareLoomMessage(before, _ []byte) bool {
	if bytes.Contains(before, []byte(quotedPanic)) {
		return true
	}
	// Inside a panic that did not take them, these words are the test's own.
	if isProse(before) || slices.ContainsFunc(s.reports, func(r *report) bool {
		_, distance := s.fit(r)
		return r.conflict.Detector == Loom && r.conflict.Kind == "" && distance < prefix.Renamed
	}) {
		return false
	}
	s.startRustPanic(before, nil, "").readMessage(reportLine{text: s.rest(before), sure: true})
	return true
}

func (s *scanner) startRustPanic(before, suffix []byte, thread string) *rustPanic {
	r := s.openReport(before, suffix, Conflict{Detector: Loom})
	process := &r.stream.rust
	if thread == "" || thread == "main" || thread == "<unnamed>" {
		thread = process.speaking
	}
	r.conflict.Test, r.conflict.Package, process.panicking = thread, process.binary, thread
	p := &rustPanic{loomMessage: loomMessage{conflict: &r.conflict}, report: r.entry}
	r.grammar = p
	return p
}

// loomBranchLimit reads "Model exceeded maximum number of branches", once spelt "exeeded".
func (s *scanner) loomBranchLimit(before, _ []byte) bool {
	start := bytes.LastIndex(before, []byte("Model ex"))
	if start < 0 || isProse(before[:start]) {
		return false
	}
	s.problem(ModelBound, s.line.Text[start:])
	return true
}

func rustPlace(text []byte) Frame {
	file, line, column := cutPosition(bytes.TrimSpace(text))
	return Frame{File: message(file), Line: line, Column: column}
}

// rustPanic reads any Rust panic, because every failure of Loom's is one.
type rustPanic struct {
	loomMessage
	report      *entry
	place       Frame
	backtrace   []Frame
	inBacktrace bool
	// lines counts the lines of the message.
	lines int
}

// maxMessageLines bounds the message of a panic whose end has no mark.
const maxMessageLines = 50

func (p *rustPanic) read(line reportLine) reading {
	text := line.text
	if start := bytes.Index(text, []byte("stack backtrace:")); start >= 0 && line.sure && !p.inBacktrace {
		p.inBacktrace = true
		return takenAt(start)
	}
	for _, ending := range []string{"note: run with `RUST_BACKTRACE", "note: Some details are omitted"} {
		if start := bytes.Index(text, []byte(ending)); start >= 0 && line.sure {
			return reading{taken: true, start: start, last: true}
		}
	}
	if p.inBacktrace {
		return p.readBacktrace(line)
	}
	return p.readMessage(line)
}

func (p *rustPanic) readMessage(line reportLine) reading {
	if line.sure {
		if p.lines++; p.lines > maxMessageLines {
			return reading{}
		}
	}
	// Another panic's heading is for its own handler, though an old one holds its message too.
	if len(line.text) == 0 || bytes.Contains(line.text, []byte(" panicked at ")) || bytes.Contains(line.text, []byte(quotedPanic)) {
		return reading{}
	}
	place := oldPanicPlace.FindSubmatchIndex(line.text)
	if place != nil && p.place.File == "" {
		p.place, line.text = rustPlace(line.text[place[2]:]), line.text[:place[0]]
		p.loomMessage.read(line)
		return takenAt(place[0])
	}
	return p.loomMessage.read(line)
}

func (p *rustPanic) readBacktrace(line reportLine) reading {
	if !line.sure {
		return reading{}
	}
	if m := rustFrame.FindSubmatch(line.text); m != nil && number(m[1]) >= len(p.backtrace) {
		if p.report.hasRoom(p.backtrace) {
			function := demangled(rustCrateID.ReplaceAllString(validText(m[2]), ""))
			p.backtrace, p.report.expanded = append(p.backtrace, Frame{Function: function}), max(0, len(function)-len(m[2]))
		}
		return takenAt(0)
	}
	if m := rustFramePath.FindSubmatch(line.text); m != nil && len(p.backtrace) > 0 {
		if frame, place := &p.backtrace[len(p.backtrace)-1], rustPlace(m[1]); !p.report.stackFull {
			frame.File, frame.Line, frame.Column = place.File, place.Line, place.Column
		}
		return takenAt(0)
	}
	return reading{}
}

// finish keeps the first panic of a test if it is Loom's finding. Later ones are its consequences.
func (p *rustPanic) finish(s *scanner, r *report) {
	process, test := &r.stream.rust, r.conflict.Test
	r.dropped = true
	if p.bounded {
		s.summary.addProblem(Problem{Kind: ModelBound, Message: r.conflict.Message, Line: r.conflict.Lines.Start})
	}
	if test != "" && process.panicked[test] {
		return
	}
	process.notePanic(test)
	switch {
	case p.bounded:
		process.failures.explain(test)
		return
	case r.conflict.Kind != "":
		p.complete(p.backtrace)
	case passesThroughModel(p.backtrace) && !p.isFaultOfTest():
		p.completeAssertion(p.place, p.backtrace)
	default:
		return
	}
	r.dropped, r.held, r.conflict.First = false, true, true
	process.failures.explain(test)
	process.wait(r.entry)
	r.stream.noteConflict()
}

func passesThroughModel(backtrace []Frame) bool {
	for _, frame := range backtrace {
		if strings.Contains(frame.Function, "loom::rt::scheduler::spawn_thread") {
			return true
		}
	}
	return false
}

var loomSource = lazyregexp.New(`(?:^|[/\\])(?:loom|generator)(?:-\d[^/\\]*)?[/\\]src[/\\]`)

// isFaultOfTest reports whether Loom itself panicked, as it does when a model is wrongly written.
func (p *rustPanic) isFaultOfTest() bool { return loomSource.MatchString(p.place.File) }
