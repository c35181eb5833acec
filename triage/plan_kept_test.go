package triage

import (
	"testing"
	"time"
)

func TestTheBetterPlanIsKept(t *testing.T) {
	for _, c := range []struct {
		older, newer    Hits
		proposed, beats bool
	}{
		{older: Hits{18, 20}, newer: Hits{1, 1}},
		{older: Hits{1, 1}, newer: Hits{18, 20}, beats: true},
		{older: Hits{20, 20}, newer: Hits{18, 20}, beats: true},
		{older: Hits{20, 20}, newer: Hits{20, 20}, proposed: true},
		{older: Hits{5, 20}, newer: Hits{20, 20}, proposed: true, beats: true},
		{older: Hits{1, 20}, newer: Hits{}},
		{older: Hits{1, 20}, newer: Hits{9, 2}},
		{older: Hits{}, newer: Hits{}, beats: true},
	} {
		older, newer := StoredPlan{Plan: Plan{Rate: c.older}}, StoredPlan{Plan: Plan{Rate: c.newer}, At: time.Unix(1, 0), Proposed: c.proposed}
		if newer.Beats(older) != c.beats || older.Beats(newer) == c.beats {
			t.Errorf("%+v does not hold", c)
		}
	}
}
