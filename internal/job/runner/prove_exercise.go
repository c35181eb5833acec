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
	sites := p.earlier.Sites(c.conflict)
	if p.proof.Change.OnlyBuild() && !c.InTests {
		return p.isRebuilt(ctx, s, c)
	}
	getter := p.asksEarly(ctx, s, c, sites)
	if !getter && !c.InTests && p.proof.Change.Code == 0 {
		return false, nil
	}
	inTests, kept, direct, guarded := 0, 0, false, true
	for i, site := range sites {
		name := ownPath(s.trail, site.Frame)
		inTest := frames.IsTest(site.Frame) || p.proof.Change.IsTest(name, site.Frame.Line)
		moved, line, fate := s.trail.Line(name, site.Frame.Line)
		if fate == diff.Gone || inTest && s.trail.Drops(name, site.Frame.Line) {
			return false, nil
		}
		if fate == diff.Kept {
			kept++
		} else if s.program != nil {
			guarded = guarded && s.isGuarded(ctx, sites, i)
		}
		switch file := p.change.File(name); {
		case !inTest:
		case s.program != nil:
			inTests, direct = inTests+1, len(s.callees(ctx, site.Frame, sites)) == 0
		case file == nil || file.KeepsModel(true) || file.KeepsModel(false) && !s.modelsCode(ctx, moved, line):
			inTests++
		}
	}
	wholly := len(sites) == 2 && inTests == 2
	if s.program == nil {
		// Loom has run every schedule of the model, so it is enough that the model is still there.
		return wholly && c.Detector == parsers.Loom, nil
	}
	observed := s.conflict
	if access, frame, _ := p.proof.Change.EarlyRead(c.conflict, p.earlier); getter {
		// Another call of the getter does not stand for the one that raced.
		observed.Accesses = slices.Clone(observed.Accesses)
		observed.Accesses[access].Stack = observed.Accesses[access].Stack[frame:]
	}
	seen, err := p.observe(ctx, s, c, observed)
	if err != nil {
		return false, ctx.Err()
	}
	// No lock in the code can guard a test's own access, so there the repair is for the test to wait.
	waits := (direct || getter) && kept == 2 && !seen.Together
	// Two plain accesses that can meet, and do not race, are no longer of one object.
	return seen.Apart && (wholly || waits || seen.AtOnce && (!seen.Together || kept < 2 && guarded)), nil
}

// observe holds threads at the sides of a conflict, and counts it against the claim if its race fires meanwhile.
func (p *prover) observe(ctx context.Context, s *subject, c *claim, observed parsers.Conflict) (schedule.Exercise, error) {
	p.say("after: checking that the tests still run both sides of %s", c.Title)
	defer s.creditSighting(&c.Experiments.After)
	sifted := watched{s.program, func(_ triage.Plan, result schedule.Result) { p.sift(s, result.Conflicts, &c.Experiments.After) }}
	return schedule.Observe(ctx, sifted, observed, s.tests, p.slowest)
}

// asksEarly reports whether a test called a getter before a thread of its own was done, and only the test has changed.
// Code that starts the thread itself, or locks for the write, is meant to be asked at any time.
func (p *prover) asksEarly(ctx context.Context, s *subject, c *claim, sites []triage.Site) bool {
	access, frame, early := p.proof.Change.EarlyRead(c.conflict, p.earlier)
	if !early || s.program == nil || p.proof.Change.Code > 0 {
		return false
	}
	for _, each := range s.conflict.Accesses[1-access].Stack {
		site, found := s.program.Locate(each)
		if found && !frames.IsTest(each) && slices.ContainsFunc(s.program.Neighbours(site), func(site *schedule.Site) bool { return site.Locks }) {
			return false
		}
	}
	call := c.conflict.Accesses[access].Stack[frame]
	if _, _, fate := s.trail.Line(ownPath(s.trail, call), call.Line); fate != diff.Kept {
		return false
	}
	callees := s.callees(ctx, call, sites)
	return len(callees) > 0 && !slices.ContainsFunc(callees, func(f callee) bool { return f.file.Text(f.Body+1) != "return" })
}

// isGuarded reports whether an edited access still reaches what the other one touches, by an atomic operation or through the code.
func (s *subject) isGuarded(ctx context.Context, sites []triage.Site, edited int) bool {
	own, found := s.program.Locate(s.carryFrame(sites[edited].Frame))
	other, both := s.program.Locate(s.carryFrame(sites[len(sites)-1-edited].Frame))
	if !found || !both {
		return false
	}
	state := slices.Concat(other.Reads, other.Writes)
	return own.Sync && slices.ContainsFunc(slices.Concat(own.Reads, own.Writes), func(name string) bool { return slices.Contains(state, name) }) ||
		slices.ContainsFunc(s.callees(ctx, sites[edited].Frame, sites), func(f callee) bool { return f.file.Has(f.Span, state...) })
}

type callee struct {
	syntax.Function
	file *syntax.File
}

// callees gives the functions of the code, in the folders of a race's sides, that a frame's line now calls,
// itself or through helpers of tests. An inlined getter leaves no frame, and so its access looks like the caller's own.
func (s *subject) callees(ctx context.Context, frame parsers.Frame, sites []triage.Site) (called []callee) {
	code, helpers := map[string][]callee{}, map[string][]callee{}
	names, _ := s.revision.repo.Files(ctx)
	for _, name := range names {
		beside := func(site triage.Site) bool { return path.Dir(ownPath(s.trail, site.Frame)) == path.Dir(name) }
		if syntax.LanguageOf(name) == 0 || !slices.ContainsFunc(sites, beside) {
			continue
		}
		file, declared := s.revision.parse(name), code
		if syntax.IsTestPath(name) {
			declared = helpers
		}
		for _, f := range file.Functions {
			declared[f.BareName()] = append(declared[f.BareName()], callee{f, file})
		}
	}
	var follow func(*syntax.File, syntax.Span)
	follow = func(file *syntax.File, span syntax.Span) {
		for i := span.First; i <= span.Last; i++ {
			if name := file.Text(i); file.Text(i+1) == "(" {
				next := helpers[name]
				called, helpers[name] = append(called, code[name]...), nil
				for _, f := range next {
					follow(f.file, syntax.Span{First: f.Body, Last: f.Last})
				}
			}
		}
	}
	moved, line, _ := s.trail.Line(ownPath(s.trail, frame), frame.Line)
	caller := s.revision.parse(moved)
	follow(caller, caller.On(line, line))
	return called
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

func (v *revision) has(name string) bool {
	info, err := os.Stat(filepath.Join(v.root, name))
	return err == nil && !info.IsDir()
}

// parse gives no tokens for a file that cannot be read.
func (v *revision) parse(name string) *syntax.File {
	text, _ := os.ReadFile(filepath.Join(v.root, name))
	return syntax.Parse(syntax.LanguageOf(name), text)
}
