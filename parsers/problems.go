package parsers

import (
	"bytes"
	"regexp"
)

// problemLines are messages that mean one thing wherever they stand.
var problemLines = map[ProblemKind][]string{
	BuildFailed: {
		"[build failed]", "[setup failed]", `"Action":"build-fail"`,
		"error: could not compile ", "error: failed to run custom build command", "error: linking with `",
		"error: failed to select a version", "error: failed to parse manifest", "error: no matching package named",
		"error: ld returned 1 exit status", "error: linker command failed", "CMake Error at ", "CMake Error: ",
		"*** No rule to make target", "Build did NOT complete successfully",
	},
	InstrumentationFailed: {
		"-race requires cgo", "-race is not supported on ", "-race is only supported on ",
		"FATAL: ThreadSanitizer", "ERROR: ThreadSanitizer setrlimit", "ERROR: ThreadSanitizer failed to ",
		"ThreadSanitizer: CHECK failed", "ThreadSanitizer: failed to ", "ThreadSanitizer: ERROR: ",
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
		"thread caused non-unwinding panic. aborting", "thread panicked while panicking. aborting",
		"' has overflowed its stack", "fatal runtime error: ",
	},
}

func problemMarkers() []marker {
	found := []marker{
		{": error: ", (*scanner).compilerError},
		{": fatal error: ", (*scanner).compilerError},
		{"error[E", (*scanner).rustCompilerError},
		{"(signal: ", (*scanner).cargoSignal},
		{"Segmentation fault", (*scanner).segmentationFault},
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

var compilerPosition = regexp.MustCompile(`\S+\.(?:c|cc|cpp|cxx|C|h|hh|hpp|hxx|m|mm|swift):\d+:\d+$`)

func (s *scanner) compilerError(before, _ []byte) bool {
	tail := before[max(0, len(before)-maxMessage):]
	position := compilerPosition.Find(tail)
	if position == nil || isTestLog(before) {
		return false
	}
	s.problem(BuildFailed, s.line.Text[len(before)-len(position):])
	return true
}

func (s *scanner) rustCompilerError(before, after []byte) bool {
	if _, length := leadingNumber(after); length == 0 || !bytes.HasPrefix(after[length:], []byte("]: ")) {
		return false
	}
	s.problem(BuildFailed, s.rest(before))
	return true
}

func (s *scanner) cargoSignal(before, _ []byte) bool {
	start := bytes.Index(before, []byte("process didn't exit successfully"))
	if start < 0 {
		return false
	}
	s.problem(Crashed, s.line.Text[start:])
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
