package runner

import (
	"context"
	"slices"
	"strings"

	"github.com/racedesk/racedesk/internal/checkout/git"
	"github.com/racedesk/racedesk/internal/job/schedule"
	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/parsers/frames"
	"github.com/racedesk/racedesk/parsers/syntax"
)

// isRebuilt tells a build that compiles guards into the code from one that only runs the tests more gently.
// After the first, two threads still enter the code at once, and meet at its accesses only if those are atomic.
func (p *prover) isRebuilt(ctx context.Context, s *subject, c *claim) (bool, error) {
	if s.program == nil {
		return false, nil
	}
	plain, err := s.attempt(ctx, nil)
	if err != nil {
		return false, err
	}
	observed, atomic := s.conflict, true
	var standIns []*schedule.Site
	observed.Accesses = slices.Clone(observed.Accesses)
	for i, access := range observed.Accesses {
		frame, _ := frames.Site(access.Stack)
		site := s.compiledAs(frame, plain.result.Trace)
		if site == nil {
			return false, nil
		}
		if _, kept := s.program.Locate(frame); !kept {
			standIns = append(standIns, site)
		}
		atomic = atomic && site.Sync
		standIn := parsers.Frame{Function: frame.Function, File: s.importPath(site.File), Line: site.Line}
		observed.Accesses[i].Stack = append([]parsers.Frame{standIn}, access.Stack[slices.Index(access.Stack, frame)+1:]...)
	}
	seen, err := p.observe(ctx, s, c, observed)
	if err != nil {
		return false, ctx.Err()
	}
	if !seen.Apart || !seen.AtOnce || seen.Together && !atomic {
		return false, nil
	}
	return p.gainsGuard(ctx, c, standIns, plain.result.Trace)
}

// gainsGuard reports whether the later build runs a lock or an atomic operation that the earlier one lacks, and each
// stand-in for an access is new too. A build that only drops an access, as -O2 or -DNDEBUG may, has repaired nothing.
func (p *prover) gainsGuard(ctx context.Context, c *claim, standIns []*schedule.Site, trace []schedule.Event) (bool, error) {
	v, err := p.open(ctx, p.proof.Before.Commit, func(tree *git.Repo) error { return p.carryBack(ctx, tree) })
	if err != nil {
		return false, err
	}
	defer v.discard()
	earlier, err := p.aim(ctx, v, c)
	if err != nil || earlier.program == nil {
		return false, err
	}
	// Only build files differ, so a line is the same in both builds. It may hold several sites.
	had := func(site *schedule.Site) []*schedule.Site {
		old, found := earlier.program.Locate(parsers.Frame{Function: site.Function, File: earlier.importPath(site.File), Line: site.Line})
		if !found {
			return nil
		}
		return slices.DeleteFunc(slices.Clone(earlier.program.Neighbours(old)), func(other *schedule.Site) bool { return other.Line != old.Line })
	}
	guards := func(site *schedule.Site) bool { return site.Sync || site.Locks }
	return !slices.ContainsFunc(standIns, func(site *schedule.Site) bool { return len(had(site)) > 0 }) &&
		slices.ContainsFunc(trace, func(e schedule.Event) bool {
			return e.Site != nil && e.Site.Package == "" && !syntax.IsTestPath(e.Site.File) && guards(e.Site) && !slices.ContainsFunc(had(e.Site), guards)
		}), nil
}

// compiledAs gives the statement of an access. Where the build takes another branch of an #if, or another file,
// that is one which ran in a function of the same name, and touches what the access's line names.
func (s *subject) compiledAs(frame parsers.Frame, trace []schedule.Event) *schedule.Site {
	if site, found := s.program.Locate(frame); found {
		return site
	}
	file := s.revision.parse(ownPath(s.trail, frame))
	line := file.On(frame.Line, frame.Line)
	function, found := file.FunctionAt(line.First)
	for _, event := range trace {
		site := event.Site
		if !found || site == nil || syntax.IsTestPath(site.File) || site.Function[strings.LastIndexAny(site.Function, ".:")+1:] != function.BareName() {
			continue
		}
		// An atomic operation lists no state.
		if file.Has(line, slices.Concat(site.Reads, site.Writes)...) || site.Sync && hasWords(site.Statement, file.In(line)) {
			return site
		}
	}
	return nil
}

// hasWords reports whether a C statement has every word that the tokens do.
func hasWords(statement string, tokens []syntax.Token) bool {
	own := syntax.Parse(syntax.C, []byte(statement))
	whole := syntax.Span{Last: len(own.Tokens) - 1}
	return !slices.ContainsFunc(tokens, func(token syntax.Token) bool { return token.IsWord() && !own.Has(whole, token.Text) })
}
