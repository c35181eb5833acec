package runner

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/racedesk/racedesk/internal/checkout/git"
	"github.com/racedesk/racedesk/internal/evidence"
	"github.com/racedesk/racedesk/internal/evidence/policy"
	"github.com/racedesk/racedesk/internal/job/probe"
	"github.com/racedesk/racedesk/internal/system/process"
	"github.com/racedesk/racedesk/internal/text/printable"
	"github.com/racedesk/racedesk/internal/text/redact"
	"github.com/racedesk/racedesk/triage"
)

// With no --timeout, a run gets firstTimeout until one has ended, and from then on slowFactor times
// the slowest so far, build included, and at least minTimeout.
const (
	firstTimeout = 10 * time.Minute
	minTimeout   = time.Minute
	slowFactor   = 10
)

// maxHangs is how many runs before the change may hang, with no target seen, until it is given up.
const maxHangs = 3

// side is one commit's part of a proof.
type side struct {
	name string
	*triage.ProofSide
	// kept is the verdict on the run whose folder is kept, and rank says how much that run tells.
	kept          triage.Verdict
	rank          []int
	failed, hangs int
}

func (p *prover) runSide(ctx context.Context, s *side) error {
	tree, remove, err := p.repo.Worktree(ctx, s.Commit)
	if err != nil {
		return err
	}
	defer remove()
	options, err := p.setUp(ctx, s, tree)
	if err != nil {
		return err
	}
	var told time.Time
	for n := 1; n <= p.Runs; n++ {
		options.Timeout = p.timeout()
		verdict, err := Run(ctx, options)
		if err != nil || ctx.Err() != nil {
			return err
		}
		if err := p.addTrial(s, verdict, options.Out); err != nil {
			return err
		}
		if stopReason := s.stopReason(verdict); stopReason != "" && n < p.Runs {
			p.say("%s: stopped at run %d of %d, since %s", s.name, n, p.Runs, stopReason)
			break
		}
		if n == p.Runs || time.Since(told) > 2*time.Second {
			told = time.Now()
			p.say("%s: %d of %d runs done, %d failed", s.name, n, p.Runs, s.failed)
		}
	}
	if s.name == evidence.BeforeDir {
		return p.hunt(ctx, s, options)
	}
	return nil
}

// setUp readies a worktree, and gives the options of each run in it.
func (p *prover) setUp(ctx context.Context, s *side, tree *git.Repo) (Options, error) {
	p.say("%s: running the command on %.*s", s.name, triage.ShortCommit, s.Commit)
	options := p.Each
	options.Command, options.Binaries = rebasePaths(options.Command, p.repo.Root, tree.Root), rebasePaths(options.Binaries, p.repo.Root, tree.Root)
	options.Dir, options.Out = filepath.Join(tree.Root, p.workdir), filepath.Join(p.scratch, s.name)
	options.Origin.Commit, options.Progress = s.Commit, nil
	// A stress test's reruns tell its invariants from its races. Other reruns decide nothing here.
	options.NoReruns, options.detectOnly, options.trial = options.Workload == "", true, true

	if err := errors.Join(p.carryBack(ctx, tree), lend(tree, p.repo, p.ignored)); err != nil {
		return options, err
	}
	if _, err := os.Stat(options.Dir); err != nil {
		return options, fmt.Errorf("commit %.*s has no folder %s to run the command in", triage.ShortCommit, s.Commit, p.workdir)
	}
	if p.Build == "" {
		return options, nil
	}
	return options, p.build(ctx, s, tree, options.Dir)
}

// carryBack gives a worktree the files that both sides take from the later commit.
func (p *prover) carryBack(ctx context.Context, tree *git.Repo) error {
	carried := slices.Clone(p.proof.With)
	if p.Each.Workload != "" && p.repo.Has(ctx, p.proof.After.Commit, policy.FileName) {
		carried = append(carried, policy.FileName)
	}
	for _, name := range carried {
		if err := tree.RestorePath(ctx, p.proof.After.Commit, name); err != nil {
			return err
		}
	}
	return nil
}

func (p *prover) build(ctx context.Context, s *side, tree *git.Repo, dir string) error {
	rules, err := policy.Read(tree.Root)
	if err != nil {
		return err
	}
	redactor, err := redact.New(rules.Redact, redact.EnvSecrets(p.Each.Env))
	if err != nil {
		return err
	}
	var output bytes.Buffer
	exit, err := process.Run(ctx, process.Spec{
		Args: rebasePaths([]string{"sh", "-c", p.Build}, p.repo.Root, tree.Root), Dir: dir, Output: &output,
		Env: probe.Env(p.Each.Env).Without("RACEDESK_TOKEN").With("PWD", dir),
	})
	if err != nil || exit.Status == 0 || ctx.Err() != nil {
		return err
	}
	_, _ = fmt.Fprint(p.Each.Progress, printable.Text(redactor.String(output.String())))
	return fmt.Errorf("--build exited with status %d on the commit %s the change, and a build error proves nothing", exit.Status, s.name)
}

func (p *prover) timeout() time.Duration {
	if p.slowest == 0 {
		return cmp.Or(p.Each.Timeout, firstTimeout)
	}
	return cmp.Or(p.Each.Timeout, max(minTimeout, slowFactor*p.slowest).Round(time.Second))
}

// addTrial counts a run, and keeps its folder if it tells more than any before it.
func (p *prover) addTrial(s *side, verdict triage.Verdict, out string) error {
	trial := p.note(verdict)
	s.Trials = append(s.Trials, trial)
	if hasReason(verdict, triage.CodeTimeout) {
		s.hangs++
	} else {
		p.slowest = max(p.slowest, time.Duration(verdict.Record.DurationMS)*time.Millisecond)
	}
	hits := p.proof.Hits(trial)
	rank := []int{hits, min(len(verdict.Reasons), 1), verdict.Tests.Run}
	if s.name == evidence.AfterDir {
		hits = len(verdict.Reasons)
		rank = []int{s.hangs, hits, len(verdict.NativeHits), len(verdict.Record.Exclusions), -verdict.Tests.Run}
	}
	s.failed += min(hits, 1)
	if s.name == evidence.AfterDir && len(trial.Failures) > 0 && len(trial.Fingerprints) == 0 {
		return p.keepFailure(trial, verdict, out)
	}
	if slices.Compare(rank, s.rank) <= 0 {
		return nil
	}
	s.rank = rank
	return p.keepRun(s, verdict, out)
}

// note takes in the findings of a run, and keeps the first report of each to aim at.
func (p *prover) note(verdict triage.Verdict) triage.ProofRun {
	for _, finding := range verdict.Findings {
		if _, known := p.conflicts[finding.Fingerprint]; !known {
			p.conflicts[finding.Fingerprint] = finding.Conflict
		}
	}
	return p.proof.Note(verdict)
}

// keepRun makes a run's folder that of its side.
func (p *prover) keepRun(s *side, verdict triage.Verdict, out string) error {
	s.kept = verdict
	folder := filepath.Join(p.Each.Out, s.name)
	if err := clearFolder(folder); err != nil {
		return err
	}
	return publish(out, folder)
}

// stopReason says why further runs would tell no more, if that is so.
func (s *side) stopReason(verdict triage.Verdict) string {
	for _, reason := range verdict.Reasons {
		switch reason.Code {
		case triage.CodeTimeout:
			if s.name == evidence.AfterDir || s.failed == 0 && s.hangs >= maxHangs {
				return reason.Message
			}
		case triage.CodeBuildFailed, triage.CodeNotInstrumented, triage.CodeNothingRan:
			if verdict.RaceCount == 0 && !hasReason(verdict, triage.CodeTimeout) && len(s.Trials) == 1 {
				return verdict.Reasons[0].Message
			}
		default:
		}
	}
	return ""
}

func hasReason(verdict triage.Verdict, code triage.Code) bool {
	return slices.ContainsFunc(verdict.Reasons, func(reason triage.Reason) bool { return reason.Code == code })
}
