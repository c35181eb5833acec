package valgrind

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/racedesk/racedesk/internal/job/probe"
	"github.com/racedesk/racedesk/internal/text/lazyregexp"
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
	tagged   = lazyregexp.New(`==(?:[\d:.]+ )?(\d+)==(.*)`)
	xmlLines = lazyregexp.New(`^\s*<`)
	xmlPID   = lazyregexp.New(`^<pid>(\d+)(<)`)
	heading  = lazyregexp.New(`^ Possible data race|^ Conflicting |: lock order `)
	// arguments are escaped, so a secret among them would not be recognised.
	arguments = lazyregexp.New(`== Command: |^\s*<(?:line|arg)>`)
)

// copyTo leaves out the program's own output, which the job chose not to show.
func (s *source) copyTo(log io.Writer) error {
	own := tagged
	if s.xml {
		own = xmlLines
	}
	out := bufio.NewWriter(log)
	_, _ = fmt.Fprintln(out, "racedesk: the console did not show this output of Valgrind")
	err := probe.ReadLines(textOf(s.file), func(line string) {
		if own.MatchString(line) && !arguments.MatchString(line) {
			_, _ = out.WriteString(strings.TrimSuffix(line, "\n") + "\n") // Flush returns the error
		}
	})
	return errors.Join(err, out.Flush())
}

// reading is what the files so far have shown.
type reading struct {
	reports   map[string]bool
	processes map[int]*signs
}

// signs are the parts of one process's output that were seen.
type signs struct{ start, frame, race, summary, clean bool }

func (s *signs) note(text string) {
	s.start = s.start || strings.HasPrefix(text, " Command: ")
	s.frame = s.frame || strings.HasPrefix(text, "    at 0x")
	s.race = s.race || heading.MatchString(text)
	s.summary = s.summary || strings.HasPrefix(text, " ERROR SUMMARY: ")
	s.clean = s.clean || strings.HasPrefix(text, " ERROR SUMMARY: 0 errors")
}

// whole is false where a filter may have let only the last lines through. The summary also counts errors that are no races.
func (s *signs) whole() bool {
	return s != nil && s.summary && (s.clean || s.race || s.start && s.frame)
}

func (r reading) note(line string) {
	for _, pattern := range []*lazyregexp.Regexp{tagged, xmlPID} {
		if m := pattern.FindStringSubmatch(line); m != nil {
			pid, _ := strconv.Atoi(m[1])
			r.processes[pid] = cmp.Or(r.processes[pid], &signs{})
			r.processes[pid].note(m[2])
		}
	}
}

// add reads a file once, and reports whether it has a report that none before it had.
func (r reading) add(file *os.File) (fresh bool, err error) {
	lines, pipe := io.Pipe()
	noted := make(chan error)
	go func() { noted <- probe.ReadLines(lines, r.note) }()
	_, err = parsers.Scan(io.TeeReader(textOf(file), pipe), func(conflict parsers.Conflict) error {
		if conflict.Detector == parsers.Helgrind || conflict.Detector == parsers.DRD {
			key := triage.Fingerprint(conflict) + triage.StacksKey(conflict)
			fresh, r.reports[key] = fresh || !r.reports[key], true
		}
		return nil
	})
	return fresh, errors.Join(err, pipe.Close(), <-noted)
}

func textOf(file *os.File) io.Reader {
	return probe.TextReader(io.NewSectionReader(file, 0, math.MaxInt64))
}
