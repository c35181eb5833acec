package onboard

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/racedesk/racedesk/internal/checkout/owners"
	"github.com/racedesk/racedesk/internal/evidence/policy"
	"github.com/racedesk/racedesk/internal/text/printable"
	"github.com/racedesk/racedesk/suppressions"
	"github.com/racedesk/racedesk/triage"
)

// UsualRules is the suppression file of a project that names no other.
const UsualRules = "racedesk.supp"

// GivenRules is the file that a run was given with --suppressions, as a path from the root unless it was absolute.
func GivenRules(record *triage.Record) string {
	at := slices.Index(record.Flags, "--suppressions") + 1
	if at == 0 || at == len(record.Flags) {
		return ""
	}
	if filepath.IsAbs(record.Flags[at]) {
		if relative, err := filepath.Rel(record.Checkout.Root, record.Flags[at]); err == nil && filepath.IsLocal(relative) {
			return filepath.ToSlash(relative)
		}
		return record.Flags[at]
	}
	return path.Join(record.Directory, filepath.ToSlash(record.Flags[at]))
}

// completeRules gives the four parts to the drafts that racedesk applies, and to the rules that the detector did.
func (p *proposer) completeRules(ctx context.Context) error {
	named := cmp.Or(GivenRules(&p.Job), p.policy.Suppressions)
	own := cmp.Or(named, UsualRules)
	if !filepath.IsLocal(own) {
		p.note("%s is outside the repository, so no rule was completed.", own)
		return nil
	}
	ownRules, err := p.completeFile(ctx, own, func(suppressions.Rule) bool { return true })
	if err != nil {
		return err
	}
	var paths []string
	blocking := map[string][]string{}
	for _, e := range p.Job.Exclusions {
		_, blocks := e.Blocks(p.Terms)
		_, invalid := suppressions.ParsePattern(e.Name)
		hasRule := slices.ContainsFunc(ownRules, func(rule suppressions.Rule) bool { return rule.Pattern == e.Name })
		if e.Kind == triage.ExcludedBySuppression && blocks && invalid == nil && !hasRule {
			if blocking[e.Path] == nil {
				paths = append(paths, e.Path)
			}
			blocking[e.Path] = append(blocking[e.Path], e.Name)
		}
	}
	for _, native := range paths {
		if p.isSource(ctx, native) {
			_, err = p.completeFile(ctx, native, func(rule suppressions.Rule) bool { return slices.Contains(blocking[native], rule.Pattern) })
		} else {
			err = p.copyRules(own, native, blocking[native])
		}
		if err != nil {
			return err
		}
	}
	if file, err := p.file(own); err != nil || named != "" || len(file.After) == 0 {
		return err
	}
	return p.edit(policy.Edit{Keys: []string{"suppressions"}, Value: printable.YAMLWord(own)})
}

// isSource is false for a program with its rules built in, and for a file that the build makes or that lies elsewhere.
func (p *proposer) isSource(ctx context.Context, name string) bool {
	if !filepath.IsLocal(name) || !p.inRepository(ctx, name) {
		return false
	}
	text, err := os.ReadFile(filepath.Join(p.Root, name))
	return err == nil && !slices.Contains(text, 0)
}

func (p *proposer) inRepository(ctx context.Context, name string) bool {
	if p.Repo == nil {
		return true
	}
	files, _ := p.Repo.Files(ctx)
	return slices.Contains(files, name)
}

func (p *proposer) completeFile(ctx context.Context, name string, wanted func(suppressions.Rule) bool) ([]suppressions.Rule, error) {
	change, err := p.file(name)
	if err != nil {
		return nil, err
	}
	file, err := suppressions.ReadToAmend(change.After)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	suggested, changed := slices.Clone(file.Rules), false
	owners.Suggest(ctx, filepath.Join(p.Root, name), suggested)
	for i, rule := range file.Rules {
		if wanted(rule) && p.complete(&file.Rules[i], fmt.Sprintf("%s in %s", rule.Name(), name), suggested[i].SuggestedOwner) {
			changed = true
		}
	}
	if changed {
		if change.After, err = suppressions.Amend(change.After, file.Rules); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
	}
	return file.Rules, nil
}

// copyRules puts the four parts on a rule with the same pattern, in the file that racedesk applies.
func (p *proposer) copyRules(own, native string, patterns []string) error {
	change, err := p.file(own)
	if err != nil {
		return err
	}
	file, err := suppressions.Read(change.After)
	for _, pattern := range patterns {
		rule := suppressions.Rule{Target: suppressions.ByPattern, Pattern: pattern}
		copied := slices.ContainsFunc(file.Rules, func(other suppressions.Rule) bool { return other.Pattern == pattern })
		if err == nil && !copied && p.complete(&rule, pattern+" in "+native, "") {
			file.Rules = append(file.Rules, rule)
			change.After, err = suppressions.AppendAdopted(change.After, []suppressions.Adoption{
				{Cluster: suppressions.ClusterRef{Title: "The detector has this rule from " + native}, Rule: rule},
			})
		}
	}
	return err
}

// complete changes a rule only if it is then in force. It renews and narrows none, which is for its owner to decide.
func (p *proposer) complete(rule *suppressions.Rule, subject, suggestedOwner string) bool {
	whole := *rule
	whole.FillFrom(suppressions.Rule{Removal: p.Parts.Removal, ExpiresAt: p.Parts.ExpiresAt})
	whole.FillFrom(rule.UsualParts(p.Terms))
	answered := whole
	answered.FillFrom(suppressions.Rule{Owner: "someone", Reason: "some"})
	if state, problem := answered.Standing(p.Terms); state != suppressions.Active {
		p.note("%s is left to you: %s.", subject, problem)
		return false
	}
	if len(rule.Missing()) == 0 {
		return false
	}
	whole.Owner = p.answer(cmp.Or(whole.Owner, p.Parts.Owner), "owner", subject, suggestedOwner)
	whole.Reason = p.answer(cmp.Or(whole.Reason, p.Parts.Reason), "reason", subject, "")
	if len(whole.Missing()) > 0 {
		return false
	}
	*rule = whole
	return true
}
