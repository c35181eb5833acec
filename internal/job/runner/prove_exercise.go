package runner

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/racedesk/racedesk/internal/checkout/diff"
	"github.com/racedesk/racedesk/internal/job/schedule"
	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/parsers/frames"
	"github.com/racedesk/racedesk/parsers/syntax"
	"github.com/racedesk/racedesk/triage"
)

// isExercised reports whether the later tests still do what brought a race about. It is for a claim
// on which no control could decide: a race in a test, or a repair that changes what the tests call.
func (p *prover) isExercised(ctx context.Context, later *revision, c *claim) (bool, error) {
	s, err := p.aim(ctx, later, c)
	if err != nil {
		return false, err
	}
	sites, inTests, kept, direct := later.record.Checkout.Sites(c.conflict), 0, 0, false
	for _, site := range sites {
		name := ownPath(s.trail, site.Frame)
		inTest := frames.IsTest(site.Frame) || p.proof.Change.IsTest(name, site.Frame.Line)
		moved, line, fate := s.trail.Line(name, site.Frame.Line)
		if fate == diff.Gone || inTest && s.trail.Drops(name, site.Frame.Line) {
			return false, nil
		}
		if fate == diff.Kept {
			kept++
		}
		switch file := p.change.File(name); {
		case !inTest:
		case s.program != nil:
			inTests, direct = inTests+1, !s.callsCode(ctx, moved, line, sites)
		case file == nil || file.KeepsModel(true) || file.KeepsModel(false) && !s.modelsCode(ctx, moved, line):
			inTests++
		}
	}
	wholly := len(sites) == 2 && inTests == 2
	if s.program == nil {
		// Loom has run every schedule of the model, so it is enough that the model is still there.
		return wholly && c.Detector == parsers.Loom, nil
	}
	p.say("after: checking that the tests still run both sides of %s", c.Title)
	seen, err := schedule.Observe(ctx, s.program, s.conflict, s.tests, p.slowest)
	if err != nil {
		return false, ctx.Err()
	}
	// No lock in the code can guard a test's own access, so there the repair is for the test to wait.
	waits := direct && kept == 2 && !seen.Together
	// Two unchanged accesses that can meet, and do not race, are no longer of one object.
	return seen.Apart && (wholly || waits || seen.AtOnce && (!seen.Together || kept < 2)), nil
}

// callsCode reports whether a test's line calls a function from the folder of a race's side.
// An inlined getter leaves no frame, and so its access looks like the test's own.
func (s *subject) callsCode(ctx context.Context, test string, line int, sites []triage.Site) bool {
	file := s.revision.parse(test)
	beside := func(name string) bool {
		return slices.ContainsFunc(sites, func(site triage.Site) bool { return path.Dir(ownPath(s.trail, site.Frame)) == path.Dir(name) })
	}
	return s.revision.declaresAny(ctx, beside, file, file.On(line, line), func(i int) bool { return file.Text(i+1) == "(" })
}

// modelsCode reports whether the Loom model around a line names a type or a function of the repository's.
// Its cells may then be there to test that code, which an earlier join would no longer do.
func (s *subject) modelsCode(ctx context.Context, test string, line int) bool {
	file := s.revision.parse(test)
	model, found := file.FunctionAt(file.On(line, line).First)
	isRust := func(name string) bool { return syntax.LanguageOf(name) == syntax.Rust }
	// A crate often has its own stand-ins for the types that the model takes from Loom.
	looms := map[string]bool{"new": true}
	for i := range file.Tokens {
		for j := i; file.Text(i) == "use" && file.Text(i+1) == "loom" && j < len(file.Tokens) && file.Text(j) != ";"; j++ {
			looms[file.Text(j)] = true
		}
	}
	return !found || s.revision.declaresAny(ctx, isRust, file, syntax.Span{First: model.Body, Last: model.Last}, func(i int) bool {
		// A method is known by its type.
		return file.Text(i-1) != "." && !looms[file.Text(i)]
	})
}

// declaresAny reports whether one of the chosen files declares a word that a span uses.
func (v *revision) declaresAny(ctx context.Context, chosen func(name string) bool, in *syntax.File, span syntax.Span, uses func(token int) bool) bool {
	used := map[string]bool{}
	for i := span.First; i <= span.Last; i++ {
		used[in.Text(i)] = used[in.Text(i)] || in.Tokens[i].IsWord() && uses(i)
	}
	names, err := v.repo.Files(ctx)
	return err != nil || slices.ContainsFunc(names, func(name string) bool {
		if syntax.LanguageOf(name) == 0 || !chosen(name) {
			return false
		}
		file := v.parse(name)
		for i, token := range file.Tokens {
			if slices.Contains([]string{"struct", "enum", "trait"}, token.Text) && used[file.Text(i+1)] {
				return true
			}
		}
		return slices.ContainsFunc(file.Functions, func(f syntax.Function) bool { return used[f.BareName()] })
	})
}

// parse gives no tokens for a file that cannot be read.
func (v *revision) parse(name string) *syntax.File {
	text, _ := os.ReadFile(filepath.Join(v.root, name))
	return syntax.Parse(syntax.LanguageOf(name), text)
}
