package triage

import (
	"slices"
	"strings"

	"github.com/racedesk/racedesk/internal/text/printable"
	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/parsers/frames"
)

var kindNames = map[parsers.Kind]string{
	parsers.VptrRace:           "data race on a vtable pointer",
	parsers.ExternalRace:       "race on an external object",
	parsers.LockOrderInversion: "lock-order inversion",
	parsers.ConcurrentMap:      "concurrent map access",
	parsers.ModelAssertion:     "failed assertion in a model",
	parsers.Invariant:          "broken invariant",
}

// KindName gives a kind in words, such as "data race".
func KindName(kind parsers.Kind) string {
	if name, ok := kindNames[kind]; ok {
		return name
	}
	return strings.ReplaceAll(string(kind), "-", " ")
}

const (
	// maxTitleSites keeps the title of a deadlock among many goroutines short.
	maxTitleSites = 3
	maxTitleName  = 200
)

func titleName(frame parsers.Frame) string {
	return printable.Truncate(frames.ShortName(frame), maxTitleName)
}

// Title names a conflict in one line, by its kind and the code that collided.
func Title(conflict parsers.Conflict) string {
	kind := KindName(conflict.Kind)
	if conflict.Unreported {
		return kind + " whose report is not in the log"
	}
	if conflict.Detector.Info().NamedByTest && conflict.Test != "" {
		return kind + ": " + conflict.Test + prefixed(", ", modelDetail(conflict))
	}
	var names []string
	for i, stack := range collidingStacks(conflict) {
		if i < len(conflict.Accesses) && conflict.Accesses[i].Within != "" {
			names = append(names, printable.Truncate(printable.Line(conflict.Accesses[i].Within), maxTitleName))
		} else if site, ok := frames.Site(stack); ok {
			names = append(names, titleName(site))
		} else if len(stack) > 0 && conflict.Kind != parsers.Deadlock {
			names = append(names, titleName(stack[0]))
		}
	}
	slices.Sort(names)
	names = slices.Compact(names)
	switch last := len(names) - 1; {
	case last < 0:
		return kind + " with no stack"
	case last == 0:
		return kind + ": " + names[0]
	case last >= maxTitleSites:
		return kind + ": " + strings.Join(names[:maxTitleSites], ", ") + " and others"
	default:
		return kind + ": " + strings.Join(names[:last], ", ") + " and " + names[last]
	}
}

// modelDetail says what went wrong in a model, and where. Its test alone does not tell one finding from the next.
func modelDetail(conflict parsers.Conflict) string {
	if conflict.Detector.Info().TestFailure {
		return ""
	}
	var sides []string
	for i, stack := range collidingStacks(conflict) {
		if site, ok := frames.Site(stack); ok && site.File != "" {
			verb := map[parsers.Kind]string{parsers.Deadlock: "blocked"}[conflict.Kind]
			if conflict.Kind == parsers.DataRace {
				verb = string(conflict.Accesses[i].Op)
			}
			sides = append(sides, joinKnown(" ", verb, "at", titleName(parsers.Frame{File: site.File, Line: site.Line})))
		}
	}
	slices.Sort(sides)
	sides = slices.Compact(sides)
	places, message := strings.Join(sides[:min(len(sides), maxTitleSites)], " and "), ""
	if conflict.Kind != parsers.Deadlock && (conflict.Kind != parsers.DataRace || len(sides) == 0) {
		message = strings.TrimSuffix(strings.TrimPrefix(conflict.Message, "Causality violation: "), ".")
	}
	return joinKnown(" ", printable.Truncate(printable.Line(message), maxTitleName), places)
}
