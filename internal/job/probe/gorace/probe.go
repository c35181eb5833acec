// Package gorace watches Go's race detector. It has the go command start racedesk in place of each
// test binary, and so learns how that was built, which GORACE it got and which tests it ran.
package gorace

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/racedesk/racedesk/internal/job/probe"
	"github.com/racedesk/racedesk/internal/system/process"
)

type goProbe struct {
	job   *probe.Job
	hooks hooks
	began time.Time
	named []*namedBinary
	// children are the instrumented processes that no exec hook started.
	children []*child
	// sightings are read once the command has ended.
	sightings []*sighting
	// troubled holds what the transcripts of processes that failed or raced show.
	troubled map[*sighting]parsed
}

// namedBinary is a Go binary given with --binary, which runs out of the exec hook's sight.
type namedBinary struct {
	path string
	sighting
	// seen is true once it was found running.
	seen bool
}

// New returns the probe for Go.
func New() probe.Probe { return &goProbe{troubled: map[*sighting]parsed{}} }

func (p *goProbe) Arm(_ context.Context, job *probe.Job) error {
	p.job, p.began = job, time.Now()
	direct := p.directBinary()
	p.hooks = hooks{
		Scratch: job.Scratch, Self: job.Self, Reruns: !job.NoReruns, Redact: job.RedactPatterns,
		CountPrograms: direct != "" || isGoRun(job.Command), Excuses: job.Excuses(), Plan: job.Marks,
	}
	p.hooks.Plan.Root, p.hooks.Plan.Program, p.hooks.Plan.Paused = job.Root, isGoRun(job.Command), pausedPackages(job)
	p.hooks.BuildOnly = job.Pauses != nil && job.Pauses.BuildOnly
	if err := p.openCache(); err != nil {
		return err
	}
	// See processDir.make.
	if err := os.Chmod(job.Scratch, 0o711); err != nil {
		return err
	}
	if err := p.hooks.install(job.Env); err != nil {
		return err
	}
	if filepath.Base(job.Command[0]) == "go" && job.Command[0] != "go" {
		job.Command = append(p.hooks.command(goHook), job.Command...)
	}
	if direct != "" {
		job.Command = append(append(p.hooks.command(execHook), direct), job.Command[1:]...)
	}
	for _, path := range job.Binaries {
		if path != direct {
			p.named = append(p.named, &namedBinary{path: path, sighting: sighting{Dir: job.Dir}})
		}
	}
	return nil
}

// directBinary returns the command's program if that is a Go test binary or was built with -race.
func (p *goProbe) directBinary() string {
	path, err := process.Find(p.job.Command[0], p.job.Dir, *p.job.Env)
	if err != nil {
		return ""
	}
	if b, err := readBuild(path); err != nil || !b.Test && !b.Race {
		return ""
	}
	return path
}

func isGoRun(command []string) bool {
	return strings.TrimSuffix(filepath.Base(command[0]), ".exe") == "go" && subcommand(command[1:]) == "run"
}

// readNamed keeps the named binaries that Go built. The command may have built them itself.
func (p *goProbe) readNamed() {
	var kept []*namedBinary
	for _, binary := range p.named {
		var err error
		if binary.Build, err = readBuild(binary.path); err != nil {
			continue
		}
		binary.Build.checkCounters(binary.path)
		if !binary.seen {
			binary.noteOptions(p.job.UserEnv.Get("GORACE"), binary.path)
		}
		kept = append(kept, binary)
	}
	p.named = kept
}
