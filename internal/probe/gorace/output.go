package gorace

import (
	"bytes"
	"io"
	"regexp"
	"strings"
)

const (
	indent = "    "
	// maxLine is where a line with no end is cut, to bound memory.
	maxLine = 1 << 20
)

// logLine is the first line of what t.Log, t.Error and their like print.
var logLine = regexp.MustCompile(`^    \S+:\d+: `)

// output passes a binary's output on, and counts its tests on the way.
type output struct {
	*tally
	// console is what go test reads, and transcript is racedesk's copy of the same.
	console, transcript io.Writer
	// quiet is true when racedesk asked for verbose output and the user did not. The output is
	// then turned back into what the binary would have printed.
	quiet bool
	// before is called with each line before that is passed on.
	before func(line string)

	partial []byte
	// logs holds what each running test has logged, which is shown only if it fails.
	logs map[string]*strings.Builder
	err  error
}

func (o *output) Write(data []byte) (int, error) {
	for line := range bytes.Lines(data) {
		o.partial = append(o.partial, line...)
		if line[len(line)-1] == '\n' || len(o.partial) > maxLine {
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
	if mark := strings.LastIndex(line, frameMark); mark > 0 && strings.TrimSpace(line[:mark]) != "" {
		o.emit(line[:mark])
		line = line[mark:]
	}
	plain := strings.Replace(line, frameMark, "", 1)
	text := strings.TrimRight(plain, "\r\n")
	if o.before != nil {
		o.before(text)
	}
	ended := o.read(text)

	switch {
	case !o.quiet:
		o.emit(line)
	case ended != "":
		o.report(ended, plain)
	case plain != line && strings.HasPrefix(plain, "=== "):
	case strings.HasPrefix(text, "Benchmark") && text == o.speaker:
	case o.logged(text):
		o.logOf(o.speaker).WriteString(plain)
	default:
		o.emit(plain)
	}
}

func (o *output) logged(line string) bool {
	if o.speaker == "" || strings.HasPrefix(o.speaker, "Benchmark") {
		return false
	}
	return logLine.MatchString(line) || o.logs[o.speaker] != nil && strings.HasPrefix(line, indent+indent)
}

// report prints a failed test with its log, or hands both to its parent, as package testing does.
func (o *output) report(test, result string) {
	block := result + o.logOf(test).String()
	delete(o.logs, test)
	if !strings.Contains(result, "--- FAIL: ") {
		return
	}
	parent := o.tests[test].parent
	if parent == "" {
		o.emit(block)
		return
	}
	for line := range strings.Lines(block) {
		o.logOf(parent).WriteString(indent + line)
	}
}

func (o *output) logOf(test string) *strings.Builder {
	if o.logs == nil {
		o.logs = map[string]*strings.Builder{}
	}
	if o.logs[test] == nil {
		o.logs[test] = &strings.Builder{}
	}
	return o.logs[test]
}

func (o *output) emit(text string) {
	if _, err := io.WriteString(o.transcript, strings.ReplaceAll(text, frameMark, "")); err != nil {
		o.err = err
	}
	// Whoever reads the console may have gone, as head does. The transcript then has it all.
	_, _ = io.WriteString(o.console, text)
}
