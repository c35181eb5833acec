// Package schedule searches for the pauses under which a race fires. It starts nothing and reads no
// clock of its own: all that it knows comes from a Program, so that tests can simulate one.
package schedule

import (
	"context"
	"slices"
	"time"

	"github.com/racedesk/racedesk/internal/job/lists"
	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/triage"
)

// Program is a test program that is built with hooks, and can be run again and again.
type Program interface {
	// Name is what a plan calls it.
	Name() string
	// Run starts a fresh process under the plan, and ends it at the limit.
	Run(ctx context.Context, plan triage.Plan, limit time.Duration) (Result, error)
	// Locate finds the statement of a frame, if it is one that can be paused.
	Locate(frame parsers.Frame) (*Site, bool)
	// Neighbours lists the sites of a site's function, in order, whether or not they ran.
	Neighbours(site *Site) []*Site
}

// Site is a statement at which a thread can be held. A Program gives one pointer for each.
type Site struct {
	triage.Place
	// Sync is true if it synchronises for sure. Calls is true if it calls anything, which may.
	Sync, Calls bool
	// Locks is true if it takes a lock, or defers its release.
	Locks bool
	// Cases counts the cases that can be preferred, in a select.
	Cases int
	// Reads and Writes name the state that it may share with other threads.
	Reads, Writes []string
	// Callers is true where a pause can be limited to one caller.
	Callers bool
}

func (s *Site) point() triage.Point { return triage.Point{Place: s.Place} }

func (s *Site) touches(name string) bool {
	return slices.Contains(s.Reads, name) || slices.Contains(s.Writes, name)
}

// Result is what one process did.
type Result struct {
	Conflicts []parsers.Conflict
	// Output is the process's own, and Reports the part of it that each conflict was read from.
	Output  string
	Reports []string
	// Failed names the tests that failed by more than a report, or the program if it has no tests to name.
	Failed []string
	// Hung names those that were running at the limit. Crashed is true after a panic or a deadly signal.
	Hung    []string
	Crashed bool
	// Broken is true if a failure was set aside, since the same tests fail with no pause.
	Broken bool
	// Hooked is true if the hooks ran. Unplaced are the places of the plan that the code no longer has.
	Hooked   bool
	Unplaced []triage.Place
	Trace    []Event
	Duration time.Duration
	// Controls counts further processes that were started to check this one.
	Controls int
}

// EventKind is what happened at a site.
type EventKind int

// The kinds of event.
const (
	// Visited is only recorded for the first few visits of each test, and then for ever fewer.
	Visited EventKind = iota
	Held
	// Met ends a hold by another thread's arrival, and Expired by its length.
	Met
	Expired
	Preferred
)

// Event is one line of a process's trace, which is in the order of time.
type Event struct {
	Kind   EventKind
	Thread int
	// Site, Count and Tests are set for a visit. Count is its number, and Tests are the top-level tests that were running.
	Site  *Site
	Count int
	Tests []string
	// Pause is an index into the plan's, for all other kinds.
	Pause int
}

// Fired returns the conflict with the given fingerprint.
func (r Result) Fired(fingerprint string) (parsers.Conflict, bool) {
	i := slices.IndexFunc(r.Conflicts, func(c parsers.Conflict) bool { return triage.Fingerprint(c) == fingerprint })
	if i < 0 {
		return parsers.Conflict{}, false
	}
	return r.Conflicts[i], true
}

// Applied reports whether a thread reached the pause with the given index.
func (r Result) Applied(pause int) bool {
	return slices.ContainsFunc(r.Trace, func(e Event) bool { return e.Kind != Visited && e.Pause == pause })
}

// threadsBySite gives the threads that visited each site.
func (r Result) threadsBySite() map[*Site][]int {
	threads := map[*Site][]int{}
	for _, event := range r.Trace {
		if event.Kind == Visited {
			threads[event.Site] = lists.Add(threads[event.Site], event.Thread)
		}
	}
	return threads
}

// Limit is how long a process may take under a plan, given how long it takes with none.
func Limit(plan triage.Plan, plain time.Duration) time.Duration {
	limit := 2*time.Second + 4*plain
	for _, pause := range plan.Pauses {
		limit += 4 * time.Duration(max(pause.Times, 1)*pause.HoldMS) * time.Millisecond
	}
	return limit
}
