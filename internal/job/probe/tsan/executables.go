package tsan

import (
	"cmp"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/racedesk/racedesk/internal/job/binaries"
	"github.com/racedesk/racedesk/internal/job/probe"
	"github.com/racedesk/racedesk/internal/text/lazyregexp"
)

// executable is what was read from one program or library.
type executable struct {
	binaries.TSan
	path, compiler string
	// source is where it was read from.
	source         string
	readable, isGo bool
	// gtest and rustHarness tell which framework, if any, counts its tests.
	gtest, rustHarness bool
	// threaded is true when its own code starts threads, and needed names the libraries that it loads.
	threaded bool
	needed   []string
	// ignoresLibraries is true when its own suppressions cannot be read, and may have a called_from_lib rule.
	ignoresLibraries bool
	// inferred is true when it is known to have run, though none of its processes was seen.
	inferred bool
	defaults map[string]builtIn
	// listed is true once its defaults are among the exclusions.
	listed bool
}

// builtIn is the result of a function by which a program configures the runtime.
type builtIn struct {
	text  string
	known bool
}

const (
	defaultOptions      = "__tsan_default_options"
	defaultSuppressions = "__tsan_default_suppressions"
)

func (e *executable) isPlain() bool { return e.Instrumented && !e.gtest && !e.rustHarness }

func realPath(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return path
}

// inspect reads each file once. Where held is given, it is the very file that ran.
func (p *tsanProbe) inspect(path, held string) *executable {
	source := cmp.Or(held, path)
	if known := p.executables[source]; known != nil {
		return known
	}
	found := &executable{path: realPath(path), source: source, defaults: map[string]builtIn{}}
	p.executables[source] = found
	file, err := binaries.Open(source)
	if err != nil {
		found.Evidence = "it cannot be examined (" + err.Error() + "): keep it until the command ends, or name a copy with --binary"
		return found
	}
	defer file.Close()
	found.readable, found.isGo, found.compiler = true, file.IsGo(), file.Compiler()
	found.threaded, found.needed = file.StartsThreads(), file.Libraries()
	if found.TSan = file.TSan(); found.Runtime {
		found.gtest, found.rustHarness = file.TestFrameworks()
	}
	for _, function := range []string{defaultOptions, defaultSuppressions} {
		text, known := file.ConstantText(function)
		found.defaults[function] = builtIn{text, known}
	}
	found.ignoresLibraries = !found.defaults[defaultSuppressions].known && file.HoldsText("called_from_lib:")
	return found
}

func (p *tsanProbe) executableOf(proc *process) *executable {
	if proc.seen != nil {
		return p.inspect(proc.path, proc.seen.held)
	}
	if found := p.inspect(proc.path, ""); found.readable {
		return found
	}
	// The same program may have been seen in another process, or be named by the command or by --binary.
	for _, other := range p.processes {
		if other.seen != nil && other.name == proc.name {
			return p.executableOf(other)
		}
	}
	for _, path := range slices.Concat(p.job.Binaries, p.commandPaths()) {
		if filepath.Base(path) == proc.name && p.inspect(path, "").readable {
			return p.inspect(path, "")
		}
	}
	return &executable{path: cmp.Or(proc.path, proc.name), TSan: binaries.TSan{
		Evidence: "its executable was not found: name it with --binary",
	}}
}

func (p *tsanProbe) namedBinaries() []*executable {
	var named []*executable
	for _, path := range p.job.Binaries {
		found := p.inspect(path, "")
		if loom, _ := binaries.ReadLoom(path); !found.isGo && (!loom.Models || found.Runtime) {
			named = append(named, found)
		}
	}
	return named
}

// binariesThatRan lists the test programs, with one entry for each path: the worst, if it was rebuilt.
func (p *tsanProbe) binariesThatRan(gtest gtestResults, named []*executable, outcome probe.Outcome) []*executable {
	byPath := map[string]*executable{}
	loaded := map[string]bool{}
	for _, proc := range p.processes {
		for _, binary := range p.codeUnderTest(proc, named) {
			if earlier := byPath[binary.path]; earlier == nil || earlier.Instrumented {
				byPath[binary.path] = binary
			}
		}
		for _, library := range proc.libraries {
			loaded[library] = true
		}
	}
	infer := func(binary *executable) {
		if byPath[binary.path] == nil {
			binary.inferred = !loaded[binary.path]
			byPath[binary.path] = binary
		}
	}
	for _, binary := range slices.Concat(p.ctestPrograms(), p.otherGTestPrograms(gtest)) {
		infer(binary)
	}
	idle := p.withoutSign(slices.DeleteFunc(slices.Clone(named), func(binary *executable) bool {
		return byPath[binary.path] != nil || loaded[binary.path] || !binary.Instrumented
	}), outcome.Log)
	for _, binary := range named {
		if slices.Contains(idle, binary) {
			binary = &executable{path: binary.path, TSan: binaries.TSan{
				Evidence: "it is named with --binary, but nothing shows that it ran: run it, with verbosity=1 in TSAN_OPTIONS if it is in a container",
			}}
		}
		infer(binary)
	}
	var ran []*executable
	for _, binary := range byPath {
		ran = append(ran, binary)
	}
	slices.SortFunc(ran, func(a, b *executable) int { return strings.Compare(a.path, b.path) })
	return ran
}

// codeUnderTest is the process's executable, unless that is only a host, such as an interpreter
// with the runtime preloaded, for instrumented libraries.
func (p *tsanProbe) codeUnderTest(proc *process, named []*executable) []*executable {
	program := p.executableOf(proc)
	if program.Instrumented || !program.readable {
		return []*executable{program}
	}
	var guests []*executable
	for _, library := range p.librariesOf(proc) {
		if library.Instrumented && (!program.Runtime || slices.Contains(named, library)) {
			guests = append(guests, library)
		}
	}
	if len(guests) == 0 && program.Runtime {
		return []*executable{program}
	}
	return guests
}

func (p *tsanProbe) librariesOf(proc *process) []*executable {
	var libraries []*executable
	for _, path := range proc.libraries {
		if path != proc.path && filepath.Base(path) != filepath.Base(p.hookPath()) && !binaries.IsTSanLibrary(path) && !systemLibrary.MatchString(filepath.Base(path)) {
			if library := p.inspect(path, ""); library.readable {
				libraries = append(libraries, library)
			}
		}
	}
	return libraries
}

// systemLibrary matches the C library and its kin, whose work the runtime models itself.
var systemLibrary = lazyregexp.New(`^(ld[-.]|lib(c|m|dl|rt|pthread|resolv|util|gcc_s|nss_\w+)[-.][\d.]*so|libsystem_|libSystem)`)

func (p *tsanProbe) uninstrumentedLibraries(ran []*executable) []string {
	var names []string
	for _, proc := range p.processes {
		for _, library := range p.librariesOf(proc) {
			if !library.Instrumented && !slices.Contains(ran, library) {
				name := p.job.Shown(library.path)
				if filepath.IsAbs(name) {
					name = filepath.Base(name)
				}
				names = append(names, name)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

var announcement = lazyregexp.New(`Running under ThreadSanitizer.*\(pid (\d+)\)`)

// withoutSign picks, from the named programs that no known process was, those that nothing shows to have run.
func (p *tsanProbe) withoutSign(unknown []*executable, log string) []*executable {
	if len(unknown) == 0 {
		return nil
	}
	identified := map[string]bool{}
	for _, proc := range p.processes {
		identified[strconv.Itoa(proc.pid)] = true
	}
	// An announcement names no program, so each that was opened needs one of its own. Libraries share their program's.
	var unopened, opened []*executable
	announced, programs := 0, 0
	for _, binary := range unknown {
		if p.leftAlone(binary) {
			unopened = append(unopened, binary)
		} else if opened = append(opened, binary); !sharedLibraryName.MatchString(binary.path) {
			programs++
		}
	}
	_ = probe.EachLine(log, func(line string) {
		if match := announcement.FindStringSubmatch(line); match != nil && !identified[match[1]] {
			announced++
		}
		opened = slices.DeleteFunc(opened, func(binary *executable) bool { return strings.Contains(line, "("+filepath.Base(binary.path)+"+0x") })
	})
	if announced >= max(programs, 1) {
		return unopened
	}
	return append(unopened, opened...)
}

func (p *tsanProbe) leftAlone(binary *executable) bool {
	return slices.ContainsFunc(p.job.Binaries, func(path string) bool { return realPath(path) == binary.path && p.starts.leftAlone(path) })
}

func toolchain(ran []*executable) string {
	var compilers []string
	for _, binary := range ran {
		if binary.compiler != "" && !slices.Contains(compilers, binary.compiler) {
			compilers = append(compilers, binary.compiler)
		}
	}
	return strings.Join(compilers, ", ")
}
