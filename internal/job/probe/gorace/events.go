package gorace

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/racedesk/racedesk/internal/job/gobuild"
	"github.com/racedesk/racedesk/internal/job/probe"
)

// processDir is the folder that one binary and its children write to.
type processDir string

// make lets any user write there who knows the path, since a test may start a child as another user.
func (d processDir) make(h *hooks) error {
	err := errors.Join(os.Mkdir(string(d), 0o700), os.Chmod(string(d), 0o711))
	for _, name := range []string{gobuild.ReportsDir, gobuild.StderrDir} {
		err = errors.Join(err, os.Mkdir(d.file(name), 0o700), os.Chmod(d.file(name), os.ModeSticky|0o733))
	}
	if runtime.GOOS != "windows" {
		err = errors.Join(err, os.Symlink(h.script(toolHook), d.file(gobuild.ToolexecLink)))
	}
	for _, name := range []string{gobuild.EventsFile, gobuild.ChildrenFile} {
		err = errors.Join(err, os.WriteFile(d.file(name), nil, 0o600), os.Chmod(d.file(name), 0o622))
	}
	return err
}

func (d processDir) file(name string) string { return filepath.Join(string(d), name) }

func (d processDir) reports() string { return d.file(gobuild.ReportsDir) }

func (d processDir) logPath() string { return filepath.Join(d.reports(), gobuild.ReportsName) }

// readEvents replaces what the output showed of the tests with what the hooks wrote, if they ran.
// It returns the GORACE that the binary got.
func (t *tally) readEvents(dir processDir) (gorace string, err error) {
	// The first process is the binary. The others are copies that it started, whose tests count only
	// if it ran none itself: a helper may well fail or exit early.
	var first string
	var own, copies tally
	err = probe.EachLine(dir.file(gobuild.EventsFile), func(line string) {
		pid, line, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		event, text, _ := strings.Cut(line, " ")
		if first == "" {
			first, gorace = pid, text
		}
		if mark, isMark := strings.CutPrefix(line, gobuild.RanPrefix); isMark {
			t.Marks = append(t.Marks, mark)
		} else if pid == first {
			own.event(event, text)
		} else {
			copies.event(event, text)
		}
	})
	if first == "" {
		return "", err
	}
	if !own.Started && !own.Finished {
		own = copies
		own.testMain = true
	}
	t.Hooked, t.Started, t.Finished, t.testMain = true, own.Started, own.Finished, own.testMain
	t.Benchmarks = own.Benchmarks
	t.Run, t.Passed, t.Skipped, t.Raced, t.tests, t.failures = own.Run, own.Passed, own.Skipped, own.Raced, own.tests, own.failures
	return gorace, err
}

func (t *tally) event(event, test string) {
	if t.failures == nil {
		t.failures = map[string]int{}
	}
	switch event {
	case gobuild.EventRun:
		t.status(event, test)
	case gobuild.EventPass, gobuild.EventFail, gobuild.EventSkip:
		t.result(test, event)
	case gobuild.EventBenchmark:
		t.Benchmarks++
	case gobuild.EventFailure:
		t.failures[test]++
	case gobuild.EventRace:
		t.raced(test)
		t.failures[test]--
	case gobuild.EventTestMain:
		t.testMain = true
	case gobuild.EventEnd:
		t.Finished = true
	}
}
