package runner

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/racedesk/racedesk/internal/job/probe"
	"github.com/racedesk/racedesk/internal/text/lazyregexp"
	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/triage"
)

var junitFlag = lazyregexp.New(`--junit-?(?:xml|file)[= ]([^\s;&|$'"]+)(?:[\s;]|$)`)

// stressTest is what a run needs to know of a workload that is a stress test.
type stressTest struct {
	// patterns are absolute, and match the JUnit files that the command writes.
	patterns []string
	// stale holds the time of each such file before the command ran.
	stale map[string]time.Time
}

// startStress heads the log, so that whoever reads it later finds the same invariants in it.
func (r *run) startStress(file io.Writer) (*stressTest, error) {
	test := &stressTest{stale: map[string]time.Time{}}
	for _, pattern := range r.reports {
		test.patterns = append(test.patterns, filepath.Join(r.root, pattern))
	}
	for _, match := range junitFlag.FindAllStringSubmatch(strings.Join(r.Command, " "), -1) {
		if len(r.reports) == 0 {
			test.patterns = append(test.patterns, probe.From(r.Dir, match[1]))
		}
	}
	for _, pattern := range test.patterns {
		for path, written := range filesMatching(pattern) {
			test.stale[path] = written
		}
	}
	_, err := fmt.Fprintln(file, parsers.StressHeading)
	return test, err
}

func filesMatching(pattern string) map[string]time.Time {
	paths, _ := doublestar.FilepathGlob(pattern)
	files := map[string]time.Time{}
	for _, path := range append(paths, pattern) {
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			files[path] = info.ModTime()
		}
	}
	return files
}

// finishStress adds to the log that the workload hung, and the reports that this run wrote.
func (r *run) finishStress(test *stressTest, file io.Writer) error {
	var fresh []string
	for _, pattern := range test.patterns {
		before := len(fresh)
		for path, written := range filesMatching(pattern) {
			if !written.Equal(test.stale[path]) {
				fresh = append(fresh, path)
			}
		}
		if len(fresh) == before && r.record.Ending == triage.Exited {
			r.record.Problems = append(r.record.Problems, parsers.Problem{
				Kind: parsers.Crashed, Message: "the command did not write the report " + r.shown(pattern),
			})
		}
	}
	return r.redacted(file, func(w io.Writer) (err error) {
		if r.record.Ending == triage.TimedOut {
			_, err = fmt.Fprintf(w, "\n%s%s\n", parsers.HangHeading, r.record.Workload.Name)
		}
		slices.Sort(fresh)
		for _, path := range slices.Compact(fresh) {
			err = cmp.Or(err, copyReport(w, path))
		}
		return err
	})
}

func copyReport(w io.Writer, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	text, err := parsers.Decode(file)
	if err != nil {
		return fmt.Errorf("the report %s: %w", path, err)
	}
	_, err = io.Copy(w, io.MultiReader(strings.NewReader("\n"), text, strings.NewReader("\n")))
	return errors.Join(err, text.Close())
}

// noteOwnFailures tells the log of the Go tests that fail with race reports off too, whose
// invariants a race would otherwise stand in for, and reads it again.
func (r *run) noteOwnFailures(seen *detection) error {
	var lines string
	for _, rerun := range r.record.Reruns {
		if !rerun.Passed && rerun.Doubt == "" {
			lines += "\n" + parsers.OwnFailureHeading + rerun.Package + " " + rerun.Test + "\n"
		}
	}
	if lines == "" {
		return nil
	}
	file, err := os.OpenFile(r.logPath(), os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	_, err = file.WriteString(r.redactor.String(lines))
	if err = errors.Join(err, file.Close()); err != nil {
		return err
	}
	seen.logs, err = r.readLog()
	return err
}
