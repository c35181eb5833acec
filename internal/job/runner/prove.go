package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/racedesk/racedesk/internal/checkout/diff"
	"github.com/racedesk/racedesk/internal/checkout/git"
	"github.com/racedesk/racedesk/internal/evidence"
	"github.com/racedesk/racedesk/internal/job/probe"
	"github.com/racedesk/racedesk/internal/job/probe/gorace"
	"github.com/racedesk/racedesk/internal/system/tempdir"
	"github.com/racedesk/racedesk/internal/text/printable"
	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/triage"
)

// ProofOptions describe a proof. Relative paths start from the current folder.
type ProofOptions struct {
	// Each describes every run. Its Out is the proof's folder, which defaults to one inside git's.
	Each          Options
	Before, After string
	Runs          int
	With          []string
	Target        string
	// Build is a shell command that runs once on each commit.
	Build string
	// Budget bounds each hunt and each search.
	Budget time.Duration
}

// prover is the state of one call of Prove.
type prover struct {
	ProofOptions
	repo *git.Repo
	// workdir is where the command runs, below the root.
	workdir string
	scratch string
	proof   triage.Proof
	// slowest is the longest that a run has taken to end by itself.
	slowest time.Duration
	// job is Each, for a revision.
	job    Options
	change *diff.Change
	// The variants of the later commit that the controls run.
	withoutSleeps, earlierTests, laterTests variant
	// replaced are the earlier commit's tests that --with writes over.
	replaced []string
	// ignored are the files of the working tree that --with names.
	ignored []string
	// conflicts has a report of each finding, and hunted the plans that a hunt found.
	conflicts map[string]parsers.Conflict
	hunted    []triage.Plan
	claims    []*claim
	// failure is a later run in which tests failed with no finding.
	failure triage.Verdict
	// failedTests are those of all such runs. They are doubted if it took runs on one processor to call them flaky.
	failedTests, doubted []string
	// earlier is the worktree whose paths the claims' reports have.
	earlier triage.Checkout
}

// Prove runs a command on two commits, writes the proof to a folder, and returns both. When ctx
// ends, the proof is of the runs so far. The working tree is never touched.
func Prove(ctx context.Context, options ProofOptions) (proof triage.Proof, dir string, err error) {
	p := &prover{ProofOptions: options, proof: triage.Proof{Format: triage.ProofFormat, Target: options.Target}, conflicts: map[string]parsers.Conflict{}}
	if err := p.prepare(ctx); err != nil {
		return proof, "", err
	}
	var remove func()
	if p.scratch, remove, err = tempdir.New("racedesk-prove-"); err != nil {
		return proof, "", err
	}
	defer remove()
	if p.Each.Env, err = gorace.ForRepeats(p.Each.Env, p.scratch); err != nil {
		return proof, "", err
	}
	p.job = p.Each
	p.job.Dir = filepath.Join(p.repo.Root, p.workdir)
	if target := probe.Env(p.Each.Env).Get("CARGO_TARGET_DIR"); filepath.IsAbs(target) {
		// Cargo goes by file times, and would later take a worktree's build for the user's own.
		p.Each.Env = probe.Env(p.Each.Env).With("CARGO_TARGET_DIR", filepath.Join(target, "racedesk-worktree"))
	}

	before, after := &side{name: evidence.BeforeDir, ProofSide: &p.proof.Before}, &side{name: evidence.AfterDir, ProofSide: &p.proof.After}
	err = p.classifyChange(ctx)
	for _, s := range []*side{before, after} {
		if err == nil && ctx.Err() == nil {
			err = p.runSide(ctx, s)
		}
	}
	if err == nil {
		err = p.weighFailures(ctx, before, after)
	}
	if p.proof.Judge(before.kept, after.kept); err == nil && ctx.Err() == nil && p.proof.OnlyLacksRuns() && p.Runs >= triage.FewestRuns {
		p.earlier = before.kept.Checkout
		err = p.runExperiments(ctx)
	}
	if p.proof.Interrupted = ctx.Err() != nil; err != nil && !p.proof.Interrupted {
		return proof, "", err
	}
	if p.proof.Judge(before.kept, after.kept); len(p.proof.Findings) == 0 && !p.proof.Interrupted {
		sayLacking(ctx, p.say, p.repo, p.Each.Out, p.ignored)
	}
	return p.proof, p.Each.Out, writeProof(p.Each.Out, p.proof, before, after)
}

func (p *prover) prepare(ctx context.Context) (err error) {
	switch {
	case len(p.Each.Command) == 0:
		return errors.New("no command to run: put it after --, as in 'racedesk prove --before main --after HEAD -- go test -race ./...'")
	case p.Runs < 1:
		return fmt.Errorf("--runs must be 1 or more, not %d", p.Runs)
	case p.Budget <= 0:
		return fmt.Errorf("--budget must be more than 0, not %s", p.Budget)
	}
	p.Each.Progress = cmp.Or(p.Each.Progress, io.Discard)
	dir, err := filepath.Abs(p.Each.Dir)
	if err != nil {
		return err
	}
	if dir, err = filepath.EvalSymlinks(dir); err != nil {
		return err
	}
	if p.repo, err = git.Open(ctx, dir); err != nil {
		return fmt.Errorf("a proof compares two commits: %w", err)
	}
	if p.workdir, err = filepath.Rel(p.repo.Root, dir); err != nil {
		return err
	}
	if p.proof.Before.Commit, err = p.repo.Resolve(ctx, p.Before); err != nil {
		return fmt.Errorf("--before: %w", err)
	}
	if p.proof.After.Commit, err = p.repo.Resolve(ctx, p.After); err != nil {
		return fmt.Errorf("--after: %w", err)
	}
	p.startAtFork(ctx)
	if p.repo.Modified(ctx) {
		p.say("the working tree has changes that are not committed, and they are no part of the proof")
	}
	if p.proof.With, p.ignored, err = pathsOf(ctx, p.repo, dir, p.With, p.proof.After.Commit, p.After); err != nil {
		return err
	}
	if p.Each.Out == "" {
		private, err := p.repo.PrivateDir(ctx)
		if err != nil {
			return err
		}
		p.Each.Out = filepath.Join(private, fmt.Sprintf("proof-%.7s-%.7s", p.proof.Before.Commit, p.proof.After.Commit))
	}
	p.Each.Out = probe.From(dir, p.Each.Out)
	return clearProof(p.Each.Out, p.Each.Plans)
}

// startAtFork keeps a commit from getting the credit for lacking a race that the default branch gained without it.
func (p *prover) startAtFork(ctx context.Context) {
	before := p.proof.Before.Commit
	fork, err := p.repo.MergeBase(ctx, before, p.proof.After.Commit)
	if err != nil || fork == before {
		return
	}
	holdsBefore := func(ref string) bool {
		base, _ := p.repo.MergeBase(ctx, before, ref)
		return base == before
	}
	// Any other earlier commit may be one that the later replaces, as after git commit --amend.
	if branch := p.repo.DefaultBranch(ctx); fork == p.proof.After.Commit || holdsBefore("refs/heads/"+branch) || holdsBefore("refs/remotes/origin/"+branch) {
		p.say("%s does not contain %s, so it is compared with %.*s, the last commit that both have", p.After, p.Before, triage.ShortCommit, fork)
		p.proof.Before.Commit = fork
	}
}

// clearProof makes the folder, and removes an earlier proof from it, but for the plans that are to be replayed.
func clearProof(dir string, plans []string) error {
	err, stale := makeFolder(dir), []string{evidence.ProofFile, evidence.ProofPacketFile}
	if evidence.IsProof(dir) {
		found, _ := fs.Glob(os.DirFS(dir), (&triage.Plan{Fingerprint: "v*"}).FileName())
		stale = append(stale, slices.DeleteFunc(found, func(name string) bool { return slices.Contains(plans, filepath.Join(dir, name)) })...)
	}
	for _, name := range stale {
		if removeErr := os.Remove(filepath.Join(dir, name)); !errors.Is(removeErr, os.ErrNotExist) {
			err = cmp.Or(err, removeErr)
		}
	}
	for _, name := range []string{evidence.BeforeDir, evidence.AfterDir} {
		err = cmp.Or(err, clearFolder(filepath.Join(dir, name)))
	}
	if err != nil {
		return fmt.Errorf("cannot use %s for the proof: %w", dir, err)
	}
	return nil
}

func (p *prover) say(format string, args ...any) {
	_, _ = fmt.Fprintln(p.Each.Progress, "racedesk:", printable.Line(fmt.Sprintf(format, args...)))
}
