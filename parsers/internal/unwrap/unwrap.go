// Package unwrap turns the text of a CI log back into the lines that the programs printed. It
// undoes colour codes, JSON log lines, go test -json and JUnit XML, and knows no detector.
package unwrap

import (
	"bytes"
	"errors"
	"io"
)

// Line is one printed line, with no control sequences and no blanks at its end.
type Line struct {
	// Text is valid only until the Sink returns.
	Text []byte
	// Number is the line of the log in which it ended, from 1.
	Number int
	// Source tells apart the streams that a wrapper names, such as packages or containers.
	Source string
	// Package is the Go package, under go test -json.
	Package string
	// Test is the test that last spoke, under go test -json. It is valid as long as Text.
	Test []byte
	// Cued is false where the line is known to hold no cue.
	Cued bool
}

// Sink takes what is found in a log.
type Sink interface {
	Line(line *Line)
	// PlainLines offers several lines that need no unwrapping and hold no cue, the first with that
	// number. If the sink does not take them, it is given each by itself.
	PlainLines(text []byte, number int) (taken bool)
	JUnit(event JUnitEvent)
	// Interesting reports whether text holds something that the sink would act on. It picks the
	// message out of a JSON line whose field names are not known.
	Interesting(text []byte) bool
	// Idle reports whether the sink has no use for a line without a cue.
	Idle() bool
	// Stopped reports whether the sink wants no more.
	Stopped() bool
}

const (
	// maxLine is the longest line that is read whole. A longer one is read in pieces.
	maxLine = 1 << 20
	// lineTail is kept whole at the end of a long line, where a report may have started.
	lineTail = 4 << 10
	// maxDepth bounds wrappers within wrappers, such as go test -json in a container's JSON log.
	maxDepth = 3
)

type reader struct {
	sink   Sink
	cues   *Cues
	number int
	// line, plain and unescaped are reused from one line to the next.
	line      Line
	plain     []byte
	unescaped [maxDepth][]byte
	json      jsonLogs
	junit     *junitFile
}

// Read passes the lines of text to sink, but for those without a cue while it is idle.
func Read(text io.Reader, cues *Cues, sink Sink) error {
	r := &reader{sink: sink, cues: cues, number: 1}
	blocks := &blockReader{from: text, cues: cues, ring: rings.Get().(*ring), size: firstRead}
	defer blocks.ring.release()
	defer r.flush()
	for !sink.Stopped() {
		b := blocks.next()
		switch {
		case b == nil && errors.Is(blocks.err, io.EOF):
			return nil
		case b == nil:
			return blocks.err
		case b.piece:
			r.physicalLine(b.text, false)
		default:
			r.wholeLines(b.text, b.spots)
		}
	}
	return nil
}

// wholeLines reads lines that end in a newline, or at the end of the log.
func (r *reader) wholeLines(text []byte, spots []spot) {
	from, quoted := 0, bytes.IndexByte(text, '"') >= 0
	tagged := indexStarting(text, junitStart) >= 0
	for _, s := range spots {
		if int(s.start) > from {
			r.plainLines(text[from:s.start], quoted)
		}
		if line := text[s.start:s.end]; s.dirty || r.junit != nil || tagged && startsJUnit(line) {
			r.physicalLine(line, true)
		} else if line = TrimEnd(line); !quoted {
			r.emit(line, origin{}, s.cued)
		} else if !r.readTestEvent(line, s.cued) {
			r.clean(line, origin{}, s.cued)
		}
		if from = int(s.end); from < len(text) {
			from, r.number = from+1, r.number+1
		}
	}
	r.plainLines(text[from:], quoted)
}

// plainLines takes quoted as false where the text is known to have no quotation mark.
func (r *reader) plainLines(text []byte, quoted bool) {
	if r.junit == nil && r.sink.Idle() {
		r.number += bytes.Count(text, []byte("\n"))
		return
	}
	quoted = r.junit != nil || quoted && bytes.IndexByte(text, '"') >= 0
	taken := !quoted && r.sink.PlainLines(text, r.number)
	for len(text) > 0 {
		if taken || r.junit == nil && r.sink.Idle() {
			r.number += bytes.Count(text, []byte("\n"))
			return
		}
		end := lineEnd(text, 0)
		if r.junit != nil {
			r.physicalLine(text[:end], true)
		} else if line := TrimEnd(text[:end]); quoted {
			r.clean(line, origin{}, false)
		} else if len(line) > 0 {
			r.emit(line, origin{}, false)
		}
		if end == len(text) {
			return
		}
		text, r.number = text[end+1:], r.number+1
	}
}

func (r *reader) physicalLine(text []byte, whole bool) {
	if r.junit == nil && startsJUnit(text) {
		r.junit = &junitFile{reader: r}
	}
	if r.junit != nil {
		if text = r.junit.read(text, whole); !r.junit.ended {
			return
		}
		r.junit = nil
	}
	r.printed(text, origin{})
}

// origin says which wrappers a text came out of.
type origin struct {
	source, pkg string
	test        []byte
	depth       int
}

// printed reads one line that a program printed, which may be a wrapper's line in turn.
func (r *reader) printed(text []byte, from origin) {
	text = TrimEnd(text)
	// A carriage return starts the line again, as a progress bar does.
	for {
		end := bytes.IndexByte(text, '\r')
		if end < 0 {
			break
		}
		r.unwrapped(text[:end], from)
		text = text[end+1:]
	}
	r.unwrapped(text, from)
}

func (r *reader) unwrapped(text []byte, from origin) {
	r.clean(TrimEnd(withPlainSpaces(r.withoutEscapes(text))), from, true)
}

// clean reads a line with nothing left to remove from it.
func (r *reader) clean(text []byte, from origin, cued bool) {
	if len(text) > 0 && (from.depth == maxDepth || !r.structuredLine(text, from)) {
		r.emit(text, from, cued)
	}
}

func (r *reader) emit(text []byte, from origin, cued bool) {
	line := &r.line
	line.Text, line.Number, line.Cued = text, r.number, cued
	line.Source, line.Package, line.Test = from.source, from.pkg, from.test
	r.sink.Line(line)
}

func (r *reader) flush() {
	if r.junit != nil {
		r.junit.endLine()
	}
	r.flushJSON()
}

// TrimEnd removes the blanks and control bytes at the end of a line.
func TrimEnd(text []byte) []byte {
	for len(text) > 0 && text[len(text)-1] <= ' ' {
		text = text[:len(text)-1]
	}
	return text
}
