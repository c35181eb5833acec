package parsers

import (
	"bytes"
	"slices"

	"github.com/racedesk/racedesk/internal/text/lazyregexp"
)

// problemLines are messages that mean one thing wherever they stand.
var problemLines = map[ProblemKind][]string{
	BuildFailed: {
		"[build failed]", "[setup failed]", `"Action":"build-fail"`,
		"error: could not compile ", "error: failed to run custom build command", "error: linking with `",
		"error: failed to select a version", "error: failed to parse manifest", "error: no matching package named",
		"error: ld returned 1 exit status", "error: linker command failed", "CMake Error at ", "CMake Error: ",
		"*** No rule to make target", "Build did NOT complete successfully", "go: errors parsing go.mod",
	},
	InstrumentationFailed: {
		"-race requires cgo", "-race is not supported on ", "-race is only supported on ",
		"FATAL: ThreadSanitizer", "ERROR: ThreadSanitizer setrlimit", "ERROR: ThreadSanitizer failed to ",
		"ThreadSanitizer: CHECK failed", "ThreadSanitizer: ERROR: ",
		"ThreadSanitizer: unsupported VMA range", "error while loading shared libraries: libtsan",
		"error while loading shared libraries: libclang_rt.tsan",
	},
	Timeout: {
		"*** Test killed", "-- Test timed out at ", "has exceeded the maximum execution time",
		"Job failed: execution took longer than",
	},
	Crashed: {
		"ThreadSanitizer:DEADLYSIGNAL", "ERROR: ThreadSanitizer: ", "ThreadSanitizer: starting new threads after multi-threaded fork",
		"(core dumped)", "terminate called after throwing", "terminate called without an active exception",
		"' has overflowed its stack", "fatal runtime error: ", "simultaneously alive goroutines is exceeded",
	},
}

func problemMarkers() []marker {
	found := []marker{
		{": error: ", (*scanner).compilerError},
		{": fatal error: ", (*scanner).compilerError},
		{"ThreadSanitizer: failed to ", (*scanner).tsanFailure},
		{"error[E", (*scanner).rustCompilerError},
		{"(signal: ", (*scanner).cargoSignal},
		{"thread caused non-unwinding panic. aborting", (*scanner).rustAbort},
		{"thread panicked while panicking. aborting", (*scanner).rustAbort},
		{"Segmentation fault", (*scanner).segmentationFault},
	}
	for _, text := range goCompilerErrors {
		found = append(found, marker{text, (*scanner).goCompilerError})
	}
	for _, kind := range []ProblemKind{BuildFailed, InstrumentationFailed, Timeout, Crashed} {
		for _, text := range problemLines[kind] {
			found = append(found, marker{text, func(s *scanner, before, _ []byte) bool {
				if isTestLog(before) {
					return false
				}
				s.problem(kind, s.line.Text)
				// Another marker may follow, such as the end of a Go package.
				return false
			}})
		}
	}
	return found
}

// tsanFailure leaves out the notice, at verbosity=1, of a function that the C library does not have.
func (s *scanner) tsanFailure(before, after []byte) bool {
	if bytes.HasPrefix(after, []byte("intercept")) || isTestLog(before) {
		return false
	}
	s.problem(InstrumentationFailed, s.line.Text)
	return true
}

var compilerPosition = lazyregexp.New(`\S+\.(?:c|cc|cpp|cxx|C|h|hh|hpp|hxx|m|mm|swift):\d+:\d+$|<(?:command.line|built-in)>(?::\d+){0,2}$`)

func (s *scanner) compilerError(before, _ []byte) bool {
	tail := before[max(0, len(before)-maxMessage):]
	position := compilerPosition.Find(tail)
	if position == nil || isTestLog(before) {
		return false
	}
	s.problem(BuildFailed, s.line.Text[len(before)-len(position):])
	return true
}

// goCompilerErrors are the common ones. go build and go run print no line that says they failed,
// and a linter's findings have the same layout.
var goCompilerErrors = []string{
	": undefined: ", " undefined (type ", ": syntax error: ", ": cannot use ", "declared and not used", "imported and not used",
	": not enough arguments in call", ": too many arguments in call", ": missing return", ": no required module provides",
	": missing go.sum entry", " redeclared in this block", ": invalid operation: ", ": assignment mismatch: ",
}

var goCompilerPosition = lazyregexp.New(`\S+\.go:\d+:\d+(?::|$)`)

func (s *scanner) goCompilerError(before, _ []byte) bool {
	at := goCompilerPosition.FindIndex(before[:min(len(before), maxMessage)])
	if at == nil || isTestLog(before) || isIndented(before[:at[0]]) {
		return false
	}
	// Under go test, the package's result says that the build failed, and a test may print anything.
	if st := s.knownStream(before[:at[0]]); s.line.Package != "" || st != nil && st.goTest.harnessed {
		return false
	}
	s.problem(BuildFailed, s.line.Text[at[0]:])
	return true
}

func (s *scanner) rustCompilerError(before, after []byte) bool {
	if _, length := leadingNumber(after); length == 0 || !bytes.HasPrefix(after[length:], []byte("]: ")) {
		return false
	}
	s.problem(BuildFailed, s.rest(before))
	return true
}

// rustAbort tells a crash of its own from one in a destructor that Loom's conflict has left with no model.
func (s *scanner) rustAbort(before, _ []byte) bool {
	if isTestLog(before) {
		return false
	}
	problem := Problem{Kind: Crashed, Message: message(s.line.Text), Line: s.line.Number}
	if st := s.knownStream(before); st != nil {
		if slices.ContainsFunc(st.rust.waiting, func(e *entry) bool { return e.conflict.Test == st.rust.panicking }) {
			problem.After = st.rust.panicking
		}
		st.rust.abortedAfter = problem.After
	}
	s.summary.addProblem(problem)
	return false
}

// ownRunner is what racedesk puts before a test binary.
var ownRunner = lazyregexp.New("`[^`]* cargo-runner \\S+ ")

func (s *scanner) cargoSignal(before, after []byte) bool {
	start := bytes.Index(before, []byte("process didn't exit successfully"))
	if start < 0 {
		return false
	}
	problem := Problem{Kind: Crashed, Message: message(ownRunner.ReplaceAll(s.line.Text[start:], []byte("`"))), Line: s.line.Number}
	if st := s.knownStream(before[:start]); st != nil && bytes.HasPrefix(after, []byte("6, ")) {
		problem.After, st.rust.abortedAfter = st.rust.abortedAfter, ""
	}
	s.summary.addProblem(problem)
	return true
}

// segmentationFault takes what a shell or make says, and not a sentence about one.
func (s *scanner) segmentationFault(before, after []byte) bool {
	fromShell := len(after) == 0 || bytes.HasPrefix(after, []byte("  ")) || bytes.HasPrefix(after, []byte(": 11"))
	if !fromShell || isProse(before) {
		return false
	}
	s.problem(Crashed, s.line.Text)
	return true
}
