package tsan

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/racedesk/racedesk/internal/job/binaries"
	"github.com/racedesk/racedesk/internal/job/probe"
	"github.com/racedesk/racedesk/internal/text/lazyregexp"
	"github.com/racedesk/racedesk/parsers/syntax"
	"github.com/racedesk/racedesk/triage"
)

// unwatchedCode lists the project's own code that ran without the detector, beside code that had it.
func (p *tsanProbe) unwatchedCode(ran []*executable) []triage.Exclusion {
	own := readProject(p.job.Root)
	loaded := map[string]*executable{}
	for _, binary := range ran {
		if binary.Instrumented {
			loaded[binary.source] = binary
		}
	}
	for _, proc := range p.processes {
		for _, library := range p.librariesOf(proc) {
			// A program that is only linked with the runtime is reported whole.
			if !slices.Contains(ran, library) {
				loaded[library.source] = library
			}
		}
	}
	var found []triage.Exclusion
	listed := map[string]bool{}
	add := func(path, concern string) {
		if shown := p.job.Shown(path); !listed[shown] {
			listed[shown] = true
			found = append(found, triage.Exclusion{Kind: triage.ExcludedByNoSanitize, Name: shown, Path: shown, Concern: concern})
		}
	}
	for _, binary := range slices.SortedFunc(maps.Values(loaded), func(a, b *executable) int { return strings.Compare(a.path, b.path) }) {
		for _, source := range own.unwatchedIn(binary) {
			where := " in " + p.job.Shown(binary.path)
			if source == binary.path {
				where = ""
			}
			add(source, "it is not instrumented"+where+", so its races cannot be seen: compile it with -fsanitize=thread")
		}
	}
	for _, program := range p.plainThreadedPrograms(ran) {
		if sources := own.unwatchedIn(program); len(sources) > 0 {
			add(program.path, "it starts threads, and ran without ThreadSanitizer: compile "+p.job.Shown(sources[0])+" and the rest of it with -fsanitize=thread")
		} else if testName.MatchString(filepath.Base(program.path)) {
			add(program.path, "it starts threads, and ran without ThreadSanitizer: build it with -fsanitize=thread")
		}
	}
	return found
}

var (
	testName = lazyregexp.New(`(?i:(^|[^a-z])((unit)?tests?|specs?|stress)([^a-z]|$))|[a-z]Tests?\b`)
	toolName = lazyregexp.New(`(?i)(^|[^a-z])(tools?|(code)?gen|generate|generators?|CMakeFiles|conftest)([^a-z]|$)` +
		`|(^|/)((mk|make|gen[a-df-z])[^/]*|[^/]*(gen|2c|2h)|protoc)$`)
)

// plainThreadedPrograms lists the programs below the root that start threads, and ran with no detector.
func (p *tsanProbe) plainThreadedPrograms(ran []*executable) []*executable {
	used, sure := p.uses.files()
	var libraries []string
	for path, held := range used {
		if sharedLibraryName.MatchString(path) && p.inspect(path, held).threaded {
			libraries = append(libraries, path)
		}
	}
	var programs []*executable
	for _, path := range slices.Sorted(maps.Keys(used)) {
		program, shown := p.inspect(path, used[path]), p.job.Shown(path)
		known := slices.ContainsFunc(ran, func(binary *executable) bool { return binary.path == program.path }) ||
			slices.ContainsFunc(p.processes, func(proc *process) bool { return proc.path == program.path }) || p.isFixture(program)
		isTest := testName.MatchString(filepath.Base(path))
		if known || program.Runtime || program.isGo || sharedLibraryName.MatchString(path) || !isTest && toolName.MatchString(shown) {
			continue
		}
		// Copying a program reads it too, so one that is not named like a test has to be seen as a command.
		if (program.threaded || program.needsAny(libraries)) && (isTest && sure || p.isCalled(path)) {
			programs = append(programs, program)
		}
	}
	return programs
}

func (e *executable) needsAny(libraries []string) bool {
	return slices.ContainsFunc(e.needed, func(name string) bool {
		return slices.ContainsFunc(libraries, func(path string) bool { return strings.HasPrefix(filepath.Base(path), filepath.Base(name)) })
	})
}

func (p *tsanProbe) isFixture(program *executable) bool {
	return slices.ContainsFunc(p.ctests, func(run ctestRun) bool {
		return slices.ContainsFunc(run.tests, func(test *ctestTest) bool { return test.fixture && realPath(test.command[0]) == program.path })
	})
}

// isCalled reports whether the program was seen running, or starts a command in the log or in the job's scripts.
func (p *tsanProbe) isCalled(path string) bool {
	call := lazyregexp.New(`(?m)(^|[;&|(]|\b(do|then|exec|env|time|timeout \S+)\s)[\s@+-]*(\w+=\S*\s+)*"?[^\s=]*/` + regexp.QuoteMeta(filepath.Base(path)) + `"?($|[\s;&|)])`)
	called := p.uses.sawRunning(path) || slices.ContainsFunc(p.commandTexts(), call.MatchString)
	_ = probe.EachLine(p.job.Log, func(line string) {
		called = called || strings.Contains(line, filepath.Base(path)) && call.MatchString(line)
	})
	return called
}

// project is the C and C++ source below the root.
type project struct {
	root   string
	byName map[string][]string
	parsed map[string]*syntax.File
}

func readProject(root string) *project {
	own := &project{root: realPath(root), byName: map[string][]string{}, parsed: map[string]*syntax.File{}}
	walkProject(root, func(path string, entry fs.DirEntry) {
		if !entry.IsDir() && syntax.LanguageOf(path) == syntax.C && !frameworkSource.MatchString(entry.Name()) {
			own.byName[entry.Name()] = append(own.byName[entry.Name()], path)
		}
	})
	return own
}

// foreignFolders are those of version control and of package managers, such as CMake's FetchContent.
var foreignFolders = []string{
	".git", "node_modules", "site-packages", "vcpkg_installed", "buildtrees", ".conan", ".conan2", "_deps", ".cpm", ".cpmcache", "cpm_modules",
}

// frameworkSource matches a copy of a test framework, which is often built once for all configurations.
var frameworkSource = lazyregexp.New(`^(g(test|mock)(-[a-z-]+|_main)?\.cc|catch_amalgamated\.cpp|cmocka\.c)$`)

func walkProject(root string, visit func(path string, entry fs.DirEntry)) {
	_ = filepath.WalkDir(root+string(os.PathSeparator), func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return nil //nolint:nilerr // what cannot be listed was not built from
		}
		if entry.IsDir() && slices.Contains(foreignFolders, entry.Name()) {
			return fs.SkipDir
		}
		visit(filepath.Clean(path), entry)
		return nil
	})
}

// unwatchedIn lists the project's files that are in a binary with something to instrument, and were not.
func (own *project) unwatchedIn(binary *executable) []string {
	file, err := binaries.Open(binary.source)
	if err != nil {
		return nil
	}
	defer file.Close()
	isOwnLibrary := sharedLibraryName.MatchString(binary.path) && within(own.root, binary.path)
	code := file.Unwatched(func(name string) bool { return own.byName[name] != nil }, isOwnLibrary)
	var sources []string
	for _, unit := range code.Units {
		_, err := os.Stat(unit.Path)
		for _, path := range own.byName[unit.Name] {
			if filepath.IsAbs(unit.Path) && err == nil {
				if realPath(unit.Path) == realPath(path) {
					sources = append(sources, path)
				}
			} else if own.holds(path, unit, code.Loose) {
				sources = append(sources, path)
			}
		}
	}
	// A stripped library is known for the project's own by what it exports, and is named itself.
	for name, paths := range own.byName {
		if code.Stripped && len(code.Loose) > 0 && strings.HasPrefix(filepath.Ext(name), ".c") &&
			slices.ContainsFunc(paths, func(path string) bool { return own.defines(path, code.Loose) }) {
			return []string{binary.path}
		}
	}
	slices.Sort(sources)
	return sources
}

// holds tells the unit's source from another file of the same name, such as a system library's.
func (own *project) holds(path string, unit binaries.Unit, loose map[string]bool) bool {
	source := own.parse(path)
	return own.defines(path, loose) || slices.ContainsFunc(source.Tokens, func(token syntax.Token) bool { return slices.Contains(unit.Functions, token.Text) }) ||
		// A macro gives a test's function a name that the source does not show.
		(loose["TestBody"] || len(unit.Functions) > 0) && slices.ContainsFunc(source.Functions, func(function syntax.Function) bool { return function.Test })
}

func (own *project) defines(path string, names map[string]bool) bool {
	return slices.ContainsFunc(own.parse(path).Functions, func(function syntax.Function) bool { return names[function.BareName()] })
}

func (own *project) parse(path string) *syntax.File {
	if own.parsed[path] == nil {
		text, _ := os.ReadFile(path) // a file that is gone defines nothing
		own.parsed[path] = syntax.Parse(syntax.C, text)
	}
	return own.parsed[path]
}
