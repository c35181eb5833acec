package runner

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/racedesk/racedesk/internal/checkout/git"
	"github.com/racedesk/racedesk/internal/job/probe"
	"github.com/racedesk/racedesk/internal/system/process"
	"github.com/racedesk/racedesk/internal/text/printable"
	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/triage"
)

// revisionOptions say how to build the tests of a commit.
type revisionOptions struct {
	repo *git.Repo
	// job is as for the user's checkout, in which its Dir lies, spelled without links.
	job Options
	// build is a shell command that runs first. edit, if set, changes the worktree before that.
	build string
	edit  func(tree *git.Repo) error
	// same are the paths that edit makes what they are at the races' commit.
	same []string
	// ignored are the files of the working tree that --with names.
	ignored []string
	// races name the dependencies that get hooks too.
	races []race
	// onlyRacing keeps the command from running other tests than theirs, where that does no harm.
	onlyRacing bool
}

// revision is a commit in a temporary worktree, with its test programs built once.
type revision struct {
	*run
	commit string
	// origin is the user's checkout.
	origin *git.Repo
	same   []string
	remove func()
	// unbuilt says why some or all of the tests did not build, and output is the end of what the build printed.
	unbuilt, output string
	// first is what the command itself reported. It runs no Go tests, but any others. seen adds what all further runs did.
	first, seen []parsers.Conflict
	// spared is true if the command was kept from running some C or C++ tests.
	spared bool
}

// openRevision gives no error for a commit that does not build: each attempt on it says so.
// The commit "" is a copy of the working tree, without the files that git does not track, which no other revision has.
func openRevision(ctx context.Context, options revisionOptions, commit string) (*revision, error) {
	tree, remove, err := options.repo.Worktree(ctx, cmp.Or(commit, "HEAD"))
	if err != nil {
		return nil, cmp.Or(ctx.Err(), err)
	}
	v := &revision{run: &run{Options: options.job.movedTo(options.repo.Root, tree.Root)}, commit: commit, origin: options.repo, same: options.same, remove: remove}
	if commit == "" {
		paths, unread := options.repo.EditedPaths(ctx, "HEAD")
		err = cmp.Or(unread, tree.CopyPaths(options.repo, paths))
	}
	if err == nil && options.edit != nil {
		err = options.edit(tree)
	}
	if err == nil {
		err = lend(tree, options.repo, options.ignored)
	}
	if err == nil {
		err = v.buildTests(ctx, options, tree.Root)
	}
	if err = cmp.Or(ctx.Err(), err); err != nil {
		v.discard()
		return nil, err
	}
	if v.spared && (v.record.ExitCode != 0 || slices.ContainsFunc(options.races, func(of race) bool { return v.lacksProgram(of.conflict) })) {
		// Another step may have needed one of them, or the race's program has another name here.
		v.discard()
		options.onlyRacing = false
		return openRevision(ctx, options, commit)
	}
	return v, nil
}

// discard removes the worktree and the programs.
func (v *revision) discard() {
	v.cleanUp()
	v.remove()
}

// movedTo gives the options of a job that only runs the same command, in another checkout.
func (o Options) movedTo(from, to string) Options {
	env := probe.Env(o.Env)
	if filepath.IsAbs(env.Get("CARGO_TARGET_DIR")) {
		// Cargo goes by file times, and would later take a worktree's build for the user's own.
		env = env.With("CARGO_TARGET_DIR", filepath.Join(env.Get("CARGO_TARGET_DIR"), "racedesk-worktree"))
	}
	below, _ := filepath.Rel(from, o.Dir)
	return Options{
		Command: rebasePaths(o.Command, from, to), Binaries: rebasePaths(o.Binaries, from, to), Dir: filepath.Join(to, below), Out: to + ".out",
		Env: env, Timeout: o.Timeout, Marker: o.Marker, Workload: o.Workload, Origin: triage.Origin{Job: o.Origin.Job},
		NoReruns: true, detectOnly: true, trial: true,
	}
}

// claimCargoTarget makes the sources newer than a build that another worktree has left in the folder that they share.
func (v *revision) claimCargoTarget() error {
	target, now := probe.Env(v.Env).Get("CARGO_TARGET_DIR"), time.Now()
	owner := filepath.Join(target, "built-from")
	if last, _ := os.ReadFile(owner); !filepath.IsAbs(target) || string(last) == v.root {
		return nil
	}
	err := filepath.WalkDir(v.root, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		return os.Chtimes(name, now, now)
	})
	return errors.Join(err, os.MkdirAll(target, 0o755), os.WriteFile(owner, []byte(v.root), 0o644))
}

func (v *revision) buildTests(ctx context.Context, options revisionOptions, root string) error {
	v.keepOnly = &probe.Pauses{BuildOnly: true, OnlyRacing: options.onlyRacing}
	for _, each := range options.races {
		v.keepOnly.Tests = append(v.keepOnly.Tests, each.tests...)
		v.keepOnly.Frames = append(v.keepOnly.Frames, framesOf(each.conflict)...)
		for _, place := range cmp.Or(each.plan, &triage.Plan{}).Places() {
			v.keepOnly.Packages = append(v.keepOnly.Packages, place.Package)
		}
	}
	// An old commit may lack the folder or the workload, or have a policy that is not valid.
	err := v.resolvePaths()
	if err == nil {
		err = v.open(ctx)
	}
	if err != nil {
		v.unbuilt = err.Error()
		return nil //nolint:nilerr // an old commit need not build
	}
	if err := v.claimCargoTarget(); err != nil {
		return err
	}
	if options.build != "" {
		var output bytes.Buffer
		exit, err := process.Run(ctx, process.Spec{
			Args: rebasePaths([]string{"sh", "-c", options.build}, options.repo.Root, root), Dir: v.Dir, Env: v.Env, Output: &output,
		})
		if err != nil || exit.Status != 0 {
			v.unbuilt, v.output = fmt.Sprintf("--build exited with status %d", exit.Status), tail(v.redactor.String(output.String()))
			return err
		}
	}
	seen, err := v.detect(ctx)
	if err != nil {
		return err
	}
	v.first, v.seen, v.spared = seen.conflicts, slices.Clone(seen.conflicts), seen.spared
	problems := slices.Concat(seen.logs[0].Summary.Problems, v.record.Problems)
	if i := slices.IndexFunc(problems, func(p parsers.Problem) bool { return p.Kind == parsers.BuildFailed }); i >= 0 {
		v.unbuilt = "the build failed: " + problems[i].Message
	} else if len(v.programs) == 0 && len(v.first) == 0 && v.record.ExitCode != 0 {
		v.unbuilt = fmt.Sprintf("the command exited with status %d, and started no instrumented test program", v.record.ExitCode)
	}
	output, err := os.ReadFile(v.logPath())
	v.output = tail(string(output))
	return err
}

// tail gives the end of a command's output, for a terminal.
func tail(output string) string { return printable.Text(output[max(len(output)-4096, 0):]) }
