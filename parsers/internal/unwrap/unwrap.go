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
}

// Sink takes what is found in a log.
type Sink interface {
	Line(line *Line)
	JUnit(event JUnitEvent)
	// Interesting reports whether text holds something that the sink would act on. It picks the
	// message out of a JSON line whose field names are not known.
	Interesting(text []byte) bool
	// Stopped reports whether the sink wants no more.
	Stopped() bool
}

const (
	// maxLine is the longest line that is read whole. A longer one is read in pieces.
	maxLine   = 1 << 20
	firstRead = 32 << 10
	// lineTail is kept whole at the end of a long line, where a report may have started.
	lineTail = 4 << 10
	// maxDepth bounds wrappers within wrappers, such as go test -json in a container's JSON log.
	maxDepth = 3
)

type reader struct {
	sink   Sink
	number int
	// line, plain and unescaped are reused from one line to the next.
	line      Line
	plain     []byte
	unescaped [maxDepth][]byte
	json      jsonLogs
	junit     *junitFile
}

// Read passes every line of text to sink.
func Read(text io.Reader, sink Sink) error {
	r := &reader{sink: sink, number: 1}
	defer r.flush()
	buffer := make([]byte, 0, firstRead)
	for !sink.Stopped() {
		n, err := text.Read(buffer[len(buffer):cap(buffer)])
		filled := len(buffer)+n == cap(buffer)
		rest := r.wholeLines(buffer[:len(buffer)+n], len(buffer))
		if err != nil {
			r.physicalLine(rest, true)
			if errors.Is(err, io.EOF) {
				return nil
			}
			return err
		}
		if len(rest) == maxLine {
			r.physicalLine(rest[:maxLine-lineTail], false)
			rest = rest[maxLine-lineTail:]
		}
		if filled && cap(buffer) < maxLine {
			buffer = make([]byte, 0, 2*cap(buffer))
		} else if len(rest) == len(buffer)+n {
			buffer = rest
			continue
		}
		buffer = append(buffer[:0], rest...)
	}
	return nil
}

// wholeLines reads the lines that end in text, whose first seen bytes hold no newline, and returns the rest.
func (r *reader) wholeLines(text []byte, seen int) []byte {
	for {
		end := bytes.IndexByte(text[seen:], '\n')
		if end < 0 {
			return text
		}
		r.physicalLine(text[:seen+end], true)
		r.number++
		text, seen = text[seen+end+1:], 0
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
	text = trimEnd(text)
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
	text = trimEnd(withPlainSpaces(r.withoutEscapes(text)))
	if len(text) == 0 {
		return
	}
	if from.depth < maxDepth && r.structuredLine(text, from) {
		return
	}
	r.emit(text, from)
}

func (r *reader) emit(text []byte, from origin) {
	r.line = Line{Text: text, Number: r.number, Source: from.source, Package: from.pkg, Test: from.test}
	r.sink.Line(&r.line)
}

func (r *reader) flush() {
	if r.junit != nil {
		r.junit.endLine()
	}
	r.flushJSON()
}

func trimEnd(text []byte) []byte {
	for len(text) > 0 && text[len(text)-1] <= ' ' {
		text = text[:len(text)-1]
	}
	return text
}
