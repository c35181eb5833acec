package gorace

import (
	"bytes"
	"io"
	"strings"

	"github.com/racedesk/racedesk/internal/job/gobuild"
)

// maxLine is where a line with no end is cut, to bound memory.
const maxLine = 1 << 20

// output passes a binary's output on, and follows its tests on the way.
type output struct {
	*tally
	// console is what go test reads, and transcript is racedesk's copy of the same.
	console, transcript io.Writer
	// before is called with each line before that is passed on.
	before func(line string)

	partial []byte
	err     error
}

func (o *output) Write(data []byte) (int, error) {
	for line := range bytes.Lines(data) {
		o.partial = append(o.partial, line...)
		// A program that is no test has only standard error for its marks.
		if at := bytes.Index(o.partial, []byte(gobuild.RanPrefix)); at >= 0 && line[len(line)-1] == '\n' {
			o.Marks = append(o.Marks, strings.TrimSpace(string(o.partial[at+len(gobuild.RanPrefix):])))
			o.partial = o.partial[:at]
		} else if line[len(line)-1] == '\n' || len(o.partial) > maxLine {
			o.flush()
		}
	}
	return len(data), nil
}

func (o *output) flush() {
	if len(o.partial) == 0 {
		return
	}
	line := string(o.partial)
	o.partial = o.partial[:0]
	text := strings.TrimRight(strings.ReplaceAll(line, frameMark, ""), "\r\n")
	o.read(text)
	if o.before != nil {
		o.before(text)
	}
	o.emit(line)
}

func (o *output) emit(text string) {
	if _, err := io.WriteString(o.transcript, strings.ReplaceAll(text, frameMark, "")); err != nil {
		o.err = err
	}
	// Whoever reads the console may have gone, as head does. The transcript then has it all.
	_, _ = io.WriteString(o.console, text)
}
