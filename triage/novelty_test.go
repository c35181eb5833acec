package triage

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/racedesk/racedesk/parsers"
)

func TestAMarkNeedsGrounds(t *testing.T) {
	const base = "3f9d0b2aaaa"
	fingerprint := queueReport(parsers.GoRace, "Push").Fingerprint
	reported := &Baseline{Commit: base, Fingerprints: []string{fingerprint}}
	counted := func(head, onBase Hits) *Baseline {
		return &Baseline{Commit: base, Comparable: true, Comparisons: []Comparison{{Fingerprint: fingerprint, Head: head, Base: onBase}}}
	}
	stale := counted(Hits{20, 20}, Hits{0, 20})
	stale.Stored = true
	cut := counted(Hits{9, 9}, Hits{0, 9})
	cut.Comparisons[0].Detail = "its time was up"
	for name, c := range map[string]struct {
		own, server *Baseline
		changed     []string
		added       bool
		want        Novelty
		grounds     string
	}{
		"no baseline":               {want: UnknownNovelty},
		"a clean run, not counted":  {own: &Baseline{Comparable: true}, want: UnknownNovelty},
		"one clean run":             {server: counted(Hits{1, 1}, Hits{0, 1}), want: UnknownNovelty, grounds: "1 of 1 runs of the change, and in 0 of 1 runs of the base 3f9d0b2"},
		"rare on the change too":    {own: counted(Hits{3, 20}, Hits{0, 20}), want: UnknownNovelty, grounds: "3 of 20"},
		"frequent on the change":    {own: counted(Hits{5, 20}, Hits{0, 20}), want: NewInChange, grounds: "0 of 20 runs of the base 3f9d0b2"},
		"one report of a rare race": {server: counted(Hits{1, 1}, Hits{0, 100}), want: UnknownNovelty, grounds: "may be luck"},
		"cut short":                 {own: cut, want: UnknownNovelty, grounds: "0 of 9 runs of the base 3f9d0b2, its time was up"},
		"only tests":                {server: counted(Hits{9, 9}, Hits{0, 9}), changed: []string{"a_test.go"}, want: UnknownNovelty, grounds: "only tests"},
		"counts that cannot be":     {own: counted(Hits{9, 1}, Hits{0, 20}), want: UnknownNovelty},
		"reported on the base":      {own: reported, want: PreExisting, grounds: "3f9d0b2"},
		"a report beats counts":     {own: counted(Hits{20, 20}, Hits{0, 20}), server: reported, want: PreExisting},
		"a report beats new code":   {server: reported, added: true, want: PreExisting},
		"a copy of the server's":    {own: stale, server: counted(Hits{1, 1}, Hits{0, 1}), want: UnknownNovelty},
		"new code":                  {added: true, want: NewInChange, grounds: "is not in the base 3f9d0b2"},
		"only documentation":        {own: counted(Hits{20, 20}, Hits{0, 20}), changed: []string{"README.md"}, want: PreExisting, grounds: "documentation"},
		"documentation and code":    {changed: []string{"README.md", "go.mod"}, want: UnknownNovelty},
	} {
		e := cleanEvidence()
		withRace(&e)
		e.Record.Baseline, e.Baseline, e.Record.BaseCommit, e.Record.ChangedPaths = c.own, c.server, base, c.changed
		site := e.Record.Checkout.Sites(e.Logs[0].Reports[0].Conflict)[0]
		e.Record.AccessLines = []AccessLine{{Path: site.Path, Line: site.Frame.Line, Changed: true, Added: c.added}}
		got := Conclude(e)
		if f := got.Findings[0]; got.Result != Failed || f.Baseline != c.want || !strings.Contains(f.Grounds, c.grounds) {
			t.Errorf("%s: %s and %s, since %q", name, got.Result, f.Baseline, f.Grounds)
		}
	}
}

func TestAnOldRaceIsSeldomCalledNewAtAnyRate(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	sample := func(rate float64) (runs Hits) {
		for ; runs.Runs < 20; runs.Runs++ {
			if random.Float64() < rate {
				runs.Hits++
			}
		}
		return runs
	}
	blamed := func(head, base float64) (n int) {
		for range 2000 {
			b := Baseline{Comparisons: []Comparison{{Fingerprint: "f", Head: sample(head), Base: sample(base)}}}
			if mark, _ := b.Mark("f", parsers.GoRace); mark == NewInChange {
				n++
			}
		}
		return n
	}
	for _, rate := range []float64{0.01, 0.05, 0.1, 0.15, 0.3, 0.9} {
		if n := blamed(rate, rate); n > 30 {
			t.Errorf("at a rate of %v on both sides, %d of 2000 changes were blamed", rate, n)
		}
	}
	if n := blamed(0.5, 0); n < 1960 {
		t.Errorf("only %d of 2000 changes that bring a frequent race were blamed", n)
	}
}
