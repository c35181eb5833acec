package exclusions

import (
	"bytes"
	"path"
	"slices"
	"strings"

	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/parsers/syntax"
	"github.com/racedesk/racedesk/triage"
)

// definition is where a test is defined.
type definition struct {
	syntax.Function
	path string
	file *syntax.File
}

// testIndex finds skipped tests in the source, and reads each file once.
type testIndex struct {
	*Scan
	detectors []parsers.Detector
	// goFiles maps a folder to its test files, and native holds the tests in files that may skip some.
	goFiles map[string][]source
	native  []definition
}

func newTestIndex(scan *Scan, detectors []parsers.Detector) *testIndex {
	index := &testIndex{Scan: scan, detectors: detectors, goFiles: map[string][]source{}}
	for _, file := range scan.tree.skippers {
		if syntax.LanguageOf(file.path).SeenBy(detectors) && scan.Change.File(file.path) == nil {
			index.native = append(index.native, index.definitions(file)...)
		}
	}
	if scan.Change != nil {
		// A changed test may skip through a helper or a macro, with no word of it in its own file.
		for _, changed := range scan.Change.Files {
			if language := syntax.LanguageOf(changed.Path); language != syntax.Go && language.SeenBy(detectors) {
				index.native = append(index.native, index.definitions(source{path: changed.Path})...)
			}
		}
	}
	return index
}

func (x *testIndex) definitions(file source) []definition {
	if changed := x.Change.File(file.path); changed != nil {
		file.parsed = changed.Code().New
	}
	var found []definition
	for _, function := range file.parsed.Functions {
		// A Go function literal bears the name of the test around it.
		if len(found) == 0 || !found[len(found)-1].Holds(function.First) {
			found = append(found, definition{function, file.path, file.parsed})
		}
	}
	return found
}

// judge says where a skipped test is, and whether the change must explain it.
func (x *testIndex) judge(skipped *triage.Exclusion) {
	candidates := x.find(*skipped)
	for i, test := range candidates {
		// Of several tests with one name, the one that needs a reason is taken.
		if concern := x.concern(test); i == 0 || concern != "" {
			skipped.Path, skipped.Line = test.path, test.file.Tokens[test.Body].Line
			if concern != "" && skipped.Concern == "" {
				skipped.Concern = concern
				return
			}
		}
	}
}

func (x *testIndex) find(skipped triage.Exclusion) []definition {
	var found []definition
	if syntax.Go.SeenBy(x.detectors) {
		found = x.goTest(skipped.Path, skipped.Name)
	}
	for _, test := range x.native {
		if test.Test && isNamed(test, skipped.Name) {
			found = append(found, test)
		}
	}
	return found
}

// isNamed compares a test with its name in a log: "module::test", or "Prefix/Suite/0.Case/1".
func isNamed(test definition, logged string) bool {
	if test.file.Language == syntax.Rust {
		return logged == test.Name || strings.HasSuffix(logged, "::"+test.Name) || strings.HasSuffix(logged, " "+test.Name)
	}
	suite, name, dotted := strings.Cut(logged, ".")
	name, _, _ = strings.Cut(name, "/")
	return logged == test.Name || dotted && slices.ContainsFunc(strings.Split(suite, "/"), func(part string) bool { return part+"."+name == test.Name })
}

// goTest finds a top-level test, and a suite's method that its subtest is named after. It looks
// in the given folder, or everywhere if none is given.
func (x *testIndex) goTest(dir, name string) []definition {
	if _, read := x.goFiles[dir]; !read {
		x.goFiles[dir] = nil
		x.tree.each(func(name string) bool {
			return strings.HasSuffix(name, "_test.go") && (dir == "" || path.Dir(name) == dir)
		}, func(name string, text []byte) {
			x.goFiles[dir] = append(x.goFiles[dir], source{path: name, text: bytes.Clone(text)})
		})
	}
	parts := strings.Split(name, "/")
	spellings := []string{" " + parts[0] + "("}
	if len(parts) > 1 {
		spellings = append(spellings, ") "+parts[1]+"(")
	}
	var found []definition
	for i := range x.goFiles[dir] {
		file := &x.goFiles[dir][i]
		if !holdsAny(file.text, spellings...) {
			continue
		}
		if file.parsed == nil {
			*file = newSource(file.path, file.text)
		}
		for _, d := range x.definitions(*file) {
			if d.Name == parts[0] || len(parts) > 1 && strings.HasSuffix(d.Name, "."+parts[1]) {
				found = append(found, d)
			}
		}
	}
	return found
}

// concern takes a test to cover its own body, and the functions that it names.
func (x *testIndex) concern(test definition) string {
	if changed := x.Change.File(test.path); changed != nil && changed.Code().Edits(test.Span) {
		old := changed.Code().Old
		i := slices.IndexFunc(old.Functions, func(f syntax.Function) bool { return f.Name == test.Name })
		if i < 0 || countSkips(test.file, test.Span) > countSkips(old, old.Functions[i].Span) {
			return concernAdded
		}
		return "this change edits the test, which does not run"
	}
	for _, function := range x.changedFunctions(test.file.Language) {
		if test.uses(function) {
			return concernCovers + ": " + function.Name
		}
	}
	return ""
}

func countSkips(file *syntax.File, span syntax.Span) int {
	count := 0
	for _, token := range file.In(span) {
		if token.IsWord() && (token.Text == "ignore" || strings.Contains(strings.ToLower(token.Text), "skip")) {
			count++
		}
	}
	return count
}

func (d definition) uses(function changedFunction) bool {
	whole := syntax.Span{Last: len(d.file.Tokens) - 1}
	owner := strings.Trim(strings.TrimSuffix(function.Name, function.BareName()), "(*).:")
	owner = owner[strings.LastIndex(owner, ":")+1:]
	if d.file.Language == syntax.C && function.BareName() == "SetUp" && strings.HasPrefix(d.Name, owner+".") {
		return true
	}
	if function.Test || !d.file.Has(syntax.Span{First: d.Body, Last: d.Last}, function.BareName()) {
		return false
	}
	// A bare name such as Get or new is common, so the test must also be near its owner.
	if d.file.Language == syntax.Go {
		dir := path.Dir(function.path)
		return dir == path.Dir(d.path) || d.file.Has(d.Span, path.Base(dir))
	}
	return owner == "" || d.file.Has(whole, owner)
}

// disabled lists GoogleTest's DISABLED_ tests, which a log only counts.
func (x *testIndex) disabled(reported []triage.Exclusion) []triage.Exclusion {
	var found []triage.Exclusion
	for _, test := range x.native {
		if !test.Test || !strings.Contains("."+test.Name, ".DISABLED_") ||
			slices.ContainsFunc(reported, func(e triage.Exclusion) bool { return isNamed(test, e.Name) }) {
			continue
		}
		found = append(found, triage.Exclusion{
			Kind: triage.ExcludedBySkip, Name: test.Name, Path: test.path, Line: test.file.Tokens[test.Body].Line, Concern: x.concern(test),
		})
	}
	return found
}
