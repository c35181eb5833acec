package schedule

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/triage"
)

// finished names a plan after its race, and tells the run in which that fired.
func finished(program Program, plan triage.Plan, run Result, fingerprint string) *triage.Plan {
	conflict, _ := run.Fired(fingerprint)
	plan.Fingerprint, plan.Title, plan.Pauses = fingerprint, triage.Title(conflict), append([]triage.Pause{}, plan.Pauses...)
	story := story{letters: map[int]string{}}
	story.tellPauses(plan, run.Trace)
	// A report has the later access first.
	taken := -1
	for _, access := range slices.Backward(conflict.Accesses) {
		taken = story.tellAccess(program, access, run.Trace, taken)
	}
	plan.Steps = story.steps
	return &plan
}

type story struct {
	steps   []triage.PlanStep
	letters map[int]string
}

func (s *story) add(thread int, place triage.Place, format string, args ...any) {
	if s.letters[thread] == "" {
		s.letters[thread] = string(rune('A' + len(s.letters)%26))
	}
	step := triage.PlanStep{Thread: s.letters[thread], Text: fmt.Sprintf(format, args...), File: place.File, Line: place.Line}
	if !slices.Contains(s.steps, step) {
		s.steps = append(s.steps, step)
	}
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
	lastSync := map[int]*Site{}
	for i, event := range trace {
		if event.Kind == Visited || told[event.Pause] != i || event.Kind != Held && event.Kind != Preferred {
			continue
		}
		pause := plan.Pauses[event.Pause]
		for _, earlier := range trace[:i] {
			if earlier.Kind == Visited && earlier.Site.Sync && earlier.Site.Place != pause.At.Place && !strings.HasPrefix(earlier.Site.Statement, "defer ") {
				lastSync[earlier.Thread] = earlier.Site
			}
		}
		if before := lastSync[event.Thread]; before != nil && pause.Prefer == 0 {
			s.add(event.Thread, before.Place, "runs %s", quoted(before.Place))
		}
		s.add(event.Thread, pause.At.Place, "%s", describe(pause))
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
		lines = addOnce(lines, fmt.Sprintf("%s:%d", path.Base(point.File), point.Line))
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
			frames[event.Thread] = addOnce(frames[event.Thread], event.Site)
			if score := 2*len(frames[event.Thread]) + len(s.letters[event.Thread]); score > most {
				thread, most = event.Thread, score
			}
		}
	}
	verb := "reads"
	if access.Op == parsers.Write {
		verb = "writes"
	}
	if len(stack) == 0 {
		s.add(thread, triage.Place{}, "%s, in code that cannot be paused", verb)
	} else {
		s.add(thread, stack[0].Place, "%s in %s", verb, quoted(stack[0].Place))
	}
	s.steps[len(s.steps)-1].Access = true
	return thread
}
