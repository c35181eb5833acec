package loom

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/racedesk/racedesk/internal/text/printable"
	"github.com/racedesk/racedesk/triage"
)

const (
	maxReplays = 5
	// A checkpoint at every iteration slows a model down, and the command works without one.
	replayTimeout = 2 * time.Minute
)

// replayFailures runs each failing model again alone. Its output is kept apart from the run's log.
func (p *loomProbe) replayFailures(ctx context.Context, s *suite) []triage.Replay {
	var replays []triage.Replay
	for _, test := range s.tests {
		repeated := slices.ContainsFunc(replays, func(replay triage.Replay) bool { return replay.Test == test.name })
		if !test.failed || repeated || !s.Harness {
			continue
		}
		replay := triage.Replay{Test: test.name}
		if !p.job.NoReruns && p.replays < maxReplays {
			p.replays++
			replay.Log, replay.Checkpoint = p.rerun(ctx, test, "loom-"+strconv.Itoa(p.replays))
		}
		replay.Command = p.replayCommand(s, test, replay.Checkpoint)
		replays = append(replays, replay)
	}
	return replays
}

// rerun returns the names of the files that it kept in the run's folder.
func (p *loomProbe) rerun(ctx context.Context, test modelTest, stem string) (log, checkpoint string) {
	ctx, cancel := context.WithTimeout(ctx, replayTimeout)
	defer cancel()
	// Loom checks these two limits at each checkpoint, so with an interval of 1 they would bind sooner.
	variables := []string{"LOOM_LOCATION=1", "RUST_BACKTRACE=1", "LOOM_MAX_PERMUTATIONS", "LOOM_MAX_DURATION", "LOOM_CHECKPOINT_FILE"}
	saved := filepath.Join(p.job.Scratch, stem+".checkpoint")
	if test.call.Checkpoints {
		variables = append(variables, "LOOM_CHECKPOINT_FILE="+saved, "LOOM_CHECKPOINT_INTERVAL=1", "LOOM_LOG")
	}
	var output bytes.Buffer
	status, err := p.run(ctx, test.call, aloneArgs(test.name), &output, variables...)
	if err != nil || ctx.Err() != nil {
		return "", ""
	}
	if p.job.Keep(stem+".txt", &output) == nil {
		log = stem + ".txt"
	}
	if state, err := os.ReadFile(saved); err == nil && status != 0 && p.job.Keep(stem+".checkpoint", bytes.NewReader(state)) == nil {
		checkpoint = stem + ".checkpoint"
	}
	return log, checkpoint
}

func aloneArgs(test string) []string {
	return []string{"--exact", test, "--include-ignored", "--nocapture"}
}

// replayCommand is to be run where the job's own command ran.
func (p *loomProbe) replayCommand(s *suite, test modelTest, checkpoint string) string {
	words := []string{"LOOM_LOCATION=1", "RUST_BACKTRACE=1"}
	for _, kind := range []*boundKind{preemptions, branches} {
		if value := test.call.Env.Get(kind.variable); value != "" {
			words = append(words, kind.variable+"="+printable.ShellWord(value))
		}
	}
	if checkpoint != "" {
		// The test runs in its package's folder.
		words = append(words, `LOOM_CHECKPOINT_FILE="$PWD"/`+printable.ShellWord(p.fromCommand(filepath.Join(p.job.Out, checkpoint))))
	}
	if len(s.build.Rustflags) > 0 {
		words = append(words, "RUSTFLAGS="+printable.ShellWord(strings.Join(s.build.Rustflags, " ")))
	}
	args := []string{"cargo", "test"}
	if s.dir != p.job.Dir {
		args = append(args, "--manifest-path", p.fromCommand(filepath.Join(s.dir, "Cargo.toml")))
	}
	for _, arg := range slices.Concat(args, s.cargoArgs(), []string{"--"}, aloneArgs(test.name)) {
		words = append(words, printable.ShellWord(arg))
	}
	return strings.Join(words, " ")
}

func (p *loomProbe) fromCommand(path string) string {
	if relative, err := filepath.Rel(p.job.Dir, path); err == nil {
		return relative
	}
	return path
}

// cargoArgs select the same binary again.
func (s *suite) cargoArgs() []string {
	var args []string
	if name, ok := strings.CutPrefix(s.build.Unit, "test-integration-test-"); ok {
		args = []string{"--test", name}
	} else if name, ok := strings.CutPrefix(s.build.Unit, "test-bin-"); ok {
		args = []string{"--bin", name}
	} else if strings.HasPrefix(s.build.Unit, "test-lib-") {
		args = []string{"--lib"}
	}
	if profile := filepath.Base(filepath.Dir(filepath.Dir(s.path))); profile != "debug" {
		args = append(args, "--profile", profile)
	}
	features := slices.Clone(s.build.Features)
	if len(features) > 0 && !slices.Contains(features, "default") {
		args = append(args, "--no-default-features")
	}
	if s.Checkpoints && dependsOnLoom(s.workspace, s.pkg) {
		features = append(features, "loom/checkpoint")
	}
	if len(features) > 0 {
		args = append(args, "--features", strings.Join(features, ","))
	}
	return args
}
