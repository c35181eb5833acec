// Package valgrind brings the reports of Helgrind and DRD into the log, wherever a job sends them.
// It never names a detector, so a clean run of either makes no job pass.
package valgrind

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/racedesk/racedesk/internal/job/lists"
	"github.com/racedesk/racedesk/internal/job/probe"
	"github.com/racedesk/racedesk/internal/system/process"
	"github.com/racedesk/racedesk/internal/text/lazyregexp"
	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/triage"
)

// watched is a process under Helgrind or DRD whose reports do not go straight to the console.
type watched struct {
	output
	pid          int
	detector     parsers.Detector
	program, dir string
	// held is the file that it writes to, kept open in case the job removes it. forked matches those of its children.
	held   *os.File
	forked string
}

type valgrindProbe struct {
	job       *probe.Job
	started   time.Time
	processes []*watched
	lost      []triage.Exclusion
}

// New returns the probe for one execution of a command.
func New() probe.Probe { return &valgrindProbe{} }

func (p *valgrindProbe) Arm(_ context.Context, job *probe.Job) error {
	p.job, p.started = job, time.Now()
	return nil
}

var toolExecutable = lazyregexp.New(`^(helgrind|drd)-\w+-linux$`)

// Watch misses no process, as Valgrind takes far longer to start than it takes to be seen.
func (p *valgrindProbe) Watch(ctx context.Context, pid int) {
	var opening sync.WaitGroup
	defer opening.Wait()
	process.Watch(ctx, pid, func(running process.Running) {
		tool := toolExecutable.FindStringSubmatch(filepath.Base(running.Path))
		if tool == nil || running.Nested {
			return
		}
		proc := "/proc/" + strconv.Itoa(running.PID)
		command, _ := os.ReadFile(proc + "/cmdline")
		w := &watched{pid: running.PID, detector: parsers.Detector(tool[1]), dir: running.Dir}
		w.output, w.program = readOptions(tool[1], strings.Split(string(command), "\x00")[1:], running.Dir, running.Env)
		switch {
		case w.program == "" && len(command) > 0:
			// A configure script asks for --help, to see whether the tool is there.
			return
		case w.file != "":
			var own string
			own, w.forked = expand(w.file, w.pid, running.Dir, running.Env)
			opening.Go(func() { w.held = openOnceMade(ctx, own, proc) })
		case w.descriptor != "":
			if stream, _ := os.Readlink(proc + "/fd/" + w.descriptor); stream == running.Stream && (running.Heard || running.Copied) {
				return
			}
			w.held = openPlain(proc + "/fd/" + w.descriptor)
		}
		p.processes = append(p.processes, w)
	})
}

// openOnceMade waits for a file for as long as its process lives.
func openOnceMade(ctx context.Context, path, proc string) *os.File {
	for {
		_, gone := os.Stat(proc)
		ended := gone != nil || ctx.Err() != nil
		if file := openPlain(path); file != nil || ended {
			return file
		}
		time.Sleep(10 * time.Millisecond)
	}
}

// openPlain gives nil for anything but a plain file.
func openPlain(path string) *os.File {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	file, _ := os.Open(path)
	return file
}

func (p *valgrindProbe) WriteReports(log io.Writer) error {
	if len(p.processes) == 0 {
		return nil
	}
	console, err := os.Open(p.job.Log)
	if err != nil {
		return err
	}
	sources := p.sources()
	seen := reading{reports: map[string]bool{}, processes: map[int]*signs{}}
	_, err = seen.add(console)
	err = errors.Join(err, console.Close())
	for _, each := range sources {
		fresh, failure := seen.add(each.file)
		if fresh {
			failure = errors.Join(failure, each.copyTo(log))
		}
		err = errors.Join(err, failure)
	}
	for _, w := range p.processes {
		// A file that several wrote to may hold only the last one's reports.
		alone := slices.ContainsFunc(sources, func(s *source) bool { return len(s.writers) == 1 && s.writers[0] == w })
		// So may one that another program wrote to afterwards.
		kept := alone && (w.quiet || seen.processes[w.pid] != nil)
		if !kept && !seen.processes[w.pid].whole() {
			p.noteLost(w)
		}
	}
	for _, each := range sources {
		_ = each.file.Close()
	}
	return err
}

func (p *valgrindProbe) noteLost(w *watched) {
	p.lost = lists.Add(p.lost, triage.Exclusion{
		Kind: triage.ExcludedChild, Name: cmp.Or(w.program, string(w.detector)),
		Concern: "it ran under " + w.detector.Info().Label + ", whose reports were dropped, filtered or overwritten; " +
			"give Valgrind a file for each process, as with `--log-file=valgrind.%p.log` or `--xml=yes --xml-file=valgrind.%p.xml`",
	})
}

func (p *valgrindProbe) Observe(context.Context, probe.Outcome) (probe.Observation, error) {
	return probe.Observation{Exclusions: p.lost}, nil
}
