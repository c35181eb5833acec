package triage_test

import (
	"testing"

	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/triage"
)

func TestAnAccountFitsItsRace(t *testing.T) {
	in := func(function, file string, locks ...string) []parsers.Access {
		access := parsers.Access{Op: parsers.Write, Locks: append([]string{}, locks...), Stack: []parsers.Frame{{Function: function, File: file}}}
		return []parsers.Access{access, access}
	}
	removed := func(line int) parsers.Edit {
		return parsers.Edit{Kind: parsers.RemovedSync, File: "a.go", Line: line, Code: "mu.Lock"}
	}
	for want, conflict := range map[string]parsers.Conflict{
		"`x` is written twice with no lock. A missing lock: hold one lock at both accesses.": {
			Accesses: in("bytes.(*Buffer).Write", "/usr/local/go/src/bytes/buffer.go"), Explanation: &parsers.Explanation{Shape: parsers.MissingLock},
		},
		"What the global `x` points to is written twice with no lock.": {
			Accesses: in("example.com/a.F", "/ci/a.go"), Explanation: &parsers.Explanation{Scope: parsers.Global, Container: parsers.Pointer},
		},
		"`x` is written twice under two different locks, each spelled `s.mu`. Two different locks: hold the same one at both accesses.": {
			Accesses: in("example.com/a.F", "/ci/a.go", "s.mu"), Explanation: &parsers.Explanation{Shape: parsers.DifferentLocks},
		},
		"`x` is written twice with no lock. This change removed the `mu.Lock` that was at `a.go:3`, and the one at `a.go:9`.": {
			Accesses: in("example.com/a.F", "/ci/a.go"), Explanation: &parsers.Explanation{Edits: []parsers.Edit{removed(3), removed(9)}},
		},
	} {
		conflict.Detector, conflict.Variable = parsers.GoRace, "x"
		if got := triage.AccountOf(conflict).String(); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}
