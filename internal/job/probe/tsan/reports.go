package tsan

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/racedesk/racedesk/internal/job/probe"
	"github.com/racedesk/racedesk/internal/text/lazyregexp"
)

const (
	reportHeading = "WARNING: ThreadSanitizer: "
	reportRule    = "=================="
)

var (
	// noticeHeading opens a report or a list of suppression hits. Both name their process.
	noticeHeading = lazyregexp.New(`(WARNING: ThreadSanitizer: .*|ThreadSanitizer: Matched \d+ suppressions) \(pid=\d+\)`)
	hitCount      = lazyregexp.New(`^\d+ [a-z_]+:`)
	colour        = lazyregexp.New("\x1b\\[[0-9;]*m")
)

// reportCopier writes the notices that the log lacks.
type reportCopier struct {
	log *bufio.Writer
	// logged counts the notices in the log by their heading.
	logged map[string]int
}

// copyReports brings into the log whatever the detector wrote to another place.
func (p *tsanProbe) copyReports(log io.Writer) error {
	copier := reportCopier{log: bufio.NewWriter(log), logged: map[string]int{}}
	err := probe.EachLine(p.job.Log, func(line string) {
		if heading := headingOf(line); heading != "" {
			copier.logged[heading]++
		}
	})
	for _, proc := range p.processes {
		if proc.log != "" {
			_, forked := p.forked.Load(proc.pid)
			err = errors.Join(err, copier.copy(proc.log, !forked))
			p.leaveUsersCopy(proc)
		}
	}
	logs, captures := p.divertedFiles()
	for _, path := range logs {
		pid, _ := strconv.Atoi(strings.TrimPrefix(filepath.Ext(path), "."))
		_, forked := p.forked.Load(pid)
		err = errors.Join(err, copier.copy(path, !forked))
	}
	for _, path := range captures {
		// The command may have removed a file of its own.
		if copyErr := copier.copy(path, false); !errors.Is(copyErr, os.ErrNotExist) {
			err = errors.Join(err, copyErr)
		}
	}
	return errors.Join(err, copier.log.Flush())
}

// divertedFiles lists where reports went when a script chose the options: the runtime's own logs,
// and captures of standard error, which hold other text too.
func (p *tsanProbe) divertedFiles() (logs, captures []string) {
	addLogs := func(options probe.Options, dir string) bool {
		path := options.LogPath()
		if path != "" && path != p.logPath() {
			logs = append(logs, probe.LogFiles(probe.From(dir, path), p.started)...)
		}
		return path != ""
	}
	done := map[[3]string]bool{}
	for _, proc := range p.processes {
		if held, ok := p.heldLogs.Load(proc.pid); ok && held != "" {
			captures = append(captures, held.(string))
		}
		seen := proc.seen
		if seen == nil || done[[3]string{seen.parsed.LogPath(), seen.dir, seen.heldStderr}] {
			continue
		}
		done[[3]string{seen.parsed.LogPath(), seen.dir, seen.heldStderr}] = true
		if !addLogs(seen.parsed, seen.dir) && seen.heldStderr != "" {
			captures = append(captures, seen.heldStderr)
		}
	}
	for _, script := range p.scripted {
		addLogs(probe.Process{Dir: script.dir, Name: script.program, Path: script.program}.Options(script.text), script.dir)
	}
	for _, run := range p.ctests {
		captures = append(captures, run.log)
	}
	slices.Sort(logs)
	slices.Sort(captures)
	return slices.Compact(logs), slices.Compact(captures)
}

func headingOf(line string) string {
	if !strings.Contains(line, "ThreadSanitizer: ") {
		return ""
	}
	return noticeHeading.FindString(line)
}

// copy writes the file's new notices, and if it is the runtime's own log, its other text too.
func (c reportCopier) copy(path string, runtimeLog bool) error {
	const (
		outside = iota
		inReport
		inHits
	)
	inFile := map[string]int{}
	state, isNew := outside, false
	return probe.EachLine(path, func(line string) {
		isRule := strings.TrimSpace(colour.ReplaceAllString(line, "")) == reportRule
		if heading := headingOf(line); heading != "" {
			inFile[heading]++
			if isNew = inFile[heading] > c.logged[heading]; isNew {
				c.logged[heading]++
			}
			// A file that the command printed has brought its other text along, such as the count of reports.
			runtimeLog = runtimeLog && isNew
			if state = inHits; strings.HasPrefix(heading, reportHeading) {
				state, line = inReport, reportRule+"\n"+line
			}
		} else if state == inHits && !hitCount.MatchString(line) {
			state = outside
		}
		_, inMap := mapLine(line)
		if state != outside && isNew || state == outside && runtimeLog && !inMap && !isRule {
			_, _ = c.log.WriteString(strings.TrimSuffix(line, "\n") + "\n") // Flush returns the error
		}
		if isRule {
			state = outside
		}
	})
}

// leaveUsersCopy writes the file that the user's own log_path would have given.
func (p *tsanProbe) leaveUsersCopy(proc *process) {
	who := p.identity(proc)
	options := who.Options(p.job.UserEnv.Get(variable))
	if options.LogPath() == "" {
		return
	}
	var text strings.Builder
	err := probe.EachLine(proc.log, func(line string) {
		if _, inMap := mapLine(line); !inMap {
			text.WriteString(line)
		}
	})
	if text.Len() == 0 {
		return
	}
	path := probe.From(who.Dir, options.LogPath())
	if slices.Contains([]string{"1", "true", "yes"}, options["log_exe_name"]) {
		path += "." + proc.name
	}
	path += "." + strconv.Itoa(proc.pid) + options["log_suffix"]
	if err = errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o750), os.WriteFile(path, []byte(text.String()), 0o600)); err != nil {
		p.warnings = append(p.warnings, fmt.Sprintf("A report is in the log, but could not be written to log_path: %v", err))
	}
}
