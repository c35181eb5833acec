package views

import (
	"cmp"
	"slices"
	"strings"

	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/parsers/frames"
	"github.com/racedesk/racedesk/triage"
)

// collision says in one plain sentence what a report is about.
func collision(conflict parsers.Conflict) string {
	thread := strings.TrimPrefix(threadLabel(conflict.Detector, ""), "the ")
	var names []string
	for i := range conflict.Accesses {
		if name := siteName(conflict, i); name != "" && !slices.Contains(names, name) && len(names) < 3 {
			names = append(names, name)
		}
	}
	where := inFunction(strings.Join(names, " and "))
	switch conflict.Kind {
	case parsers.DataRace, parsers.VptrRace, parsers.ExternalRace, parsers.ConcurrentMap:
		return racingAccesses(conflict, thread)
	case parsers.UseAfterFree:
		return "Memory was used" + inFunction(siteName(conflict, 0)) + " after it had been freed" + inFunction(siteName(conflict, 1)) + "."
	case parsers.LockOrderInversion:
		return "Locks are taken in conflicting orders" + where + ", which can deadlock."
	case parsers.Deadlock:
		return "Every " + thread + " was left waiting" + where + ", and none could go on."
	case parsers.ThreadLeak:
		return "A thread that was started" + where + " ended without being joined."
	case parsers.Leak:
		return "Something that was created" + inFunction(siteName(conflict, 0)) + " was never released."
	case parsers.MutexMisuse:
		return "A mutex was used against its rules" + where + "."
	case parsers.SignalMisuse:
		return "A signal handler did something unsafe" + where + "."
	case parsers.ModelAssertion:
		return "An assertion" + inFunction(visible(conflict.Test)) + " fails under one order of its threads."
	}
	return capitalised(triage.KindName(conflict.Kind)) + " was reported" + cmp.Or(where, inFunction(visible(conflict.Test))) + "."
}

func racingAccesses(conflict parsers.Conflict, thread string) string {
	memory := "shared memory"
	if location := conflict.Location; conflict.Kind == parsers.ConcurrentMap {
		memory = "a map"
	} else if location != nil && location.Kind == "global" && location.Name != "" {
		memory = "the variable " + visible(location.Name)
	}
	if len(conflict.Accesses) == 0 {
		return "Two " + thread + "s used " + memory + " with nothing to order them, and the report shows neither."
	}
	first := "One " + thread + " " + pastTense(conflict.Accesses[0].Op) + " " + memory + inFunction(siteName(conflict, 0))
	second := "another used it somewhere that the report does not show"
	if len(conflict.Accesses) > 1 && len(conflict.Accesses[1].Stack) > 0 {
		second = "another " + pastTense(conflict.Accesses[1].Op) + " it" + inFunction(siteName(conflict, 1))
	}
	return first + " and " + second + ", with nothing to order the two."
}

func pastTense(op parsers.Op) string {
	return cmp.Or(map[parsers.Op]string{parsers.Read: "read", parsers.Write: "wrote"}[op], "used")
}

func siteName(conflict parsers.Conflict, access int) string {
	if site, ok := triage.AccessSite(conflict, access); ok {
		return visible(frames.ShortName(site))
	}
	return ""
}

func inFunction(name string) string {
	if name == "" {
		return ""
	}
	return " in " + name
}
