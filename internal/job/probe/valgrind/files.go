package valgrind

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/racedesk/racedesk/internal/job/probe"
	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/triage"
)

// source is a file that may hold reports.
type source struct {
	file    *os.File
	info    os.FileInfo
	xml     bool
	writers []*watched
}

// sources gives each file once.
func (p *valgrindProbe) sources() (all []*source) {
	add := func(file *os.File, xml bool, writers ...*watched) {
		info, err := file.Stat()
		// The times of a file system may be coarser than the clock.
		if err != nil || len(writers) == 0 && info.ModTime().Before(p.started.Add(-20*time.Millisecond)) {
			_ = file.Close()
			return
		}
		if at := slices.IndexFunc(all, func(s *source) bool { return os.SameFile(s.info, info) }); at >= 0 {
			all[at].writers = append(all[at].writers, writers...)
			_ = file.Close()
			return
		}
		all = append(all, &source{file, info, xml, writers})
	}
	searched := map[string]bool{"": true}
	for _, w := range p.processes {
		add(w.held, w.xml, w)
		patterns := []string{w.forked}
		// ctest shows no output of a test that passed, and keeps it above the test's folder.
		for dir := w.dir; w.held == nil && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
			patterns = append(patterns, filepath.Join(dir, "Testing", "Temporary", "LastTest*.log*"))
		}
		for _, pattern := range patterns {
			if searched[pattern] {
				continue
			}
			searched[pattern] = true
			paths, _ := filepath.Glob(pattern)
			for _, path := range paths {
				add(openPlain(path), w.xml)
			}
		}
	}
	return all
}

var (
	tagged   = regexp.MustCompile(`==(?:[\d:.]+ )?(\d+)==(?: ERROR SUMMARY: (\d+) errors|( Possible data race| Conflicting |.*: lock order ))?`)
	xmlLines = regexp.MustCompile(`^\s*<`)
)

// copyTo leaves out the program's own output, which the job chose not to show.
func (s *source) copyTo(log io.Writer) error {
	own := tagged
	if s.xml {
		own = xmlLines
	}
	out := bufio.NewWriter(log)
	_, _ = fmt.Fprintln(out, "racedesk: the console did not show this output of Valgrind")
	err := eachLine(s.file, func(line string) {
		if own.MatchString(line) {
			_, _ = out.WriteString(strings.TrimSuffix(line, "\n") + "\n") // Flush returns the error
		}
	})
	return errors.Join(err, out.Flush())
}

// reading is what the files so far have shown.
type reading struct {
	reports map[string]bool
	// errors holds the count with which each process ended, and reported those of which a report was seen.
	errors   map[int]int
	reported map[int]bool
}

// add reports whether the file has a report that none before it had.
func (r reading) add(file *os.File) (fresh bool, err error) {
	err = eachLine(file, func(line string) {
		if m := tagged.FindStringSubmatch(line); m != nil {
			pid, _ := strconv.Atoi(m[1])
			if r.reported[pid] = r.reported[pid] || m[3] != ""; m[2] != "" {
				r.errors[pid], _ = strconv.Atoi(m[2])
			}
		}
	})
	conflicts, _, failure := parsers.Parse(textOf(file))
	for _, conflict := range conflicts {
		if key := triage.Fingerprint(conflict) + triage.StacksKey(conflict); conflict.Detector == parsers.Helgrind || conflict.Detector == parsers.DRD {
			fresh, r.reports[key] = fresh || !r.reports[key], true
		}
	}
	return fresh, errors.Join(err, failure)
}

// accountsFor reports whether a process's output was seen to its end. A filter may have let only its last line through.
func (r reading) accountsFor(pid int) bool {
	count, ended := r.errors[pid]
	return ended && (count == 0 || r.reported[pid])
}

func textOf(file *os.File) io.Reader {
	return probe.TextReader(io.NewSectionReader(file, 0, math.MaxInt64))
}

func eachLine(file *os.File, visit func(line string)) error {
	return probe.ReadLines(textOf(file), visit)
}
