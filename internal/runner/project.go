package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/racedesk/racedesk/internal/diff"
	"github.com/racedesk/racedesk/internal/git"
	"github.com/racedesk/racedesk/internal/policy"
	"github.com/racedesk/racedesk/internal/probe"
	"github.com/racedesk/racedesk/suppressions"
)

// defaultBase stands in where no base is named.
const defaultBase = "origin/HEAD"

// project is the checkout as it is before the command runs, which may change it.
type project struct {
	// repo is nil outside a git repository, and root is then the command's folder.
	repo    *git.Repo
	repoErr error
	root    string

	// The three fields after baseErr are set only if the base was found and something needs the change.
	// A base that CI names sets all but change.
	baseRev      string
	baseErr      error
	baseCommit   string
	change       *diff.Change
	changedPaths []string

	policy     *policy.File
	policyText []byte
	rulesPath  string
	rules      []suppressions.Rule
	warnings   []string
}

func openProject(ctx context.Context, options Options) (*project, error) {
	p := &project{root: options.Dir}
	if p.repo, p.repoErr = git.Open(ctx, options.Dir); p.repo != nil {
		p.root = p.repo.Root
	} else if !errors.Is(p.repoErr, git.ErrNoRepository) {
		p.warnings = append(p.warnings, "The repository could not be read: "+p.repoErr.Error())
	}

	var err error
	if p.policy, err = policy.Read(p.root); err != nil {
		return nil, err
	}
	if p.policyText, err = os.ReadFile(filepath.Join(p.root, policy.FileName)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if options.detectOnly {
		p.policy.RequireChangeMap = false
		return p, nil
	}
	// The base's policy applies whether or not a base is named, or a change could drop its demands.
	p.baseRev = cmp.Or(options.Base, p.inClone(ctx, options.DetectedBase), defaultBase)
	switch p.baseErr = p.applyBasePolicy(ctx); {
	case p.baseErr != nil:
	case options.Base != "" || options.Baseline || p.policy.RequireChangeMap:
		p.baseErr = p.loadChange(ctx)
	case p.baseRev == options.DetectedBase:
		p.baseErr = p.listChange(ctx)
	}
	if options.Baseline && options.Base == "" && p.baseErr != nil {
		return nil, fmt.Errorf("--baseline needs --base REV, since %w", p.baseErr)
	}
	return p, p.readRules(options)
}

// inClone returns rev if the clone has it.
func (p *project) inClone(ctx context.Context, rev string) string {
	if p.repo == nil || rev == "" {
		return ""
	}
	if _, err := p.repo.Resolve(ctx, rev); err != nil {
		return ""
	}
	return rev
}

func (p *project) listChange(ctx context.Context) error {
	commit, err := p.repo.MergeBase(ctx, p.baseRev, "HEAD")
	if err != nil {
		return err
	}
	paths, err := p.repo.ChangedPaths(ctx, commit)
	if err == nil {
		p.baseCommit, p.changedPaths = commit, diff.WithoutBuildOutput(paths)
	}
	return err
}

func (p *project) loadChange(ctx context.Context) (err error) {
	if err = p.listChange(ctx); err == nil {
		p.change, err = diff.Load(ctx, p.repo, p.baseCommit)
	}
	return err
}

// applyBasePolicy takes the policy from the tip of the base, so that an old branch is held to today's.
func (p *project) applyBasePolicy(ctx context.Context) error {
	if p.repo == nil {
		return p.repoErr
	}
	tip, err := p.repo.Resolve(ctx, p.baseRev)
	if err != nil {
		return err
	}
	text, err := p.repo.Show(ctx, tip, policy.FileName)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if base, invalid := policy.Parse(text); invalid == nil {
		p.policy = p.policy.Against(base)
	} else {
		// A change must be able to mend the file.
		p.warnings = append(p.warnings, "The base's policy is not valid, so this change's own was used: "+invalid.Error())
	}
	return nil
}

func (p *project) readRules(options Options) error {
	switch {
	case options.Suppressions != "":
		p.rulesPath = probe.From(options.Dir, options.Suppressions)
	case p.policy.Suppressions != "":
		p.rulesPath = probe.From(p.root, p.policy.Suppressions)
	default:
		return nil
	}
	text, err := os.ReadFile(p.rulesPath)
	if err != nil {
		return fmt.Errorf("read the suppressions: %w", err)
	}
	file, err := suppressions.Read(text)
	if err != nil {
		return fmt.Errorf("%s: %w", p.shown(p.rulesPath), err)
	}
	p.rules = file.Rules
	for _, warning := range file.Warnings {
		p.warnings = append(p.warnings, p.shown(p.rulesPath)+": "+warning)
	}
	return nil
}

func (p *project) shown(path string) string { return (&probe.Job{Root: p.root}).Shown(path) }
