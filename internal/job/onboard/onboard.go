// Package onboard works out, from one run, the files that would make the next one complete.
package onboard

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/racedesk/racedesk/internal/checkout/git"
	"github.com/racedesk/racedesk/internal/evidence/policy"
	"github.com/racedesk/racedesk/internal/system/atomicfile"
	"github.com/racedesk/racedesk/internal/text/printable"
	"github.com/racedesk/racedesk/suppressions"
	"github.com/racedesk/racedesk/triage"
)

// Input is a run, its checkout, and what the user has to add.
type Input struct {
	Verdict triage.Verdict
	Terms   suppressions.Terms
	// Root is the repository's. Repo is nil outside one.
	Root string
	Repo *git.Repo
	// Parts are for whatever lacks them.
	Parts suppressions.Rule
	// Action is racedesk's GitHub action, as OWNER/REPO@REF. It may be empty.
	Action string
	// Ask gives a person's answer. With nobody to ask it gives the suggestion, which may be empty.
	Ask func(question, suggestion string) string
}

// Change is the new text of one file, whose path starts at the root.
type Change struct {
	Path          string
	Before, After []byte
}

// Proposal is what would be written, and what is left to a person.
type Proposal struct {
	Changes []*Change
	// Unanswered names each reason and owner that is needed and was not given.
	Unanswered []string
	Notes      []string
	// Job is the run's record as the next run is to be started.
	Job triage.Record
}

type proposer struct {
	Input
	Proposal
	policy *policy.File
}

// Propose reads the files as they are now, so what an earlier call has settled is not proposed again.
func Propose(ctx context.Context, in Input) (Proposal, error) {
	p := &proposer{Input: in, Proposal: Proposal{Job: *in.Verdict.Record}}
	var err error
	if p.policy, err = policy.Read(p.Root); err != nil {
		return Proposal{}, err
	}
	for _, step := range []func(context.Context) error{p.declareBounds, p.completeRules, p.explainExclusions, p.waiveGaps, p.addWorkflow} {
		if err := step(ctx); err != nil {
			return Proposal{}, err
		}
	}
	p.Changes = slices.DeleteFunc(p.Changes, func(c *Change) bool { return bytes.Equal(c.Before, c.After) })
	return p.Proposal, nil
}

// Save writes each file whole or not at all. The policy comes last, as it may name another of them.
func (p Proposal) Save(root string) error {
	changes := slices.Clone(p.Changes)
	if i := slices.IndexFunc(changes, func(c *Change) bool { return c.Path == policy.FileName }); i >= 0 {
		changes = append(slices.Delete(changes, i, i+1), p.Changes[i])
	}
	for _, change := range changes {
		if now, _ := os.ReadFile(filepath.Join(root, change.Path)); !bytes.Equal(now, change.Before) {
			return fmt.Errorf("%s has changed in the meantime, so nothing was saved: run 'racedesk init' again", change.Path)
		}
	}
	for _, change := range changes {
		path := filepath.Join(root, change.Path)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		if err := atomicfile.Write(path, change.After); err != nil {
			return err
		}
	}
	return nil
}

// file gives a file with the changes so far. One that does not exist is empty.
func (p *proposer) file(path string) (*Change, error) {
	if i := slices.IndexFunc(p.Changes, func(c *Change) bool { return c.Path == path }); i >= 0 {
		return p.Changes[i], nil
	}
	text, err := os.ReadFile(filepath.Join(p.Root, path))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	change := &Change{Path: path, Before: text, After: text}
	p.Changes = append(p.Changes, change)
	return change, nil
}

func (p *proposer) edit(edit policy.Edit) error {
	file, err := p.file(policy.FileName)
	if err != nil {
		return err
	}
	if file.After, err = edit.Apply(file.After); err != nil {
		return err
	}
	p.policy, err = policy.Parse(file.After)
	return err
}

func (p *proposer) note(format string, args ...any) {
	p.Notes = append(p.Notes, fmt.Sprintf(format, args...))
}

// answer takes what a flag gave, or else asks.
func (p *proposer) answer(given, part, subject, suggestion string) string {
	if given == "" {
		given = p.Ask("The "+part+" of "+subject, suggestion)
	}
	if given == "" {
		p.Unanswered = append(p.Unanswered, "--"+part+" for "+subject)
	}
	return given
}

func (p *proposer) explainExclusions(context.Context) error {
	exclusions := slices.Clone(p.Job.Exclusions)
	for i := range exclusions {
		p.policy.Explain(exclusions[i : i+1])
		if e := exclusions[i]; e.Excusable() && e.Unexplained() {
			if err := p.excuse("exclusions", fmt.Sprintf("the exclusion %s %s (%s)", e.Kind, e.Name, e.Concern), e.Entry); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *proposer) waiveGaps(context.Context) error {
	if p.Job.Change == nil {
		return nil
	}
	gaps, asked := slices.Clone(p.Job.Change.Gaps), map[string]bool{}
	p.policy.Waive(gaps)
	for _, gap := range gaps {
		subject := strings.TrimSpace("the waiver for " + gap.Path + " " + gap.Function)
		if gap.Waiver != "" || asked[subject] {
			continue
		}
		asked[subject] = true
		if err := p.excuse("waivers", subject, gap.Entry); err != nil {
			return err
		}
	}
	return nil
}

func (p *proposer) excuse(list, subject string, entry func(reason string) string) error {
	reason := p.answer(p.Parts.Reason, "reason", subject, "")
	if reason == "" {
		return nil
	}
	return p.edit(policy.Edit{Keys: []string{list}, Value: entry(printable.YAMLWord(reason)), Append: true})
}
