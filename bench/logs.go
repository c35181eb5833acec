package main

import (
	"fmt"
	"io"
	"math/rand/v2"
)

// logWriter makes the output of go test -race -v, and the same for the same seed.
type logWriter struct {
	out    io.Writer
	random *rand.Rand
	// size counts the bytes written.
	size  int
	tests int
}

func newLogWriter(out io.Writer, seed uint64) *logWriter {
	return &logWriter{out: out, random: rand.New(rand.NewPCG(seed, 0))}
}

func (w *logWriter) printf(format string, args ...any) {
	n, _ := fmt.Fprintf(w.out, format, args...)
	w.size += n
}

var subjects = []string{"Cart", "Checkout", "Inventory", "Ledger", "Queue", "Session", "Shipping", "Tax"}

func (w *logWriter) startTest() string {
	w.tests++
	name := fmt.Sprintf("Test%s%d", subjects[w.random.IntN(len(subjects))], w.tests)
	w.printf("=== RUN   %s\n", name)
	return name
}

// passingTest writes a test that logs up to a dozen lines.
func (w *logWriter) passingTest() {
	name, r := w.startTest(), w.random
	for range r.IntN(13) {
		switch r.IntN(4) {
		case 0:
			w.printf("    order_test.go:%d: placed order %d with %d items for customer %d\n", 20+r.IntN(400), r.IntN(1e6), r.IntN(9), r.IntN(1e4))
		case 1:
			w.printf("2026/12/01 09:%02d:%02d INFO request served method=GET path=/v1/orders/%d status=200 took=%dms\n", r.IntN(60), r.IntN(60), r.IntN(1e6), r.IntN(90))
		case 2:
			w.printf("    store_test.go:%d: applied migration %04d, checksum %016x\n", 20+r.IntN(400), r.IntN(300), r.Uint64())
		default:
			w.printf("level=debug component=worker-%d msg=\"batch flushed\" rows=%d retries=%d\n", r.IntN(16), r.IntN(5000), r.IntN(3))
		}
	}
	w.printf("--- PASS: %s (0.%02ds)\n", name, r.IntN(100))
}

// tableTest writes what most of go test -v is: subtests that each log one short line.
func (w *logWriter) tableTest() {
	name, cases := w.startTest(), 5+w.random.IntN(60)
	for i := range cases {
		w.printf("=== RUN   %s/case_%d\n    cart_test.go:%d: got %d\n", name, i, 20+w.tests%400, w.random.IntN(1000))
	}
	w.printf("--- PASS: %s (0.%02ds)\n", name, w.random.IntN(100))
	for i := range cases {
		w.printf("    --- PASS: %s/case_%d (0.00s)\n", name, i)
	}
}

// fill writes passing tests until the log has that size.
func (w *logWriter) fill(size int) {
	for w.size < size {
		w.passingTest()
	}
}

// racyTest writes a test that reports a race. Each race number is a cluster of its own.
func (w *logWriter) racyTest(race int) {
	name := w.startTest()
	w.report(race)
	w.printf("    testing.go:1712: race detected during execution of test\n--- FAIL: %s (0.01s)\n", name)
}

// report varies the address and the goroutines, as the detector does.
func (w *logWriter) report(race int) {
	address, goroutine := 0xc000000000+w.random.IntN(1<<24)*8, 7+w.random.IntN(900)
	w.printf("==================\nWARNING: DATA RACE\nWrite at 0x%012x by goroutine %d:\n", address, goroutine)
	w.stack(race, "Store", "refresh", "serve")
	w.printf("\nPrevious read at 0x%012x by goroutine %d:\n", address, goroutine+1)
	w.stack(race, "Load", "lookup", "serve")
	for _, created := range []int{goroutine, goroutine + 1} {
		w.printf("\nGoroutine %d (running) created at:\n", created)
		w.stack(race, "Start")
		w.printf("  testing.tRunner()\n      /usr/local/go/src/testing/testing.go:2036 +0x21c\n")
		w.printf("  testing.(*T).Run.gowrap1()\n      /usr/local/go/src/testing/testing.go:2101 +0x38\n")
	}
	w.printf("==================\n")
}

func (w *logWriter) stack(race int, methods ...string) {
	for depth, method := range methods {
		w.printf("  example.com/shop/area%d.(*%s%d).%s()\n      /src/shop/area%[1]d/part%[3]d.go:%[5]d +0x%[6]x\n",
			race%100, subjects[race%len(subjects)], race, method, 10+len(method)*7+depth*40, 0x30+depth*0x24)
	}
}

// finish ends the log as a package with a race does.
func (w *logWriter) finish() { w.printf("FAIL\nFAIL\texample.com/shop\t1.204s\nFAIL\n") }

// tsanReport writes a report as clang's runtime does. Each race number is a cluster of its own.
func (w *logWriter) tsanReport(race int) {
	address, thread := 0x720400000000+w.random.IntN(1<<24)*8, 1+w.random.IntN(60)
	w.printf("==================\nWARNING: ThreadSanitizer: data race (pid=%d)\n", 4000+w.tests)
	w.printf("  Write of size 8 at 0x%x by thread T%d (mutexes: write M0):\n", address, thread)
	w.tsanStack(race, "store(long)", "refresh()", "serve(void*)")
	w.printf("  Previous read of size 8 at 0x%x by thread T%d:\n", address, thread+1)
	w.tsanStack(race, "load() const", "lookup(int)", "serve(void*)")
	w.printf("  Location is heap block of size 64 at 0x%x allocated by main thread:\n", address&^63)
	w.tsanStack(race, "create()", "start()")
	w.printf("  Mutex M0 (0x%x) created at:\n", address+64)
	w.tsanStack(race, "init()", "start()")
	for _, created := range []int{thread, thread + 1} {
		w.printf("  Thread T%d (tid=%d, running) created by main thread at:\n", created, 4000+w.random.IntN(30000))
		w.tsanStack(race, "spawn()", "start()")
	}
	w.printf("SUMMARY: ThreadSanitizer: data race /src/shop/part%d.cc:87:5 in shop::Part%[1]d::store(long)\n==================\n", race)
	if race == distinctRaces-1 {
		w.printf("ThreadSanitizer: reported %d warnings\n", distinctRaces)
		w.tests++
	}
}

func (w *logWriter) tsanStack(race int, methods ...string) {
	for depth, method := range methods {
		w.printf("    #%d shop::Part%d::%s /src/shop/part%[2]d.cc:%[4]d:5 (shop_test+0x%[5]x) (BuildId: 5d1c0b9e7a3f48c2916e0d4b7f25a8c3e61b09d4)\n",
			depth, race, method, 10+len(method)*7+depth*40, 0xe0000+race*0x400+len(method)*0x10+depth)
	}
	w.printf("\n")
}
