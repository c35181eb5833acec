package schedule

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/racedesk/racedesk/internal/job/lists"
	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/triage"
)

// finished names a plan after its race, and tells the run in which that fired.
func finished(program Program, plan triage.Plan, run Result, fingerprint string) *triage.Plan {
	conflict, _ := run.Fired(fingerprint)
	plan.Fingerprint, plan.Title, plan.Pauses = fingerprint, triage.Title(conflict), append([]triage.Pause{}, plan.Pauses...)
	story := story{letters: map[int]string{}, holds: map[int]hold{}}
	story.tellPauses(plan, run.Trace)
	// A report has the later access first.
	taken := noThread
	for _, access := range slices.Backward(conflict.Accesses) {
		taken = story.tellAccess(program, access, run.Trace, taken)
	}
	plan.Steps = story.steps
	return &plan
}

const noThread = -1

type story struct {
	steps   []triage.PlanStep
	letters map[int]string
	// holds has the first hold that is told of each thread.
	holds map[int]hold
}

// hold has the index of its first step, and its own in the trace.
type hold struct {
	step, event int
	at          triage.Place
}

func (s *story) step(thread int, place triage.Place, text string) triage.PlanStep {
	if s.letters[thread] == "" {
		s.letters[thread] = string(rune('A' + len(s.letters)%26))
	}
	return triage.PlanStep{Thread: s.letters[thread], Text: text, File: place.File, Line: place.Line}
}

func (s *story) add(thread int, place triage.Place, text string) {
	s.steps = lists.Add(s.steps, s.step(thread, place, text))
}

func quoted(place triage.Place) string {
	return fmt.Sprintf("`%s` at %s:%d", place.Statement, path.Base(place.File), place.Line)
}

// tellPauses tells one hold of each pause: the first that met another thread, or else the first.
func (s *story) tellPauses(plan triage.Plan, trace []Event) {
	starts, told := map[[2]int]int{}, map[int]int{}
	for i, event := range trace {
		start, has := told[event.Pause]
		switch key := [2]int{event.Pause, event.Thread}; {
		case event.Kind == Held || event.Kind == Preferred:
			if starts[key] = i; !has {
				told[event.Pause] = i
			}
		case event.Kind == Met && !metAfter(trace, start, i):
			told[event.Pause] = starts[key]
		}
	}
	for i, event := range trace {
		if told[event.Pause] != i || event.Kind != Held && event.Kind != Preferred {
			continue
		}
		pause, first := plan.Pauses[event.Pause], len(s.steps)
		for _, earlier := range slices.Backward(trace[:i]) {
			if earlier.Kind != Visited || earlier.Thread != event.Thread || earlier.Site.Place == pause.At.Place {
				continue
			}
			if earlier.Site.Sync && pause.Prefer == 0 && !pause.At.After && !strings.HasPrefix(earlier.Site.Statement, "defer ") {
				s.add(event.Thread, earlier.Site.Place, "runs "+quoted(earlier.Site.Place))
			}
			break
		}
		s.add(event.Thread, pause.At.Place, describe(pause))
		if _, has := s.holds[event.Thread]; !has && pause.Prefer == 0 {
			s.holds[event.Thread] = hold{first, i, pause.At.Place}
		}
	}
}

// metAfter reports whether the hold that starts at start has ended in a meeting before end.
func metAfter(trace []Event, start, end int) bool {
	i := slices.IndexFunc(trace[start+1:end], func(e Event) bool {
		return e.Thread == trace[start].Thread && (e.Kind == Met || e.Kind == Expired)
	})
	return i >= 0 && trace[start+1+i].Kind == Met
}

func describe(pause triage.Pause) string {
	if pause.Prefer > 0 {
		return fmt.Sprintf("takes case %d of the %s whenever that is ready", pause.Prefer, quoted(pause.At.Place))
	}
	text := "is held before " + quoted(pause.At.Place)
	if pause.At.After {
		text = "is held after " + quoted(pause.At.Place)
	}
	if under := pause.At.Under; under != (triage.Place{}) {
		text += fmt.Sprintf(", called from %s:%d", path.Base(under.File), under.Line)
	}
	if len(pause.Until) == 0 {
		return fmt.Sprintf("%s for %d ms", text, pause.HoldMS)
	}
	var lines []string
	for _, point := range pause.Until {
		lines = lists.Add(lines, fmt.Sprintf("%s:%d", path.Base(point.File), point.Line))
	}
	return fmt.Sprintf("%s, until another reaches %s or %d ms have passed", text, strings.Join(lines, " or "), pause.HoldMS)
}

// tellAccess returns the thread that it took for the access, which is not the one that is taken.
// The detector numbers threads its own way, so they are matched by where they were.
func (s *story) tellAccess(program Program, access parsers.Access, trace []Event, taken int) int {
	stack := locate(program, access.Stack)
	thread, most := -2-len(s.steps), 0
	frames := map[int][]*Site{}
	for _, event := range trace {
		if event.Kind == Visited && event.Thread != taken && slices.Contains(stack, event.Site) {
			frames[event.Thread] = lists.Add(frames[event.Thread], event.Site)
			if score := 2*len(frames[event.Thread]) + len(s.letters[event.Thread]); score > most {
				thread, most = event.Thread, score
			}
		}
	}
	verb := "reads"
	if access.Op == parsers.Write {
		verb = "writes"
	}
	step := s.step(thread, triage.Place{}, verb+", in code that cannot be paused")
	at := len(s.steps)
	if len(stack) > 0 {
		step = s.step(thread, stack[0].Place, verb+" in "+quoted(stack[0].Place))
	}
	// The earlier access may come before its thread is held, and not after.
	for i, event := range trace {
		if hold, held := s.holds[thread]; taken == noThread && held && len(stack) > 0 && event.Thread == thread && event.Site == stack[0] {
			if at = hold.step; i > hold.event || hold.at == stack[0].Place {
				at = len(s.steps)
			}
		}
	}
	step.Access = true
	s.steps = slices.Insert(s.steps, at, step)
	return thread
}
