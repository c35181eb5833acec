package gorace

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/racedesk/racedesk/internal/probe"
	"github.com/racedesk/racedesk/internal/process"
)

const profileExtension = ".cover"

// Cover runs the job's command again, with counters in the given packages, and returns the cover
// profiles, which lie in job.Scratch. It is a pass of its own because counters hide races.
func Cover(ctx context.Context, job *probe.Job, packages []string) ([]string, error) {
	h := hooks{
		Scratch: job.Scratch, Self: job.Self, CountPrograms: isGoRun(job.Command),
		Cover: []string{"-cover", "-covermode=atomic", "-coverpkg=" + strings.Join(packages, ",")},
	}
	env := slices.Clone(job.UserEnv)
	if err := h.install(&env); err != nil {
		return nil, err
	}
	// A test that fails has still run its lines, so the status is of no interest.
	if _, err := job.Exec(ctx, probe.Program{Args: job.Command, Dir: job.Dir, Env: env, Output: io.Discard}); err != nil {
		return nil, err
	}

	entries, err := os.ReadDir(job.Scratch)
	if err != nil {
		return nil, err
	}
	var profiles []string
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && info.Size() > 0 && filepath.Ext(entry.Name()) == profileExtension {
			profiles = append(profiles, filepath.Join(job.Scratch, entry.Name()))
		}
	}
	if len(profiles) == 0 {
		return nil, errors.New("no binary built with -race wrote a cover profile")
	}
	return profiles, nil
}

// runCovered is the exec hook of the coverage pass. Only what runs under the detector counts.
func (h *hooks) runCovered(s *sighting, args []string, env probe.Env) (process.Relayed, error) {
	relay := process.Relay{Args: slices.Concat(h.Exec, args), Env: reportsOff(env)}
	profile := s.Path + profileExtension
	switch {
	case !s.Build.Race || !s.Build.Cover:
		return relay.Run()
	case !s.Build.Test && h.CountPrograms:
		return coverProgram(relay, profile)
	case !s.Build.Test:
		return relay.Run()
	}
	if theirs, _ := cutFlag(args, "test.coverprofile"); len(theirs) > 0 {
		ended, err := relay.Run()
		if text, err := os.ReadFile(last(theirs)); err == nil {
			return ended, os.WriteFile(profile, text, 0o600)
		}
		return ended, err
	}
	relay.Args = slices.Concat(h.Exec, args[:1], []string{"-test.coverprofile=" + profile}, args[1:])
	return relay.Run()
}

func coverProgram(relay process.Relay, profile string) (process.Relayed, error) {
	counters := profile + ".counters"
	if err := os.Mkdir(counters, 0o700); err != nil {
		return process.Relayed{}, err
	}
	relay.Env = probe.Env(relay.Env).With("GOCOVERDIR", counters)
	ended, err := relay.Run()
	if err == nil {
		convert := []string{"go", "tool", "covdata", "textfmt", "-i=" + counters, "-o=" + profile}
		_, err = process.Relay{Args: convert, Env: probe.Env(relay.Env).Without("GOFLAGS")}.Run()
	}
	return ended, err
}
