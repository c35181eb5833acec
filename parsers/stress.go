package parsers

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/racedesk/racedesk/internal/text/lazyregexp"
)

// The lines by which a log says that it is of a stress test.
const (
	// StressHeading makes each test after it an invariant, whose failure is a conflict.
	StressHeading = "=== RACEDESK-STRESS"
	// HangHeading is followed by the name of a workload that had to be ended.
	HangHeading = "=== RACEDESK-HANG "
	// OwnFailureHeading is followed by a Go package and a top-level test, which a race failed and
	// which fails with race reports off too.
	OwnFailureHeading = "=== RACEDESK-FAILS-WITHOUT-REPORTS "
)

var stressMarkers = []marker{{StressHeading, (*scanner).startStress}}

// stressReader gathers what the tests of a stress test say as they fail. Which of them failed for
// a reason of their own is known only at the end of the log.
type stressReader struct {
	// failures is keyed by package and name. The package is empty until the log shows it.
	failures map[FailedTest]*testFailure
	// unplaced lists those with no package yet.
	unplaced []FailedTest
	// speaking holds, for each source, the Go test whose log is being printed.
	speaking map[string]string
	logged   map[FailedTest]testFailure
	// junit is the failure of the JUnit case being read.
	junit testFailure
	// hangs are in log order. The last takes the tests that go test lists while listing is true.
	hangs       []Conflict
	listing     bool
	ownFailures map[FailedTest]bool
	held        map[string]bool
	jcstress    jcstressReader
}

// testFailure is what a test said last, and where.
type testFailure struct {
	message string
	place   Frame
	lines   LineRange
	// broken is true for a test that could not run, and so says nothing of its invariant.
	broken bool
}

func (s *scanner) startStress(before, after []byte) bool {
	if len(after) > 0 || isProse(before) {
		return false
	}
	if s.stress == nil {
		s.stress = &stressReader{
			failures: map[FailedTest]*testFailure{}, speaking: map[string]string{},
			logged: map[FailedTest]testFailure{}, held: map[string]bool{}, ownFailures: map[FailedTest]bool{},
		}
	}
	return true
}

func (r *stressReader) read(s *scanner) {
	text, here := s.line.Text, LineRange{s.line.Number, s.line.Number}
	if _, name, found := bytes.Cut(text, []byte(HangHeading)); found {
		r.addHang(Conflict{Test: message(name), Message: "the workload did not end within its time limit", Lines: here})
	} else if _, rest, found := bytes.Cut(text, []byte(OwnFailureHeading)); found && len(r.ownFailures) < maxFailedTests {
		pkg, name := firstField(rest)
		r.ownFailures[FailedTest{Package: message(pkg), Name: message(name)}] = true
	} else if !r.jcstress.read(text, s.line.Number) {
		r.readGo(s.line)
		r.readJUnitText(s.line)
	}
}

func (r *stressReader) addHang(hang Conflict) {
	if hang.Kind = Hang; len(r.hangs) < maxFailedTests {
		r.hangs = append(r.hangs, hang)
	}
}

func (r *stressReader) fail(test FailedTest, failure testFailure) {
	if r.failures[test] == nil && len(r.failures) < maxFailedTests {
		r.failures[test] = &failure
		if test.Package == "" {
			r.unplaced = append(r.unplaced, test)
		}
	}
}

func (r *stressReader) hold(name string) {
	if len(r.held) < maxFailedTests {
		r.held[name] = true
	}
}

// finish turns failed tests and hangs into conflicts.
func (r *stressReader) finish(s *scanner) {
	conflicts := slices.Concat(r.hangs, r.jcstress.finish(r, &s.summary))
	failed := s.summary.Tests.Failed
	parents := parentsOf(failed)
	for i, test := range failed {
		failure := cmp.Or(r.failures[FailedTest{Package: test.Package, Name: test.Name}], r.failures[FailedTest{Name: test.Name}], &testFailure{})
		if failure.broken || test.Explained && !r.failsByItself(test, failure, parents) {
			continue
		}
		failed[i].Explained = true
		conflicts = append(conflicts, failure.conflict(test))
	}
	slices.SortStableFunc(conflicts, func(a, b Conflict) int { return a.Lines.Start - b.Lines.Start })
	for _, conflict := range conflicts {
		// One invariant is no consequence of another, as a later race may be of an earlier one.
		conflict.Detector, conflict.Complete, conflict.First = Stress, true, true
		s.queue.add(conflict)
	}
	for name := range r.held {
		s.summary.Tests.Held = append(s.summary.Tests.Held, name)
	}
	slices.Sort(s.summary.Tests.Held)
}

// failsByItself reports whether a test that a race failed has a failure of its own too.
func (r *stressReader) failsByItself(test FailedTest, failure *testFailure, parents map[FailedTest]bool) bool {
	return failure.message != "" && !parents[FailedTest{Package: test.Package, Name: test.Name}] &&
		r.ownFailures[FailedTest{Package: test.Package, Name: topLevelTest(test.Name)}]
}

// parentsOf says of each of the tests whether another is among its subtests.
func parentsOf(tests []FailedTest) map[FailedTest]bool {
	parents := map[FailedTest]bool{}
	for _, test := range tests {
		parents[FailedTest{Package: test.Package, Name: test.Name}] = false
	}
	for _, test := range tests {
		for parent := (FailedTest{Package: test.Package, Name: test.Name}); strings.Contains(parent.Name, "/"); {
			parent.Name = parent.Name[:strings.LastIndexByte(parent.Name, '/')]
			if _, listed := parents[parent]; listed {
				parents[parent] = true
			}
		}
	}
	return parents
}

var (
	// repeatNumber is what Go adds to the name of a subtest that runs again.
	repeatNumber = lazyregexp.New(`#\d\d+(/|$)`)
	// timedOut matches the failures of pytest-timeout and of JUnit's time limits.
	timedOut = lazyregexp.New(`^(?:Failed: Timeout |test timed out after |\S+\(.*\) timed out after |execution timed out after )`)
)

func (f *testFailure) conflict(test FailedTest) Conflict {
	conflict := Conflict{
		Kind: Invariant, Package: test.Package, Test: repeatNumber.ReplaceAllString(test.Name, "$1"),
		Message: f.message, Lines: LineRange{max(f.lines.Start, 1), max(f.lines.End, 1)},
	}
	if timedOut.MatchString(f.message) {
		conflict.Kind = Hang
	}
	if place := f.place; place.File != "" {
		// Go prints the file's name alone. With its import path it reads as under -trimpath.
		if strings.HasSuffix(place.File, ".go") && !strings.Contains(place.File, "/") && test.Package != "" {
			place.File = test.Package + "/" + place.File
		}
		conflict.Accesses = []Access{{Stack: []Frame{place}}}
	}
	return conflict
}
