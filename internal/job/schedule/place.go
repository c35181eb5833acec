package schedule

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/racedesk/racedesk/internal/job/lists"
	"github.com/racedesk/racedesk/internal/text/lazyregexp"
	"github.com/racedesk/racedesk/triage"
)

var word = lazyregexp.New(`[\pL\pN_]+`)

// Find returns what has become of a place: the same statement in its function or, as after a repair,
// the one there that is most like it. It gives nil if none shares half its words.
func Find(wanted triage.Place, sites []*Site) *Site {
	var best *Site
	var least []int
	for _, site := range sites {
		if site.Function != wanted.Function || site.After != wanted.After {
			continue
		}
		share := likeness(wanted.Statement, site.Statement)
		cost := []int{-share, abs(site.Repeat - wanted.Repeat), abs(site.Line - wanted.Line)}
		if share >= 50 && (best == nil || slices.Compare(cost, least) < 0) {
			best, least = site, cost
		}
	}
	return best
}

// likeness is over 100 for the same text, and otherwise the percentage of words that two statements share.
func likeness(a, b string) int {
	if a == b {
		return 101
	}
	first, second := lists.Add(nil, word.FindAllString(a, -1)...), lists.Add(nil, word.FindAllString(b, -1)...)
	all := len(lists.Add(slices.Clone(first), second...))
	return 200 * (len(first) + len(second) - all) / max(len(first)+len(second), 1)
}

func abs(n int) int { return max(n, -n) }

// Compile writes a plan for the hooks, as lines of fields with tabs between them:
//
//	point  FIELDS...
//	pause  POINT SKIP TIMES PREFER HOLD_MS THEN_US UNTIL...
//
// Points are numbered from 0, and fields gives those by which a program's hooks know one.
func Compile(plan triage.Plan, fields func(triage.Point) (text string, found bool)) (text string, unplaced []triage.Place) {
	var points []string
	number := func(point triage.Point) int {
		text, found := fields(point)
		if !found {
			unplaced = lists.Add(unplaced, point.Place)
		}
		points = lists.Add(points, "point\t"+text+"\n")
		return slices.Index(points, "point\t"+text+"\n")
	}
	var pauses strings.Builder
	for _, pause := range plan.Pauses {
		fmt.Fprintf(&pauses, "pause\t%d\t%d\t%d\t%d\t%d\t%d", number(pause.At), pause.Skip, cmp.Or(pause.Times, 1), pause.Prefer, pause.HoldMS, pause.ThenUS)
		for _, point := range pause.Until {
			fmt.Fprintf(&pauses, "\t%d", number(point))
		}
		pauses.WriteByte('\n')
	}
	return strings.Join(points, "") + pauses.String(), unplaced
}
