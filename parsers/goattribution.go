package parsers

import (
	"net/url"
	"slices"
	"strings"
)

// goConflict is a Go conflict that waits for its process to say which test and package it is from.
type goConflict struct {
	*entry
	// tests are the top-level tests in its stacks, which are better evidence than its place in the log.
	tests []string
	// underTest is true when the stacks are those of a test binary.
	underTest bool
	// outside is true for a race that no test can have run, and foreign for one of another program.
	outside, foreign bool
	// signed is true once the testing package has blamed a test for it, and final once a later
	// report shows that further blame is not for this one.
	signed, final bool
	unreported    bool
}

// addGoConflict files a finished report under its process. running is the test that ran when it began.
func (s *scanner) addGoConflict(r *report, running string) {
	process := &r.stream.goTest
	c := &goConflict{entry: r.entry}
	c.readStacks()
	switch {
	case c.outside:
	case running != "" && c.fits(running):
		c.conflict.Test = running
	case len(c.tests) > 0:
		c.conflict.Test = c.tests[0]
	}
	if r.stream.source == s.line.Source && s.line.Package != "" {
		process.pkg = s.line.Package
	}
	c.conflict.First = process.conflicts == 0
	process.conflicts++
	if c.conflict.Detector == GoRace {
		process.reports++
	}
	for i := len(process.waiting) - 1; i >= 0 && process.waiting[i].signed && !process.waiting[i].final; i-- {
		process.waiting[i].final = true
	}
	r.stream.noteConflict()
	process.wait(c)
}

func (p *goProcess) wait(c *goConflict) {
	c.held = true
	for len(p.waiting) > 0 && p.waiting[0].emitted {
		p.waiting = p.waiting[1:]
	}
	p.waiting = append(p.waiting, c)
}

func (c *goConflict) readStacks() {
	onMain := false
	accesses := c.conflict.Accesses
	for i := range accesses {
		c.readStack(accesses[i].Stack)
		onMain = onMain || accesses[i].Thread == mainThread
	}
	for i := range accesses {
		c.readStack(accesses[i].Creation)
	}
	// Tests never run on the main goroutine.
	c.outside = onMain && len(c.tests) == 0 && c.conflict.Detector == GoRace
}

func (c *goConflict) readStack(stack []Frame) {
	// The outermost test frame is the test: an inner one may be a helper with such a name.
	for i := len(stack) - 1; i >= 0; i-- {
		frame := &stack[i]
		inTestFile := strings.HasSuffix(frame.File, "_test.go")
		c.underTest = c.underTest || inTestFile || strings.HasPrefix(frame.Function, "testing.")
		if !inTestFile {
			continue
		}
		pkg, name := splitGoFunction(frame.Function)
		if !isGoTest(name) && name != "TestMain" {
			continue
		}
		if c.conflict.Package == "" {
			c.conflict.Package = strings.TrimSuffix(pkg, "_test")
		}
		if name != "TestMain" {
			if !slices.Contains(c.tests, name) {
				c.tests = append(c.tests, name)
			}
			return
		}
	}
}

// splitGoFunction returns the import path and the top-level name in a function's full name.
func splitGoFunction(function string) (pkg, name string) {
	function, _, _ = strings.Cut(function, "[")
	slash := strings.LastIndexByte(function, '/') + 1
	last, name, _ := strings.Cut(function[slash:], ".")
	pkg = function[:slash+len(last)]
	if unescaped, err := url.PathUnescape(pkg); err == nil {
		pkg = unescaped
	}
	if end := strings.IndexAny(name, ".-"); end >= 0 {
		name = name[:end]
	}
	return pkg, name
}

func isGoTest(name string) bool {
	for _, kind := range []string{"Test", "Benchmark", "Fuzz", "Example"} {
		if rest, ok := strings.CutPrefix(name, kind); ok {
			return name != "TestMain" && (rest == "" || rest[0] < 'a' || rest[0] > 'z')
		}
	}
	return false
}

func topLevelTest(test string) string {
	top, _, _ := strings.Cut(test, "/")
	return top
}

// fits reports whether the stacks allow the conflict to be from the test.
func (c *goConflict) fits(test string) bool {
	return !c.outside && (len(c.tests) == 0 || slices.Contains(c.tests, topLevelTest(test)))
}

// blame takes the test that "race detected during execution of test" was logged for. Innocent
// parallel tests get that line too, so of several only what their names share is kept.
func (p *goProcess) blame(test string) {
	for _, c := range slices.Backward(p.waiting) {
		if c.final || c.emitted {
			return
		}
		switch named := c.conflict.Test; {
		case c.unreported || !c.fits(test):
		case !c.signed:
			c.conflict.Test, c.signed = test, true
		case !strings.HasPrefix(named+"/", test+"/"):
			c.conflict.Test = commonTest(named, test)
		}
	}
}

// commonTest returns the nearest test that holds both, or "".
func commonTest(a, b string) string {
	for !strings.HasPrefix(b+"/", a+"/") && a != "" {
		a = a[:max(0, strings.LastIndexByte(a, '/'))]
	}
	return a
}

// settle gives the conflict its package and lets it go. It returns the package's full name, which
// the stacks show where gotestsum shortens it.
func (c *goConflict) settle(pkg string) string {
	shown := c.conflict.Package
	if shown != "" && (pkg == "" || samePackage(shown, pkg)) {
		pkg = shown
	} else if pkg != "" && !c.foreign {
		c.conflict.Package = pkg
	}
	// A later part of the log may yet hold the report that is missing.
	c.held = c.unreported
	return pkg
}
