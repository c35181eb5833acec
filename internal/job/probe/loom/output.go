package loom

import (
	"bytes"
	"io"
	"strconv"
	"strings"

	"github.com/racedesk/racedesk/internal/text/lazyregexp"
)

// transcript is what a test binary's standard output told.
type transcript struct {
	Passed, Failed []string
	// Listed is true when the harness got as far as naming its tests.
	Listed bool
	Models []explored
}

// explored is one model as Loom logged it.
type explored struct {
	// Test is empty when output was not captured.
	Test       string
	Iterations int
	// Completed is false for a model that was last seen at a checkpoint.
	Completed bool
}

type section int

const (
	running section = iota
	successOutputs
	successNames
	failureOutputs
	failureNames
)

// outputFilter reads the harness's output, and passes on what the user would have seen anyway.
type outputFilter struct {
	out                    io.Writer
	keepLog, hideSuccesses bool

	transcript transcript
	section    section
	test       string
	// line is the unfinished last line, of which sent bytes have been passed on.
	line []byte
	sent int
}

var (
	escape     = lazyregexp.New("\x1b\\[[0-9;]*m")
	logLine    = lazyregexp.New(`(\x1b\[[0-9;]*m)* INFO(\x1b\[[0-9;]*m| )+loom::model(\x1b\[[0-9;]*m)*:.*\n`)
	completed  = lazyregexp.New(`Completed in (\d+) iterations`)
	checkpoint = lazyregexp.New(`={18} Iteration (\d+) ={18}`)
	testHeader = lazyregexp.New(`^---- (.+) stdout ----$`)
)

func (f *outputFilter) Write(data []byte) (int, error) {
	const longestLine = 1 << 20
	var shown bytes.Buffer
	for piece := range bytes.Lines(data) {
		f.line = append(f.line, piece...)
		if bytes.HasSuffix(piece, []byte("\n")) || len(f.line) > longestLine {
			shown.WriteString(f.takeLine())
		}
	}
	// "test NAME ... " must show while the test runs, but a piece of a line to hide must not.
	const heading = "successes:"
	rest, mayBeHeading := f.line[f.sent:], string(f.line) == heading[:min(len(f.line), len(heading))]
	if !f.hiding() && !bytes.ContainsAny(rest, "\x1b") && !mayBeHeading {
		shown.Write(rest)
		f.sent = len(f.line)
	}
	_, err := f.out.Write(shown.Bytes())
	return len(data), err
}

func (f *outputFilter) hiding() bool {
	return f.hideSuccesses && (f.section == successOutputs || f.section == successNames)
}

func (f *outputFilter) takeLine() string {
	unsent := string(f.line[f.sent:])
	f.read(strings.TrimRight(escape.ReplaceAllString(string(f.line), ""), "\r\n"))
	f.line, f.sent = f.line[:0], 0
	switch {
	case f.hiding():
		return ""
	case f.keepLog || !strings.Contains(unsent, "loom::model"):
		return unsent
	}
	return logLine.ReplaceAllString(unsent, "")
}

func (f *outputFilter) read(line string) {
	name, isName := strings.CutPrefix(line, "    ")
	switch {
	case line == "successes:" && f.section == running:
		f.section = successOutputs
	case line == "successes:" && f.section == successOutputs:
		f.section, f.transcript.Listed = successNames, true
	case line == "failures:" && f.section == failureOutputs:
		f.section = failureNames
	case line == "failures:" && f.section != successOutputs:
		f.section = failureOutputs
	case strings.HasPrefix(line, "test result: "):
		f.section, f.test = running, ""
	case isName && f.section == successNames:
		f.transcript.Passed = append(f.transcript.Passed, name)
	case isName && f.section == failureNames:
		f.transcript.Failed = append(f.transcript.Failed, name)
	case testHeader.MatchString(line):
		f.test = testHeader.FindStringSubmatch(line)[1]
	default:
		for _, match := range checkpoint.FindAllStringSubmatch(line, -1) {
			f.progress(match[1], false)
		}
		for _, match := range completed.FindAllStringSubmatch(line, -1) {
			f.progress(match[1], true)
		}
	}
}

// progress continues the last model if it can, and otherwise begins another.
func (f *outputFilter) progress(digits string, done bool) {
	iterations, _ := strconv.Atoi(digits)
	if !done {
		iterations-- // the checkpoint comes before its iteration
	}
	next, models := explored{Test: f.test, Iterations: iterations, Completed: done}, f.transcript.Models
	if last := len(models) - 1; last >= 0 && !models[last].Completed && models[last].Test == f.test && models[last].Iterations < iterations {
		models[last] = next
	} else {
		f.transcript.Models = append(f.transcript.Models, next)
	}
}

func (f *outputFilter) finish() transcript {
	_, _ = io.WriteString(f.out, f.takeLine()) // the binary's own status is what matters now
	return f.transcript
}
