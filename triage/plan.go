package triage

import (
	"errors"
	"fmt"
	"strings"
)

// PlanFormat is the version of the plans that racedesk writes.
const PlanFormat = 1

// The limits of a plan, which bound how long it can hold a program up.
const (
	MaxPauses = 64
	MaxHoldMS = 60_000
	MaxTimes  = 1000
)

// Plan is a set of pauses under which one race fires. It only delays, or picks among select cases
// that are ready, so each schedule under it is one that the program could take.
type Plan struct {
	Format      int    `json:"format"`
	Fingerprint string `json:"fingerprint,omitempty"`
	Title       string `json:"title,omitempty"`
	// Program is a Go package's import path, or an executable's name.
	Program string `json:"program"`
	// Tests are the top-level tests to run. With none, the program runs as the command has it.
	Tests []string `json:"tests,omitempty"`
	// Processors is GOMAXPROCS, and Shuffle the seed of the tests' order. 0 leaves each alone.
	Processors int     `json:"processors,omitempty"`
	Shuffle    int64   `json:"shuffle,omitempty"`
	Pauses     []Pause `json:"pauses"`

	// Rate and PlainRate were measured on fresh runs, with the plan and without.
	Rate      Hits `json:"rate,omitzero"`
	PlainRate Hits `json:"plain_rate,omitzero"`
	// Steps tell the schedule of a run in which the race fired.
	Steps []PlanStep `json:"steps,omitempty"`
}

// Hits counts the runs in which a race fired.
type Hits struct {
	Hits int `json:"hits"`
	Runs int `json:"runs"`
}

func (h Hits) String() string { return fmt.Sprintf("%d of %d runs", h.Hits, h.Runs) }

// Share is 0 with no runs.
func (h Hits) Share() float64 { return float64(h.Hits) / float64(max(h.Runs, 1)) }

// Place is a statement, known by its function and its text, so that edits around it leave it in place.
type Place struct {
	// File is relative to the repository's root or, in a dependency, to the folder of Package.
	File     string `json:"file"`
	Package  string `json:"package,omitempty"`
	Function string `json:"function"`
	// Statement is the start of its text, without the content of string literals.
	Statement string `json:"statement"`
	// Repeat counts the like statements before it in the function.
	Repeat int `json:"repeat,omitempty"`
	// After means just after the statement has run, and for a deferred call, when that has.
	After bool `json:"after,omitempty"`
	// Line is where it was when the plan was made.
	Line int `json:"line"`
}

func (p Place) String() string { return fmt.Sprintf("%s:%d", p.File, p.Line) }

// Point is a place, or only those visits to it that come through the call at Under.
type Point struct {
	Place
	Under Place `json:"under,omitzero"`
}

// Pause holds the threads that reach a point, or has a select there prefer a case.
type Pause struct {
	At Point `json:"at"`
	// Skip is how many visits of each test pass first. Times is how often a hold may run its full length.
	Skip  int `json:"skip,omitempty"`
	Times int `json:"times,omitempty"`
	// HoldMS is the longest that a hold takes.
	HoldMS int `json:"hold_ms,omitempty"`
	// Until ends a hold as soon as another thread is at one of these points, and ThenUS microseconds more have passed.
	Until  []Point `json:"until,omitempty"`
	ThenUS int     `json:"then_us,omitempty"`
	// Prefer is the case, counted from 1, that a select takes whenever it is ready.
	Prefer int `json:"prefer,omitempty"`
}

// PlanStep is one thing that a thread did, in words.
type PlanStep struct {
	// Thread is a letter.
	Thread string `json:"thread"`
	Text   string `json:"text"`
	File   string `json:"file,omitempty"`
	Line   int    `json:"line,omitempty"`
	// Access is true for the two steps that race.
	Access bool `json:"access,omitempty"`
}

// FileName is the plan's name in a run's folder.
func (p *Plan) FileName() string { return "plan-" + p.Fingerprint + ".json" }

// Places lists all that the plan names.
func (p *Plan) Places() []Place {
	var places []Place
	for _, pause := range p.Pauses {
		for _, point := range append([]Point{pause.At}, pause.Until...) {
			if places = append(places, point.Place); point.Under != (Place{}) {
				places = append(places, point.Under)
			}
		}
	}
	return places
}

// Check says what is wrong with a plan that comes from a file or an upload.
func (p *Plan) Check() error {
	switch {
	case p.Format != PlanFormat:
		return fmt.Errorf("its format is %d, and this racedesk reads %d", p.Format, PlanFormat)
	case p.Program == "":
		return errors.New("it names no program")
	case len(p.Pauses) > MaxPauses || len(p.Steps) > 4*MaxPauses:
		return fmt.Errorf("it has more than %d pauses or %d steps", MaxPauses, 4*MaxPauses)
	case p.Processors < 0 || p.Processors > 1024:
		return errors.New("processors must be from 0 to 1024")
	}
	for i, pause := range p.Pauses {
		switch {
		case min(pause.HoldMS, pause.ThenUS, pause.Skip, pause.Times, pause.Prefer) < 0:
			return fmt.Errorf("pause %d has a negative number", i+1)
		case max(pause.HoldMS, pause.ThenUS/1000) > MaxHoldMS || pause.Times > MaxTimes || len(pause.Until) > MaxPauses:
			return fmt.Errorf("pause %d is past a limit: %d ms, %d times, and %d points to wait for", i+1, MaxHoldMS, MaxTimes, MaxPauses)
		case pause.HoldMS == 0 && pause.Prefer == 0:
			return fmt.Errorf("pause %d has neither hold_ms nor prefer", i+1)
		}
	}
	for _, place := range p.Places() {
		if place.File == "" || place.Statement == "" || strings.HasPrefix(place.Package, "-") {
			return errors.New("each place needs a file and a statement")
		}
	}
	return nil
}

// Schedules says what was run under pauses, after the command's own run.
type Schedules struct {
	// Runs counts the further processes, and PlainRuns those of them that had no pause.
	Runs      int `json:"runs"`
	PlainRuns int `json:"plain_runs,omitempty"`
	// SitesReached counts the statements that synchronise and ran, and SitesHeld those at which a thread was held.
	SitesReached int `json:"sites_reached,omitempty"`
	SitesHeld    int `json:"sites_held,omitempty"`
	// Hunt holds the flags of a hunt, which running it again needs. It is empty where only plans were replayed.
	Hunt []string `json:"hunt,omitempty"`
	// Shard is "I/N" for a part of a hunt.
	Shard string `json:"shard,omitempty"`
	// Plans are those under which a race fired.
	Plans []Plan `json:"plans,omitempty"`
	// Forced are the fingerprints that the command's own run did not report.
	Forced []string `json:"forced,omitempty"`
	// Replayed names the files of the plans that were applied.
	Replayed []string `json:"replayed,omitempty"`
	// Sensitive are the tests that failed or hung only under pauses.
	Sensitive []string `json:"sensitive,omitempty"`
	// Unpaused are the programs in which a hunt held no thread, although they may have several.
	Unpaused []string `json:"unpaused,omitempty"`
	// Crashed are the programs that panicked or died under pauses, and not without.
	Crashed []string `json:"crashed,omitempty"`
	// Shared are the changed lines that touch shared state.
	Shared []SharedLine `json:"shared,omitempty"`
}

// SharedLine says how far a changed line was tested beside another thread.
type SharedLine struct {
	Path  string `json:"path"`
	Line  int    `json:"line"`
	State string `json:"state"`
	// Held is true if a thread was held there, and Met if another was at the same state meanwhile.
	Held bool `json:"held"`
	Met  bool `json:"met"`
}

// Reproduction is the outcome of a search for a plan.
type Reproduction struct {
	// Reproduced is true if the race fired in at least half of the fresh runs, which Hits counts.
	Reproduced  bool   `json:"reproduced"`
	Title       string `json:"title"`
	Fingerprint string `json:"fingerprint"`
	// SearchRuns counts the runs that tried a new plan.
	SearchRuns int `json:"search_runs"`
	Hits
	Plan *Plan `json:"plan,omitempty"`
	// Saved is the plan's file, and Replay the command that replays it.
	Saved  string `json:"saved,omitempty"`
	Replay string `json:"replay,omitempty"`

	// Tests were searched, or all if there are none. The sites are the statements that ran, and that were held.
	Tests        []string `json:"tests,omitempty"`
	SitesReached int      `json:"sites_reached"`
	SitesHeld    int      `json:"sites_held"`
	Unreached    []Place  `json:"unreached,omitempty"`
	// Broken tests fail with no pause, and Sensitive ones only under pauses.
	Broken    []string `json:"broken,omitempty"`
	Sensitive []string `json:"sensitive,omitempty"`
	// Others are the titles of other races that fired.
	Others []string `json:"others,omitempty"`
}
