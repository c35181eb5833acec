package runner

import (
	"context"
	"slices"
	"strings"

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
	observed.Accesses = slices.Clone(observed.Accesses)
	for i, access := range observed.Accesses {
		frame, _ := frames.Site(access.Stack)
		site := s.compiledAs(frame, plain.result.Trace)
		if site == nil {
			return false, nil
		}
		atomic = atomic && site.Sync
		standIn := parsers.Frame{Function: frame.Function, File: s.importPath(site.File), Line: site.Line}
		observed.Accesses[i].Stack = append([]parsers.Frame{standIn}, access.Stack[slices.Index(access.Stack, frame)+1:]...)
	}
	seen, err := p.observe(ctx, s, c, observed)
	if err != nil {
		return false, ctx.Err()
	}
	return seen.Apart && seen.AtOnce && (!seen.Together || atomic), nil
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
