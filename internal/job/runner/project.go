package runner

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/racedesk/racedesk/internal/checkout/diff"
	"github.com/racedesk/racedesk/internal/checkout/git"
	"github.com/racedesk/racedesk/internal/evidence/policy"
	"github.com/racedesk/racedesk/internal/job/probe"
	"github.com/racedesk/racedesk/suppressions"
	"github.com/racedesk/racedesk/triage"
)

// project is the checkout as it is before the command runs, which may change it.
type project struct {
	// repo is nil where git cannot read a repository. With no .git above it, root is the command's folder.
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
	// takenFrom names the detectors' variables that gave them the file of rules.
	takenFrom []string
	warnings  []string
	// missing is what keeps the run from passing, whatever the command does.
	missing []triage.Reason
}

// openProject heeds ctx only while it fetches, since a run that is cancelled still writes its record.
func openProject(ctx context.Context, options Options) (*project, error) {
	p := &project{}
	if p.repo, p.repoErr = git.Open(context.WithoutCancel(ctx), options.Dir); p.repo != nil {
		p.root = p.repo.Root
	} else if p.root = git.FindRoot(options.Dir); !errors.Is(p.repoErr, git.ErrNoRepository) {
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
	p.readBase(ctx, options)
	if options.DetectedBase != "" {
		p.checkCommit(context.WithoutCancel(ctx), options.Origin)
	}
	if options.Baseline && options.Base == "" && p.baseErr != nil {
		err = fmt.Errorf("--baseline needs --base REV, since %w", p.baseErr)
	} else {
		err = p.readRules(options)
	}
	if err != nil {
		p.close()
		return nil, err
	}
	p.takeRulesFromDetectors(options)
	return p, nil
}

// close removes what was fetched of the base.
func (p *project) close() {
	if p.repo != nil {
		p.repo.Close()
	}
}

func (p *project) addMissing(message, remedy string) {
	p.missing = append(p.missing, triage.Reason{Code: triage.CodeArtifactMissing, Message: message, Remedy: remedy})
}

// checkCommit keeps a job that checked out other code from passing a pull request.
// Such a job has lost its trust by now. A merge or a commit on top of that commit still tests it.
func (p *project) checkCommit(ctx context.Context, origin triage.Origin) {
	if p.repo == nil || !origin.Trust.Untrusted() || !triage.IsCommitHash(origin.Commit) {
		return
	}
	head, err := p.repo.Resolve(ctx, "HEAD")
	if err != nil {
		return
	}
	shared, _ := p.repo.MergeBase(ctx, origin.Commit, head)
	for _, held := range append(p.repo.Parents(ctx, head), head, shared) {
		if triage.SameCommit(held, origin.Commit) || triage.SameCommit(held, origin.TestedCommit) {
			return
		}
	}
	p.missing = append(p.missing, triage.Reason{
		Code:    triage.CodeRecordMismatch,
		Message: fmt.Sprintf("the run is for commit %.12s, but the checkout is at %.12s, which does not contain it", origin.Commit, head),
		Remedy:  "Check out that commit, or file the run under the one that it tests: `--commit \"$(git rev-parse HEAD)\"`.",
	})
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
