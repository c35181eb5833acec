package parsers_test

import "testing"

func TestProblems(t *testing.T) {
	const traceback = "\ngoroutine 7 [running]:\nmain.main()\n\t/src/main.go:3 +0x1\n"
	for log, want := range map[string]string{
		"FAIL\tacme.dev/till [build failed]":                                "build-failed",
		"FAIL\t./... [setup failed]":                                        "build-failed",
		"src/a.cc:3:9: error: expected ';'":                                 "build-failed",
		"a.c:1:10: fatal error: b.h: No such file or directory":             "build-failed",
		"error[E0425]: cannot find value `x`":                               "build-failed",
		"go: -race requires cgo; enable cgo by setting CGO_ENABLED=1":       "instrumentation-failed",
		"==7==FATAL: ThreadSanitizer: memory layout is incompatible":        "instrumentation-failed",
		"ThreadSanitizer: failed to parse suppressions\nFAIL\ta/b\t0.01s":   "instrumentation-failed",
		"ThreadSanitizer: ERROR: Flag parsing failed.":                      "instrumentation-failed",
		"panic: test timed out after 1s\n" + traceback + "FAIL\ta/b\t1.01s": "timeout",
		"1/1 Test #1: slow .......***Timeout   5.01 sec":                    "timeout",
		"     TIMEOUT [  60.003s] (1/1) a::b slow":                          "timeout",
		"panic: runtime error: index out of range\n" + traceback:            "crashed",
		"fatal error: sync: unlock of unlocked mutex\n" + traceback:         "crashed",
		"signal: killed":   "crashed",
		"FAIL\ta/b\t0.01s": "crashed",
		"==7==ERROR: ThreadSanitizer: SEGV on unknown address 0x0\nSUMMARY: ThreadSanitizer: SEGV a.c:1 in f": "crashed",
		"1/1 Test #1: walk .......***Exception: SegFault  0.01 sec":                                           "crashed",
		"make: *** [Makefile:2: check] Segmentation fault":                                                    "crashed",

		// These only use the words.
		"server: recovered from panic: boom\n" + traceback:                                      "",
		"    x_test.go:9: got signal: killed":                                                   "",
		"    x_test.go:9: a.c:1:1: error: as the test wants":                                    "",
		"==7==WARNING: ThreadSanitizer: memory layout is incompatible, possibly due to ASLR.":   "",
		"FAIL\ta/b\t0.01s\n=== FAIL: b TestSum (0.00s)":                                         "",
		"+ grep -q 'WARNING: DATA RACE' out.txt\nchecking the output for WARNING: DATA RACE":    "",
		"==================\n    x_test.go:9: WARNING: DATA RACE\nno WARNING: DATA RACE so far": "",
	} {
		got := parse(t, log+"\n")
		if kinds := got.problemKinds(); kinds != want || len(got.Conflicts) > 0 {
			t.Errorf("%q: got problems %q and %d conflicts, want %q and none", log, kinds, len(got.Conflicts), want)
		}
	}
}
