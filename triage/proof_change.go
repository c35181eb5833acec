package triage

import (
	"slices"
	"strings"

	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/parsers/syntax"
)

// ProofChange is what the difference between the two commits amounts to.
type ProofChange struct {
	// Code and Tests count the files, outside tests and in them, that changed by more than sleeps and comments.
	Code  int `json:"code"`
	Tests int `json:"tests"`
	// BuildFiles are those of Tests that build or start the tests, such as a makefile.
	BuildFiles []string `json:"build_files,omitempty"`
	// Sleeps are the files that gained sleeps, or whose sleeps changed.
	Sleeps []string `json:"sleeps,omitempty"`
	// FewerAssertions are the Rust files that lost an assertion outside their tests.
	FewerAssertions []string `json:"fewer_assertions,omitempty"`
	// TestModules are where changed files without a test's name had tests or their helpers, on the earlier commit.
	TestModules []LineRange `json:"test_modules,omitempty"`
	// WithoutSleeps and LaterTests sum up those controls of the targeted findings.
	WithoutSleeps Control `json:"without_sleeps,omitempty"`
	LaterTests    Control `json:"later_tests,omitempty"`
}

// LineRange is the lines of a file from First to Last.
type LineRange struct {
	Path  string `json:"path"`
	First int    `json:"first"`
	Last  int    `json:"last"`
}

// OnlyBuild reports whether the change lies wholly in build files. It may compile other code, or only run the tests in another way.
func (c ProofChange) OnlyBuild() bool {
	return c.Code == 0 && c.Tests > 0 && c.Tests == len(c.BuildFiles)
}

// IsTest reports whether a line of the earlier commit is a test's.
func (c ProofChange) IsTest(path string, line int) bool {
	return syntax.IsTestPath(path) ||
		slices.ContainsFunc(c.TestModules, func(r LineRange) bool { return r.Path == path && r.First <= line && line <= r.Last })
}

// InTests reports whether a test's own code is one side of a conflict. An assertion lies in a test wherever the defect does.
func (c ProofChange) InTests(conflict parsers.Conflict, checkout Checkout) bool {
	return !conflict.Detector.Info().TestFailure && conflict.Kind != parsers.ModelAssertion &&
		slices.ContainsFunc(checkout.Sites(conflict), func(site Site) bool { return c.IsTest(site.Path, site.Frame.Line) })
}

// EarlyRead finds a race that a test may have made by looking too soon: its own thread reads, itself or through
// one function, what a thread that it started writes. It gives the index of that access, and of the test's frame in its stack.
func (c ProofChange) EarlyRead(conflict parsers.Conflict, checkout Checkout) (access, frame int, found bool) {
	inTest := func(f parsers.Frame) bool { return c.IsTest(checkout.RepositoryPath(f), f.Line) }
	access = slices.IndexFunc(conflict.Accesses, func(a parsers.Access) bool { return a.Op == parsers.Read })
	if conflict.Kind != parsers.DataRace || len(conflict.Accesses) != 2 || access < 0 {
		return 0, 0, false
	}
	reader, writer := conflict.Accesses[access], conflict.Accesses[1-access]
	testsThread := reader.Thread == "main" || len(reader.Creation) > 0 && strings.HasPrefix(reader.Creation[0].Function, "testing.")
	starter, _ := checkout.OwnFrame(writer.Creation)
	read, _ := checkout.OwnFrame(reader.Stack)
	written, _ := checkout.OwnFrame(writer.Stack)
	frame = slices.IndexFunc(reader.Stack, inTest)
	direct := frame >= 0 && (reader.Stack[frame] == read || frame > 0 && reader.Stack[frame-1] == read && read.Function != written.Function)
	// One atomic side shows that the state was meant to be shared.
	return access, frame, testsThread && direct && inTest(starter) && !reader.Atomic && !writer.Atomic
}
