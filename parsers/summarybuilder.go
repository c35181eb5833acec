package parsers

import (
	"slices"
	"strings"
)

// A log can repeat these without end. One problem of a kind decides as much as many.
const (
	maxProblemsOfKind = 20
	maxFailedTests    = 10_000
	maxHitRules       = 10_000
)

type summaryBuilder struct {
	Summary
	// failed and hits give positions in Tests.Failed and SuppressionHits.
	failed map[FailedTest]int
	hits   map[string]int
}

// problem records the current line, from where the given text starts, as a problem.
func (s *scanner) problem(kind ProblemKind, text []byte) {
	s.summary.addProblem(Problem{Kind: kind, Message: message(text), Line: s.line.Number})
}

// rest returns the current line without its prefix.
func (s *scanner) rest(before []byte) []byte { return s.line.Text[len(before):] }

func (b *summaryBuilder) addProblem(problem Problem) {
	count := 0
	for _, known := range b.Problems {
		if known.Kind == problem.Kind && (known.After == "") == (problem.After == "") {
			if count++; count == maxProblemsOfKind || known.Message == problem.Message && known.After == problem.After {
				return
			}
		}
	}
	b.Problems = append(b.Problems, problem)
}

// addFailed records a failed test. One that failed by itself in any attempt is not explained.
func (b *summaryBuilder) addFailed(test FailedTest) {
	key := FailedTest{Package: test.Package, Name: test.Name}
	if at, known := b.failed[key]; known {
		b.Tests.Failed[at].Explained = b.Tests.Failed[at].Explained && test.Explained
		return
	}
	if len(b.Tests.Failed) == maxFailedTests {
		// The failures that are left out must not pass for explained ones.
		b.Tests.Failed[maxFailedTests-1].Explained = false
		return
	}
	if b.failed == nil {
		b.failed = map[FailedTest]int{}
	}
	b.failed[key] = len(b.Tests.Failed)
	b.Tests.Failed = append(b.Tests.Failed, test)
}

// failedIn reports whether a test failed in the package, which gotestsum names by its last elements.
func (b *summaryBuilder) failedIn(pkg string) bool {
	return slices.ContainsFunc(b.Tests.Failed, func(test FailedTest) bool { return samePackage(pkg, test.Package) })
}

func samePackage(full, short string) bool {
	return full == short || short == "." || strings.HasSuffix(full, "/"+short)
}

func (b *summaryBuilder) addHits(rule string, count int) {
	at, known := b.hits[rule]
	if !known {
		if len(b.SuppressionHits) == maxHitRules {
			return
		}
		if b.hits == nil {
			b.hits = map[string]int{}
		}
		at, b.hits[rule] = len(b.SuppressionHits), len(b.SuppressionHits)
		b.SuppressionHits = append(b.SuppressionHits, SuppressionHit{Rule: rule})
	}
	b.SuppressionHits[at].Count += count
}

func (b *summaryBuilder) build() Summary {
	if b.Problems == nil {
		b.Problems = []Problem{}
	}
	slices.SortStableFunc(b.Problems, func(a, b Problem) int { return a.Line - b.Line })
	return b.Summary
}

// failureSet holds the tests that failed in one process, in order, until its package is known.
type failureSet struct {
	names []string
	// explained may name a test before it has failed.
	explained map[string]bool
	failed    map[string]bool
}

func (f *failureSet) fail(name string) {
	if f.failed == nil {
		f.failed = map[string]bool{}
	}
	if len(f.names) <= maxFailedTests && !f.failed[name] {
		f.failed[name] = true
		f.names = append(f.names, name)
	}
}

func (f *failureSet) explain(name string) {
	if f.explained == nil {
		f.explained = map[string]bool{}
	}
	if len(f.explained) <= maxFailedTests {
		f.explained[name] = true
	}
}

func (f *failureSet) count() int { return len(f.names) + len(f.explained) }

func (f *failureSet) addTo(summary *summaryBuilder, pkg string) {
	for _, name := range f.names {
		summary.addFailed(FailedTest{Package: pkg, Name: name, Explained: f.explained[name]})
	}
}
