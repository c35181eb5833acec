package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/racedesk/racedesk/internal/checkout/diff"
	"github.com/racedesk/racedesk/internal/checkout/git"
	"github.com/racedesk/racedesk/internal/evidence/policy"
	"github.com/racedesk/racedesk/internal/text/printable"
	"github.com/racedesk/racedesk/triage"
)

const (
	// defaultBase stands in where no base is named.
	defaultBase = "origin/HEAD"
	// fetchTimeout is for all that a run fetches.
	fetchTimeout = 2 * time.Minute
)

// fetchDepths are tried in turn to find where a change left its base. Only a run that needs its change goes past the first.
var fetchDepths = []int{64, 1024, math.MaxInt32}

// baseReader finds the base of one run.
type baseReader struct {
	*project
	// local is never cancelled. remote ends at a signal, or when the time for fetching is up.
	local, remote context.Context
	// proposed is true for a pull request or a merge queue, which must not pass without its base's policy.
	proposed bool
	// fetches is true if origin is asked for what the clone lacks.
	fetches bool
	// pushed is true if the base is one of Options.PushBases.
	pushed bool
}

// readBase applies the base's policy whether or not a base is named, or a change could drop its demands.
func (p *project) readBase(ctx context.Context, options Options) {
	remote, cancel := context.WithTimeoutCause(ctx, fetchTimeout, fmt.Errorf("%s have passed", fetchTimeout))
	defer cancel()
	b := baseReader{project: p, local: context.WithoutCancel(ctx), remote: remote}
	p.baseRev = cmp.Or(options.Base, options.DetectedBase, defaultBase)
	// With only a number and no remote, a pull request has no base to speak of.
	b.fetches = (options.DetectedBase != "" || options.Origin.PR > 0) && p.repo != nil && p.repo.HasOrigin(b.local)
	b.proposed = b.fetches || options.DetectedBase != "" || options.Origin.PR > 0 && errors.Is(p.repoErr, git.ErrOwnership)
	candidates := []string{p.baseRev}
	if !b.proposed && options.Base == "" && len(options.PushBases) > 0 && p.repo != nil && (options.Baseline || p.policy.RequireChangeMap) {
		candidates, b.pushed, b.fetches = options.PushBases, true, p.repo.HasOrigin(b.local)
	}

	var tip string
	var err error
	for _, p.baseRev = range candidates {
		if tip, err = b.findTip(); err == nil {
			break
		}
	}
	var text []byte
	if err == nil {
		// The policy is that of the tip, so that an old branch is held to today's.
		if text, err = p.repo.ShowTarget(b.local, tip, policy.FileName); errors.Is(err, fs.ErrNotExist) {
			err = nil
		}
	}
	if p.baseErr = err; err != nil {
		if b.proposed {
			p.addMissing(fmt.Sprintf("the policy of the base %s, which judges this change, cannot be read: %v", p.baseRev, err), b.remedy())
		}
		return
	}
	base, invalid := policy.Parse(text)
	if invalid == nil {
		p.policy = p.policy.Against(base)
	}
	needed := options.Base != "" || options.Baseline || p.policy.RequireChangeMap
	if needed || b.proposed {
		p.baseErr = b.listChange(tip, needed || invalid != nil)
	}
	if needed && p.baseErr == nil {
		p.change, p.baseErr = diff.Load(b.local, p.repo, p.baseCommit)
	}
	if invalid != nil {
		b.refuseInvalid(invalid, b.proposed || options.Base != "")
	}
}

// findTip does not take the clone's word for where a branch is: Buildkite's agent keeps its clone
// between builds, and fetches only the pull request.
func (b baseReader) findTip() (tip string, err error) {
	if b.repo == nil {
		return "", b.repoErr
	}
	tip = b.baseRev
	if branch, remote := strings.CutPrefix(tip, "origin/"); remote && b.fetches && !strings.ContainsAny(branch, "~^:") {
		if tip, err = b.repo.RemoteTip(b.remote, branch); err != nil {
			// A job with no right to fetch may have had it done for it. No fetch names origin/HEAD.
			if tip = b.repo.LastFetched(b.local, branch); b.baseRev == defaultBase || b.pushed && tip == "" {
				tip, _ = b.repo.Resolve(b.local, b.baseRev)
			}
			if tip == "" {
				return "", err
			}
		}
	}
	hash, err := b.repo.Resolve(b.local, tip)
	child := strings.TrimRight(tip, "^")
	if err == nil || !b.fetches || !triage.IsCommitHash(child) {
		return hash, err
	}
	if err := b.repo.Fetch(b.remote, 1+len(tip)-len(child), child); err != nil {
		return "", err
	}
	return b.repo.Resolve(b.local, tip)
}

func (b baseReader) listChange(tip string, needed bool) error {
	commit, err := b.repo.MergeBase(b.local, tip, "HEAD")
	head, _ := b.repo.Resolve(b.local, "HEAD")
	for i, depth := range fetchDepths {
		if err == nil || !b.fetches || i > 0 && !needed {
			break
		}
		if failure := b.repo.Fetch(b.remote, depth, tip, head); failure != nil {
			return fmt.Errorf("%w, and %w", err, failure)
		}
		commit, err = b.repo.MergeBase(b.local, tip, "HEAD")
	}
	if err != nil && b.pushed && b.fetches {
		// The push has replaced the whole history.
		commit, err = tip, nil
	}
	if err != nil {
		return err
	}
	paths, err := b.repo.ChangedPaths(b.local, commit)
	if err == nil {
		b.baseCommit, b.changedPaths = commit, diff.WithoutBuildOutput(paths)
	}
	return err
}

// refuseInvalid lets a change fix the base's policy, but no code pass with it.
func (b baseReader) refuseInvalid(invalid error, binding bool) {
	b.warnings = append(b.warnings, "The base's policy is not valid, so this change's own was used: "+invalid.Error())
	if !binding {
		return
	}
	if paths, _ := b.repo.CommittedPaths(b.local, b.baseCommit); !slices.Equal(paths, []string{policy.FileName}) {
		b.addMissing(fmt.Sprintf("the policy of the base %s, which judges this change, is not valid: %v", b.baseRev, invalid),
			"Fix "+policy.FileName+" on the base branch first, in a change that touches no other file. If it is written for a newer racedesk, upgrade.")
	}
}

func (b baseReader) remedy() string {
	switch {
	case errors.Is(b.repoErr, git.ErrOwnership):
		// The path itself may differ on the next runner, and redaction takes the user's name out of it.
		return "Run this in the job, at the root of the checkout and before racedesk: `git config --global --add safe.directory \"$(pwd -P)\"`."
	case b.repo == nil:
		return "Run racedesk in a git clone, with git installed. In a container, install git before the checkout, which otherwise has no .git."
	case b.baseRev == defaultBase:
		return "Let the job fetch from origin, or run this before it, where git may: `git fetch origin +HEAD:refs/remotes/origin/HEAD`."
	case !triage.IsCommitHash(b.baseRev) && !strings.HasPrefix(b.baseRev, "origin/"):
		return "Give --base a whole hash or origin/BRANCH, which racedesk can fetch."
	case !b.fetches:
		return "Give the clone the remote origin, from which racedesk fetches the base: `git remote add origin URL`."
	}
	return "Let the job fetch from origin, or run this just before it, where git may: `git fetch origin " +
		printable.ShellWord(strings.TrimPrefix(b.baseRev, "origin/")) + "`. In actions/checkout, `fetch-depth: 0` does the same."
}
