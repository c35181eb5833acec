package loom

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/racedesk/racedesk/internal/job/probe"
	"github.com/racedesk/racedesk/internal/text/lazyregexp"
)

// A failed binary's output is copied to a file beside its record.
const (
	copySuffix   = ".output"
	errorsSuffix = ".stderr" + copySuffix
	longestCopy  = 64 << 20
)

var harnessStart = lazyregexp.New(`(?m)^running \d+ tests?\n`)

// joinCopies puts standard error where a terminal would show it: two pipes keep no order, and a
// panic explains its test's failure only if it comes before the result.
func joinCopies(record string) error {
	stdout, err := os.ReadFile(record + copySuffix)
	stderr, stderrErr := os.ReadFile(record + errorsSuffix)
	if err = errors.Join(err, stderrErr); err != nil || len(stderr) == 0 {
		return err
	}
	at := 0
	if start := harnessStart.FindIndex(stdout); start != nil {
		at = start[1]
	}
	return os.WriteFile(record+copySuffix, slices.Concat(stdout[:at], stderr, stdout[at:]), 0o600)
}

// WriteReports adds the output of failed binaries whose panics never reached the log.
func (p *loomProbe) WriteReports(log io.Writer) error {
	entries, err := os.ReadDir(p.job.Scratch)
	var logged map[string]bool
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) != copySuffix {
			continue
		}
		if logged == nil {
			logged = panicsIn(p.job.Log)
		}
		path := filepath.Join(p.job.Scratch, entry.Name())
		panics, shown := panicsIn(path), false
		for heading := range panics {
			shown = shown || logged[heading]
		}
		if len(panics) > 0 && !shown {
			err = errors.Join(err, probe.CopyFile(log, path))
		}
	}
	return err
}

// panicsIn collects the openings of panics, which name the test and its thread.
func panicsIn(path string) map[string]bool {
	headings := map[string]bool{}
	_ = probe.EachLine(path, func(line string) {
		if heading := panicked.FindString(line); heading != "" {
			headings[heading] = true
		}
	})
	return headings
}

// cappedWriter drops what is over its limit, and never fails the test whose output it copies.
type cappedWriter struct {
	mu   sync.Mutex
	w    io.Writer
	left int
}

func (c *cappedWriter) Write(data []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	kept := data[:min(len(data), c.left)]
	c.left -= len(kept)
	_, _ = c.w.Write(kept)
	return len(data), nil
}
