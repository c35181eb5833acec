package main

import (
	"bytes"
	"fmt"
)

// rateRuns is how many fresh processes each side gets.
const rateRuns = 30

const stock = `package shop

var stock int

func name(key string) string { return key + "/" }

func Restock() { stock++; name("in") }

func Level() int { name("out"); return stock }
`

// Each race shows in a bare run, and not in one that adds ordering: by -v, or by coverage counters.
// The tests log without fmt, whose pool would order them in some runs.
const (
	parallelLoggers = `package shop

import (
	"testing"
	"time"
)

func TestRestock(t *testing.T) {
	t.Parallel()
	time.Sleep(20 * time.Millisecond)
	Restock()
	t.Output().Write([]byte("restocked\n"))
	time.Sleep(80 * time.Millisecond)
}

func TestLevel(t *testing.T) {
	t.Parallel()
	time.Sleep(60 * time.Millisecond)
	t.Output().Write([]byte("reading\n"))
	t.Log(Level())
}
`
	sharedFunction = `package shop

import (
	"testing"
	"time"
)

func TestStock(t *testing.T) {
	go Restock()
	time.Sleep(20 * time.Millisecond)
	t.Log(Level())
}
`
)

// benchRates compares how often a job reports a race with and without racedesk.
func benchRates(l *lab) error {
	const parallel, profile = "-parallel=2", "-coverprofile=cover.out"
	for i, c := range []struct {
		what, tests string
		// hiding is the bare job with the flag that hides the race, which shows that the program is sensitive.
		wrapped, hiding []string
	}{
		{"parallel tests that log", parallelLoggers, l.wrapped(goTest(parallel)), goTest(parallel, "-v")},
		{"a shared function, with a profile", sharedFunction, l.wrapped(goTest(profile)), goTest(profile)},
		{"a shared function, with a change map", sharedFunction, l.wrapped(goTest(), "--base", "HEAD"), goTest("-cover")},
	} {
		m, err := l.newModule(fmt.Sprint("rates", i), "shop.go", "package shop\n", "shop_test.go", c.tests)
		if err != nil {
			return err
		}
		if err := m.write("shop.go", stock); err != nil {
			return err
		}
		var hits [3]int
		for range rateRuns {
			for side, words := range [][]string{goTest(parallel), c.wrapped, c.hiding} {
				output, _, err := m.run([]string{"GORACE=atexit_sleep_ms=0"}, words...)
				if err != nil {
					return err
				}
				hits[side] += min(1, bytes.Count(output, []byte("WARNING: DATA RACE")))
			}
		}
		if hits[0] == 0 {
			return fmt.Errorf("%s: the bare job never reported its race", c.what)
		}
		detail := fmt.Sprintf("of %d runs: %d wrapped, %d bare, %d bare with %s", rateRuns, hits[1], hits[0], hits[2], c.hiding[len(c.hiding)-2])
		figure{c.what + ", against bare", float64(hits[1]) / float64(hits[0]), "x", detail}.atLeast(0.9)
	}
	return nil
}
