package gorace

import (
	"bytes"
	"os"

	"github.com/racedesk/racedesk/internal/job/lists"
	"github.com/racedesk/racedesk/internal/job/probe"
	"github.com/racedesk/racedesk/internal/system/process"
	"github.com/racedesk/racedesk/internal/text/lazyregexp"
)

// unbuiltLine is go test's word on a package that it could not build, in text or in JSON.
var unbuiltLine = lazyregexp.New(`(?:^|"Output":")FAIL(?:\t|\\t)([^\s\\]+) \[(?:build|setup) failed\]`)

// unbuiltWatcher passes go test's output on, and notes the packages that it could not build. Nothing
// else tells of them where a script drops that output and a race explains the exit status.
type unbuiltWatcher struct {
	packages []string
	// line is the start of the line that has no end yet.
	line []byte
}

func (w *unbuiltWatcher) Write(data []byte) (int, error) {
	const longestLine = 2048
	_, _ = os.Stdout.Write(data) // The evidence does not depend on anyone reading.
	for piece := range bytes.Lines(data) {
		w.line = append(w.line, piece[:min(len(piece), longestLine-len(w.line))]...)
		if piece[len(piece)-1] != '\n' {
			continue
		}
		if bytes.Contains(w.line, []byte(" failed]")) {
			if match := unbuiltLine.FindSubmatch(w.line); match != nil {
				w.packages = lists.Add(w.packages, string(match[1]))
			}
		}
		w.line = w.line[:0]
	}
	return len(data), nil
}

// runGoTest runs the real go command, and notes how it ended.
func (h *hooks) runGoTest(command []string, env probe.Env) (process.Relayed, error) {
	process.SurviveClosedOutput()
	watcher := &unbuiltWatcher{}
	relay := process.Relay{Args: command, Env: env, Stdout: watcher}
	stdout, _ := os.Stdout.Stat()
	if stderr, _ := os.Stderr.Stat(); os.SameFile(stdout, stderr) {
		// One pipe keeps the order of the two.
		relay.Stderr = watcher
	}
	ended, err := relay.Run()
	if err != nil {
		return ended, err
	}
	if h.Status = ended.Status; h.Status != 0 {
		h.Unbuilt = watcher.packages
	}
	return ended, writeJSON(h.Path, h)
}
