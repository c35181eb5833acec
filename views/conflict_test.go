package views

import (
	"strings"
	"testing"

	"github.com/a-h/templ"

	"github.com/racedesk/racedesk/parsers"
)

func renderHTML(t *testing.T, component templ.Component) string {
	t.Helper()
	var html strings.Builder
	if err := component.Render(t.Context(), &html); err != nil {
		t.Fatal(err)
	}
	return html.String()
}

var ownStack = []parsers.Frame{ownFrame}

var conflictCases = map[string]struct {
	conflict     parsers.Conflict
	want, refuse []string
}{
	"race with a lock on one side": {
		conflict: parsers.Conflict{
			Detector: parsers.TSan, Kind: parsers.DataRace, Complete: true,
			Accesses: []parsers.Access{
				{Op: parsers.Write, Atomic: true, Size: 4, Thread: "T1", ThreadName: "flush", Stack: ownStack, Creation: ownStack,
					Holds: []parsers.HeldLock{{Mutex: "M0", Shared: true}}},
				{Op: parsers.Read, Size: 1, Thread: "main", Stack: ownStack},
			},
			Location: &parsers.Location{Kind: "heap", Size: 2048, Thread: "main", Stack: ownStack},
			Mutexes:  []parsers.Mutex{{ID: "M0", Creation: ownStack}},
			Sleep:    ownStack,
		},
		want: []string{
			"Atomic write of 4 bytes by thread T1 (flush)", "holds M0 (read lock)", "Thread T1 was created at", "cart/cart.go:12",
			"Read of 1 byte by the main thread", "holds no lock", "Heap block of 2,048 bytes allocated by the main thread",
			"Mutex M0", "Slept at",
		},
		refuse: []string{"Incomplete", "other access"},
	},
	"Go never claims that no lock was held": {
		conflict: parsers.Conflict{Detector: parsers.GoRace, Kind: parsers.DataRace, Accesses: []parsers.Access{
			{Op: parsers.Read, Thread: "7", Stack: ownStack}, {Op: parsers.Write, Thread: "8"},
		}},
		want:   []string{"Read by goroutine 7", "Incomplete report", "no stack for this", "where goroutine 8 was created"},
		refuse: []string{"no lock"},
	},
	"one side": {
		conflict: parsers.Conflict{Detector: parsers.GoRuntime, Kind: parsers.ConcurrentMap, Complete: true,
			Accesses: []parsers.Access{{Op: parsers.Write, Thread: "7", Stack: ownStack}}},
		want: []string{"Write by goroutine 7", "only one side"},
	},
	"lock order": {
		conflict: parsers.Conflict{Detector: parsers.TSan, Kind: parsers.LockOrderInversion, Complete: true, Accesses: []parsers.Access{
			{Op: parsers.Lock, Thread: "T1", Acquires: "M1", Stack: ownStack, Holds: []parsers.HeldLock{{Mutex: "M0", Stack: ownStack}}},
		}},
		want: []string{"Thread T1 locks M1", "holds M0", "M0 was locked at"},
	},
	"leaked thread": {
		conflict: parsers.Conflict{Detector: parsers.TSan, Kind: parsers.ThreadLeak, Complete: true,
			Accesses: []parsers.Access{{Thread: "T1", Creation: ownStack}}},
		want:   []string{"Thread T1 was created at"},
		refuse: []string{"no stack", "other access"},
	},
	"no symbols": {
		conflict: parsers.Conflict{Detector: parsers.TSan, Kind: parsers.MutexMisuse, Complete: true,
			Accesses: []parsers.Access{{Stack: []parsers.Frame{{Module: "shop", Offset: "0x4a1c9"}}}}},
		want: []string{"(no symbol)", "shop+0x4a1c9"},
	},
	"Loom without locations": {
		conflict: parsers.Conflict{Detector: parsers.Loom, Kind: parsers.Deadlock, Hint: "set LOOM_LOCATION=1",
			Message: "deadlock; threads", Accesses: []parsers.Access{{Op: parsers.Lock, Thread: "1"}}},
		want:   []string{"Thread 1 waits", "set LOOM_LOCATION=1", "deadlock; threads"},
		refuse: []string{"created"},
	},
}

func TestConflictDetail(t *testing.T) {
	for name, test := range conflictCases {
		t.Run(name, func(t *testing.T) {
			html := renderHTML(t, conflictDetail(test.conflict, shopCheckout))
			for _, text := range test.want {
				if !strings.Contains(html, text) {
					t.Errorf("%q is missing from\n%s", text, html)
				}
			}
			for _, text := range test.refuse {
				if strings.Contains(html, text) {
					t.Errorf("%q should not be in\n%s", text, html)
				}
			}
		})
	}
}
