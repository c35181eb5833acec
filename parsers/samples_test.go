package parsers_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/racedesk/racedesk/parsers"
)

const goReport = `==================
WARNING: DATA RACE
Read at 0x00c0000a1000 by goroutine 8:
  runtime.mapaccess1_faststr()
      /usr/local/go/src/internal/runtime/maps/runtime_faststr.go:101 +0x0
  acme.dev/till/rates.(*Table[go.shape.struct { A int; F func() error }]).Get()
      /builds/my till/rates/table.go:21 +0x55
  acme.dev/till/rates.TestReload.func1()
      /builds/my till/rates/table_test.go:30 +0x31

Previous write at 0x00c0000a1000 by goroutine 9:
  acme.dev/till/rates.reload()
      /builds/my till/rates/table.go:40 +0x24

Goroutine 8 (running) created at:
  testing.(*T).Run()
      /usr/local/go/src/testing/testing.go:2101 +0xb12

Goroutine 9 (finished) created at:
  acme.dev/till/rates.TestReload()
      /builds/my till/rates/table_test.go:27 +0x9e
==================
`

const goSign = "    testing.go:1712: race detected during execution of test\n"

const goLog = "=== RUN   TestReload\n=== RUN   TestReload/warm\n" + goReport + goSign + `--- FAIL: TestReload (0.02s)
    --- FAIL: TestReload/warm (0.02s)
=== RUN   TestEmpty
--- PASS: TestEmpty (0.00s)
FAIL
FAIL	acme.dev/till/rates	0.051s
`

const goFatalLog = `fatal error: concurrent map read and map write

goroutine 19 [running]:
internal/runtime/maps.fatal({0x4b1c2d?, 0x0?})
	/usr/local/go/src/runtime/panic.go:1181 +0x18
main.(*index).find(...)
	/builds/till/cmd/scan/main.go:12
created by main.main in goroutine 1
	/builds/till/cmd/scan/main.go:31 +0x58
exit status 2
`

const tsanReport = `==================
WARNING: ThreadSanitizer: data race (pid=4100)
  Write of size 8 at 0x7b0400000010 by thread T2 (mutexes: write M0, read M1):
    #0 till::Drawer::add(long, char const*) /builds/my till/drawer.cc:14:9 (till_test+0x2299) (BuildId: 0a1b2c)
    #1 <null> <null> (libstdc++.so.6+0xd44a2)

  Previous atomic read of size 8 at 0x7b0400000010 by main thread:
    #0 till::Drawer::total() const /builds/my till/drawer.cc:20:3 (till_test+0x2400)

  Location is heap block of size 24 at 0x7b0400000000 allocated by main thread:
    #0 operator new(unsigned long) <null> (till_test+0x8732)
    #1 main /builds/my till/main.cc:6:12 (till_test+0x14a1)

  Mutex M0 (0x7ffca993fec0) created at:
    #0 pthread_mutex_init <null> (till_test+0x558e)

  Thread T2 'night (shift)' (tid=4102, running) created by main thread at:
    #0 pthread_create <null> (till_test+0x5e68)
    #1 main /builds/my till/main.cc:9:15 (till_test+0x158d)

SUMMARY: ThreadSanitizer: data race /builds/my till/drawer.cc:14:9 in till::Drawer::add(long, char const*)
==================
`

const tsanLog = "[ RUN      ] Drawer.Adds\n" + tsanReport + "[       OK ] Drawer.Adds (3 ms)\nThreadSanitizer: reported 1 warnings\n"

const loomPanic = `thread 'swap_twice' (77) panicked at /cargo/registry/src/crates/loom-0.7.2/src/rt/location.rs:115:9:

Causality violation: Concurrent load and mut accesses.
     created: src/flag.rs:8:17
    with_mut: thread #0 @ src/flag.rs:19:14
        load: thread #1 @ src/flag.rs:12:14

`

const modelBacktrace = `stack backtrace:
   0: core::panicking::panic_fmt
             at /rustc/0123abcd/library/core/src/panicking.rs:80:14
   1: flag::Flag::get
             at ./src/flag.rs:12:14
   2: loom::rt::scheduler::spawn_thread::{{closure}}
             at /cargo/registry/src/crates/loom-0.7.2/src/rt/scheduler.rs:142:17
note: Some details are omitted, run with ` + "`RUST_BACKTRACE=full`" + ` for a verbose backtrace.
`

// cargoFailure is the output of cargo test for one failed test that printed the given text.
func cargoFailure(output string) string {
	return `     Running tests/models.rs (target/debug/deps/models-0123456789abcdef)

running 2 tests
test swap_once ... ok
test swap_twice ... FAILED

failures:

---- swap_twice stdout ----

` + output + `
failures:
    swap_twice

test result: FAILED. 1 passed; 1 failed; 0 ignored; 0 measured; 0 filtered out; finished in 0.01s
`
}

var loomLog = cargoFailure(loomPanic + modelBacktrace)

// sampleLogs hold one conflict each.
var sampleLogs = []string{goLog, goFatalLog, tsanLog, loomLog}

type parsed struct {
	Conflicts []parsers.Conflict
	parsers.Summary
}

func parse(t interface{ Fatal(...any) }, log string) parsed {
	conflicts, summary, err := parsers.Parse(strings.NewReader(log))
	if err != nil {
		t.Fatal(err)
	}
	return parsed{conflicts, summary}
}

func only(t *testing.T, log string) parsers.Conflict {
	t.Helper()
	conflicts := parse(t, log).Conflicts
	if len(conflicts) != 1 {
		t.Fatalf("got %d conflicts, want 1: %+v", len(conflicts), conflicts)
	}
	return conflicts[0]
}

// wrapping leaves out what a wrapper is expected to change.
var wrapping = cmp.Options{
	cmpopts.IgnoreFields(parsers.Conflict{}, "Lines"),
	cmpopts.IgnoreFields(parsers.Problem{}, "Line", "Message"),
}

func eachLine(log string, wrap func(number int, line string) string) string {
	var wrapped strings.Builder
	for i, line := range strings.Split(strings.TrimSuffix(log, "\n"), "\n") {
		wrapped.WriteString(wrap(i, line) + "\n")
	}
	return wrapped.String()
}

func same(t *testing.T, want, got any, options ...cmp.Option) {
	t.Helper()
	if diff := cmp.Diff(want, got, options...); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}
