package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/racedesk/racedesk/triage"
)

// The history has bisectCommits after the good one, and the race comes with number bisectCulprit.
const (
	bisectRace      = "testdata/rare/pricecache"
	bisectCommits   = 256
	bisectCulprit   = 171
	bisectPlainRuns = 600
)

// benchBisect traces a rare race through a history in which each commit moves every line, and some do not build.
func benchBisect(l *lab) error {
	m := module{l.path("bisect")}
	report, err := filepath.Abs(filepath.Join(bisectRace, "report.log"))
	hashes, failure := m.writeHistory()
	_, _, unbuilt := m.usage([]string{"go", "test", "-race", "-c", "-o", l.path("plain"), "."})
	if err := errors.Join(err, failure, unbuilt); err != nil {
		return err
	}
	plain := 0
	for range bisectPlainRuns {
		output, _, err := m.run([]string{"GORACE=atexit_sleep_ms=0"}, l.path("plain"))
		if plain += min(len(fingerprintsIn(output)), 1); err != nil {
			return err
		}
	}
	output, _, err := m.usage(slices.Concat([]string{l.binary, "bisect", "--format", "json", "--good", hashes[0], "--bad", "HEAD", report, "--"}, goTest()))
	var found triage.Culprit
	if err := errors.Join(err, json.Unmarshal(output, &found)); err != nil {
		return err
	}
	if found.Commit != hashes[bisectCulprit] {
		return fmt.Errorf("the race came with %s, and bisect says %s", hashes[bisectCulprit], output)
	}
	figure{"plain runs in 200 that show the race", 200 * float64(plain) / bisectPlainRuns, "", fmt.Sprintf("%d of %d", plain, bisectPlainRuns)}.atMost(1)
	figure{"runs to find a plan", float64(found.SearchRuns), "", ""}.show()
	figure{"runs through 256 commits", float64(found.Runs), "", fmt.Sprintf("confidence %.4f", found.Confidence)}.atMost(60)
	return nil
}

func (m module) writeHistory() (hashes []string, err error) {
	git := func(args ...string) string {
		output, status, failure := m.run(nil, append([]string{"git", "-c", "user.name=bench", "-c", "user.email=bench@example.com"}, args...)...)
		if err = errors.Join(err, failure); status != 0 {
			err = errors.Join(err, fmt.Errorf("git %s: %s", args[0], output))
		}
		return strings.TrimSpace(string(output))
	}
	err = os.MkdirAll(m.dir, 0o755)
	git("init", "--quiet")
	for n := 0; n <= bisectCommits && err == nil; n++ {
		twin := "fixed"
		if n >= bisectCulprit {
			twin = "racy"
		}
		files, _ := filepath.Glob(filepath.Join(bisectRace, twin, "*"))
		for _, file := range files {
			text, unread := os.ReadFile(file)
			// The last commit has the lines of the report.
			head, tail := strings.Repeat("\n", bisectCommits-n), ""
			if n%16 == 0 && n%bisectCommits != 0 && strings.HasSuffix(file, ".go") {
				tail = "does not build\n"
			}
			err = errors.Join(err, unread, m.write(filepath.Base(file), head+string(text)+tail))
		}
		git("add", "--all")
		git("commit", "--quiet", "--message", fmt.Sprint("Commit ", n))
		hashes = append(hashes, git("rev-parse", "HEAD"))
	}
	return hashes, err
}
