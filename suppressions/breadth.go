package suppressions

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/racedesk/racedesk/internal/text/lazyregexp"
	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/parsers/frames"
)

// fewestLetters is the least that a pattern must spell out, unless it gives a whole name.
const fewestLetters = 3

// outerNames are found below unrelated races: they start threads, run tests, or call a closure.
var outerNames = strings.Split(`main
main.main
runtime.main
runtime.goexit
testing.tRunner
testing.(*T).Run.gowrap1
testing.(*M).Run
sync.(*WaitGroup).Go.func1
golang.org/x/sync/errgroup.(*Group).Go.func1
net/http.HandlerFunc.ServeHTTP
net/http.(*conn).serve
/usr/local/go/src/testing/testing.go
start_thread
__libc_start_main
execute_native_thread_routine
std::thread::_State_impl<~>::_M_run()
std::thread::_Invoker<~>::operator()()
std::__invoke_impl<~>(std::__invoke_other, ~)
std::_Function_handler<~>::_M_invoke(std::_Any_data const&)
std::__1::__thread_proxy<~>(void*)
/usr/include/c++/~/bits/std_thread.h
/usr/include/c++/~/bits/invoke.h
~::TestBody()
testing::Test::Run()
testing::internal::HandleExceptionsInMethodIfSupported<~>
core::ops::function::FnOnce::call_once
std::sys::backtrace::__rust_begin_short_backtrace
std::panicking::try`, "\n")

// innerNames are found on top of unrelated races: they touch memory or take locks for their callers.
var innerNames = strings.Split(`runtime.mapassign_faststr
runtime.mapassign_fast64
runtime.mapaccess1_faststr
runtime.mapaccess2_faststr
runtime.mapdelete
runtime.growslice
runtime.slicecopy
runtime.chansend
runtime.closechan
runtime.raceread
runtime.racewrite
sync/atomic.~
/usr/local/go/src/runtime/~.go
__tsan_memcpy
__tsan_memset
__tsan_memmove
__interceptor_memcpy
__interceptor_memset
__interceptor_memmove
__interceptor_malloc
__interceptor_free
__interceptor_pthread_create
__interceptor_pthread_mutex_lock
__interceptor_pthread_mutex_unlock
__interceptor_pthread_mutex_destroy
__gthread_mutex_lock
operator new(unsigned long)
operator delete(void*)
operator()
std::mutex::lock()
std::lock_guard<std::mutex>::~
std::unique_lock<std::mutex>::~
std::vector<~>::~
std::map<~>::~
std::unordered_map<~>::~
std::shared_ptr<~>::~
std::__cxx11::basic_string<~>::~
std::__1::~
core::ptr::~
alloc::vec::Vec<~>::~
/usr/lib/gcc/x86_64-linux-gnu/~/include/c++/~/bits/~.h
/rustc/~/library/std/src/~.rs
/libsanitizer/tsan/tsan_interceptors_posix.cpp
/usr/lib/x86_64-linux-gnu/libc.so.6
/libtsan.so.2
/libstdc++.so.6
/libc++.so.1
/libpthread.so.0`, "\n")

// shapes are what a language or a usual layout gives to everyone's names.
var shapes = slices.Concat(
	strings.Split(`main.~
~.(*~).~
~.func1
~.gowrap1
~[go.shape.~]
~_test.Test~
github.com/~/~.~
(anonymous namespace)::~(void*)
void ~::~<~>(int, unsigned long, char const*, bool) const
~::$_0::operator()() const
~::'lambda'()::operator()() const
~::{closure#0}
/lib~.so
/home/runner/work/~
/Users/~
/tmp/~
/builds/~
/workspace/~
/~/go/pkg/mod/github.com/~
/~/.cargo/registry/src/~`, "\n"),
	below("/~"),
)

var (
	folders = []string{"/", "/src/", "/internal/", "/pkg/", "/lib/", "/include/"}
	endings = []string{".go", "_test.go", ".c", ".cc", ".cpp", ".cxx", ".h", ".hpp", ".rs", ".swift"}
)

// below gives the shapes of all that lies under a root.
func below(root string) []string {
	names := []string{root + ".~", root + "::~"}
	for _, folder := range folders {
		for _, ending := range endings {
			names = append(names, root+folder+"~"+ending)
		}
	}
	return names
}

// breadth says why the rule's pattern matches nearly anything, or gives "" if it does not.
func (r Rule) breadth(roots []string) string {
	pattern, err := ParsePattern(r.Pattern)
	if err != nil {
		return ""
	}
	return pattern.breadth(roots)
}

func (p Pattern) breadth(roots []string) string {
	text, _, toEnd := strings.Cut(p.template, "$")
	wholeName := toEnd && strings.HasPrefix(text, "^") && !strings.Contains(text, "*")
	if letters := countLetters(text); letters == 0 || (letters < fewestLetters && !wholeName && !strings.HasSuffix(text, "(")) {
		return "it spells out next to nothing, and so matches nearly any name"
	}
	if name := p.firstFit(shapes); name != "" {
		return "it matches every name of the form " + name
	}
	name := p.firstFit(innerNames)
	if name == "" && p.ruleType != typeRaceTop {
		name = p.firstFit(outerNames)
	}
	if name != "" {
		return fmt.Sprintf("it matches %s, which unrelated reports have in their stacks", name)
	}
	if scope := strings.Trim(text, "^*"); isRuntimeScope(scope) {
		return "it matches all of " + scope + " in the standard library or the test harness"
	}
	for _, root := range roots {
		if root = strings.TrimRight(root, "/"); root != "" && p.coversRoot(root) {
			return "it matches the whole of " + root
		}
	}
	return ""
}

func (p Pattern) coversRoot(root string) bool {
	// Most patterns spell something that no name below the root has, which is far quicker to see.
	whole := "github.com/" + root
	spellings := whole + ":: " + whole + ". " + whole + strings.Join(folders, " "+whole) + " " + strings.Join(endings, " ")
	text, _, _ := strings.Cut(strings.TrimPrefix(p.template, "^"), "$")
	for piece := range strings.SplitSeq(text, "*") {
		if !strings.Contains(spellings, piece) {
			return false
		}
	}
	// A root is seen at the start of a Go function's name, and in the middle of a path.
	return p.firstFit(below(root)) != "" || p.firstFit(below("/"+root)) != "" ||
		p.MatchesName(modulePath(root)) || p.firstFit([]string{"github.com/" + root + "/~.~"}) != ""
}

// firstFit gives, for display, the first of the names that the pattern fits. In them "~" stands for
// a part that only a wildcard matches, so a pattern that fits such a name fits every name of that shape.
func (p Pattern) firstFit(names []string) string {
	p.template = strings.ReplaceAll(p.template, "~", "\x00") // a destructor's own
	for _, name := range names {
		if p.MatchesName(name) {
			return strings.ReplaceAll(name, "~", "…")
		}
	}
	return ""
}

func countLetters(text string) int {
	n := 0
	for _, r := range text {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			n++
		}
	}
	return n
}

var runtimeScope = lazyregexp.New(`^(?:(?:std|core|alloc|__gnu_cxx|testing)::(?:\w+::)?|` +
	`(?:runtime|sync|testing|reflect|net|os|io|time|context|bytes|strings|bufio|fmt|sort|slices|maps|encoding|database|container)(?:/\w+)*[./]?)$`)

func isRuntimeScope(scope string) bool { return runtimeScope.MatchString(scope) }

// rootsOf gives the names of the whole program that a report itself shows: its executable, its Go
// module and that module's folder.
func rootsOf(conflict parsers.Conflict) []string {
	var roots []string
	for _, stack := range triedStacks(conflict) {
		for _, frame := range stack {
			if frames.IsRuntime(frame) || frames.IsDependency(frame) {
				continue
			}
			if frame.Module != "" && !strings.Contains(frame.Module, ".so") && !strings.HasSuffix(frame.Module, ".dylib") {
				roots = append(roots, frame.Module)
			}
			if conflict.Detector == parsers.GoRace {
				roots = append(roots, goRoots(frame)...)
			}
		}
	}
	slices.Sort(roots)
	return slices.Compact(roots)
}

var goModule = lazyregexp.New(`^((?:github\.com|gitlab\.com|bitbucket\.org)/[\w-]+/[\w-]+|[\w.-]+\.\w+/[\w-]+)((?:/[\w-]+)*)\.`)

func goRoots(frame parsers.Frame) []string {
	m := goModule.FindStringSubmatch(frame.Function)
	if m == nil {
		return nil
	}
	if folder, found := strings.CutSuffix(path.Dir(frame.File), m[2]); found && folder != "." {
		return []string{m[1], folder}
	}
	return m[1:2]
}
