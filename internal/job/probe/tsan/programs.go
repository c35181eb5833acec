package tsan

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/racedesk/racedesk/internal/job/callsites"
	"github.com/racedesk/racedesk/internal/job/probe"
	"github.com/racedesk/racedesk/internal/job/schedule"
	"github.com/racedesk/racedesk/parsers"
)

// program is one instrumented executable, with each way in which the command started it.
type program struct {
	probe    *tsanProbe
	name     string
	gtest    bool
	launches []launch
	// binaries are the executable and its instrumented libraries.
	binaries []string
	// index is read at first use, since a job may have hundreds of programs and a plan names one.
	index func() (*callsites.Index, error)
	// hooks builds the library that pauses it, once for all programs.
	hooks func() (string, error)
}

// launch is one start of a program. Where there are several, a plan names them as its tests.
type launch struct {
	name      string
	args      []string
	dir       string
	env       probe.Env
	stdinFile string
}

func (l launch) isLike(other launch) bool {
	return l.name == other.name && l.stdinFile == other.stdinFile && slices.Equal(l.env, other.env)
}

// Programs lists the instrumented programs that the command started. Those that a test started are part of that test.
func (p *tsanProbe) Programs() []schedule.Program {
	if p.job.Pauses == nil {
		return nil
	}
	hooks := sync.OnceValues(func() (string, error) {
		path := filepath.Join(p.job.Scratch, "racedesk-pause.so")
		return path, p.buildLibrary(context.Background(), path, callsites.HookSource, callsites.HookFlags...)
	})
	var programs []schedule.Program
	byPath := map[string]*program{}
	for _, proc := range p.processes {
		start, ok := p.launchOf(proc)
		if !ok {
			continue
		}
		if byPath[proc.path] == nil {
			byPath[proc.path] = p.newProgram(proc, start.dir, hooks)
			programs = append(programs, byPath[proc.path])
		}
		found := byPath[proc.path]
		if start.args[0] = found.binaries[0]; !slices.ContainsFunc(found.launches, start.isLike) {
			found.launches = append(found.launches, start)
		}
	}
	// A plan tells programs apart by name.
	named := map[string]int{}
	for _, each := range byPath {
		named[each.name]++
	}
	for path, each := range byPath {
		if named[each.name] > 1 {
			each.name = p.job.Shown(path)
		}
	}
	return programs
}

func (p *tsanProbe) launchOf(proc *process) (launch, bool) {
	seen := proc.seen
	if seen == nil || seen.startedByTest || slices.Contains(seen.args, "--gtest_list_tests") ||
		!slices.ContainsFunc(p.codeUnderTest(proc, nil), func(binary *executable) bool { return binary.Instrumented && !binary.isGo }) {
		return launch{}, false
	}
	again, err := p.programOf(proc, false)
	// Arguments may hold secrets, and a plan is shared.
	digest := sha256.Sum256(fmt.Append(nil, p.job.Shown(seen.dir), strings.ReplaceAll(fmt.Sprintf("%q", seen.args[1:]), p.job.Root, "")))
	start := launch{name: fmt.Sprintf("arguments-%x", digest[:4]), args: again.Args, dir: again.Dir, env: again.Env}
	if filter := p.racingCases(); filter != "" && start.env.Get(filterVariable) == filter {
		// A plan chooses its own cases.
		start.env = start.env.With(filterVariable, cmp.Or(p.job.UserEnv.Get(filterVariable), "*"))
	}
	if again.Stdin != nil {
		start.stdinFile, _ = again.Stdin.Name(), again.Stdin.Close()
	}
	start.name = cmp.Or(p.ctestOf(proc), start.name)
	_, gone := os.Stat(start.dir)
	return start, err == nil && gone == nil
}

func (p *tsanProbe) newProgram(proc *process, dir string, hooks func() (string, error)) *program {
	found := &program{probe: p, name: filepath.Base(proc.path), gtest: p.executableOf(proc).gtest, binaries: []string{p.outlast(proc)}, hooks: hooks}
	for _, library := range p.librariesOf(proc) {
		if library.Instrumented {
			found.binaries = append(found.binaries, library.path)
		}
	}
	found.index = sync.OnceValues(func() (*callsites.Index, error) {
		return callsites.Read(found.binaries, p.job.Root, []string{filepath.Dir(proc.path), dir, p.job.Dir})
	})
	return found
}

// outlast copies an executable that the command has removed or replaced.
func (p *tsanProbe) outlast(proc *process) string {
	held, err := os.Open(proc.seen.held)
	if err != nil {
		return proc.path
	}
	defer func() { _ = held.Close() }()
	now, _ := os.Stat(proc.path)
	if then, _ := held.Stat(); os.SameFile(then, now) {
		return proc.path
	}
	// If the copy fails, reading it says so.
	dir, _ := os.MkdirTemp(p.job.Scratch, "kept")
	path := filepath.Join(p.job.Scratch, filepath.Base(dir), filepath.Base(proc.path))
	if kept, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o700); err == nil {
		_, _ = io.Copy(kept, held)
		_ = kept.Close()
	}
	return path
}

func (p *program) Name() string { return p.name }

func (p *program) Locate(frame parsers.Frame) (*schedule.Site, bool) {
	index, err := p.index()
	if err != nil {
		return nil, false
	}
	return index.Locate(frame)
}

func (p *program) Neighbours(site *schedule.Site) []*schedule.Site {
	index, _ := p.index() // it gave the site
	return index.Neighbours(site)
}
