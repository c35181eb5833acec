package suppressions

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/racedesk/racedesk/internal/text/refusal"
)

func TestConditionMet(t *testing.T) {
	facts := Facts{
		Dependencies: map[string]string{"example.com/x": "v1.10.0", "loom": "0.7.2", "local": "(devel)"},
		Closed:       map[string]bool{"acme/shop#7": true}, Verified: map[string]bool{"v1-a": true},
	}
	for text, want := range map[string]bool{
		"2030-03-01": true, "date 2030-03-02": false, "not hit in 5 runs": true, "not hit in 6 runs": false,
		"https://github.com/Acme/shop/pull/7/files is merged": true, "acme/shop#70 is closed": false,
		"example.com/x >= 1.9": true, "example.com/x >= v1.10.1": false, "loom>=0.7.2": true, "local >= 0.1": false, "absent >= 1": false,
		"fix verified": true, "the pump is gone": false,
	} {
		rule := complete("race:pump", "v1-a")
		rule.Removal = ParseCondition(text)
		if met, progress := rule.ConditionMet(Usage{QuietRuns: 5}, facts, now); met != want || (progress == "") != (text == "the pump is gone") {
			t.Errorf("%s: %v, %q", text, met, progress)
		}
	}
	for _, rule := range []Rule{complete("race:pump"), complete("race:pump", "v1-a", "v1-b")} {
		if met, _ := rule.ConditionMet(Usage{}, facts, now); met {
			t.Errorf("the fix counts as verified for %v", rule.Fingerprints)
		}
	}
}

func entry(id string, ageDays int, change func(*Rule)) Entry {
	rule := complete("race:pump_"+id, "v1-"+id)
	rule.ID = id
	change(&rule)
	return NewEntry(rule, Event{Action: Create, By: "admin", At: now.AddDate(0, 0, -ageDays)})
}

func TestAgendaIsOrderedByNeed(t *testing.T) {
	assess := func(id string, usage Usage, change func(*Rule)) Item {
		return Assess(entry(id, 10, change), usage, Facts{}, Terms{Now: now})
	}
	agenda := NewAgenda("acme/shop", []Item{
		assess("fine", Usage{QuietRuns: 9}, func(*Rule) {}),
		assess("library", Usage{QuietRuns: 99}, func(r *Rule) { r.Pattern = "called_from_lib:libpump.so" }),
		assess("manual", Usage{}, func(r *Rule) { r.Removal = ParseCondition("the pump is gone") }),
		assess("expiring", Usage{}, func(r *Rule) { r.ExpiresAt = now.Add(14 * day) }),
		assess("draft", Usage{}, func(r *Rule) { r.Owner = "" }),
		assess("stale", Usage{QuietRuns: 10}, func(r *Rule) { r.Owner = "" }),
		assess("drifting", Usage{Drift: []string{"v1-x"}}, func(*Rule) {}),
		assess("expired", Usage{Drift: []string{"v1-x"}}, func(r *Rule) { r.ExpiresAt = now }),
		assess("condition-met", Usage{}, func(r *Rule) { r.ExpiresAt, r.Removal = now, ParseCondition("2030-01-01") }),
	}, Meeting{}, now)
	var order []NeedKind
	for _, section := range agenda.Open() {
		if order = append(order, section.Kind); len(section.Items) != 1 || section.Items[0].ID != string(section.Kind) {
			t.Errorf("%s holds %+v", section.Kind, section.Items)
		}
	}
	if expired := agenda.Open()[1]; expired.Count() != 2 || expired.Above[0].ID != "condition-met" {
		t.Errorf("an expired rule whose condition is met is not counted as expired: %+v", expired.Above)
	}
	if diff := cmp.Diff(NeedKinds(), order); diff != "" || len(agenda.Others()) != 2 {
		t.Error(diff, agenda.Others())
	}
}

func TestTrendFollowsAdditionsAndRemovals(t *testing.T) {
	items := []Item{{Entry: entry("a", 100, func(*Rule) {})}, {Entry: entry("b", 60, func(*Rule) {})}, {Entry: entry("c", 30, func(*Rule) {})}}
	items[0].RemovedAt, items[1].RemovedAt = now.Add(-day), now
	want := "1 rule (down 2), with a median age of 30 days (down 2), against 4 weeks ago."
	if got := NewAgenda("acme/shop", items, Meeting{}, now).TrendSummary(); got != want {
		t.Errorf("got %q", got)
	}
}

func TestWeeklyHits(t *testing.T) {
	var usage Usage
	for _, daysAgo := range []int{400, 14, 5, 4, 0, 0} {
		usage.AddHit(now.AddDate(0, 0, -daysAgo))
	}
	if diff := cmp.Diff([]int{0, 1, 1, 3}, usage.Weekly(now, 4)); diff != "" || usage.Hits != 6 || len(usage.ByWeek) != 3 || usage.ByWeek["2030-02-25"] != 3 {
		t.Error(diff, usage)
	}
}

func TestChanges(t *testing.T) {
	known := Clusters{
		{Fingerprints: []string{"put"}, Sample: goRace("StorePut", "Z")}, {Fingerprints: []string{"get"}, Sample: goRace("StoreGet", "Z")},
		{Fingerprints: []string{"len"}, Sample: goRace("StoreLen", "Z")}, {Fingerprints: []string{"other"}, Sample: goRace("Other", "Z")},
	}
	matched := func(rule Rule) []string { return known.HiddenBy(rule).Fingerprints() }
	before := entry("1", 10, func(r *Rule) { r.Pattern, r.Fingerprints = "race:cache.Store", []string{"put", "get"} })
	for _, c := range []struct {
		action Action
		to     Rule
		want   string
	}{
		{Renew, Rule{}, "Renewed until 2030-05-30: put get"},
		{Renew, Rule{ExpiresAt: now.Add(200 * day)}, "more than 180 days"},
		{Renew, Rule{ExpiresAt: now.Add(-day)}, "not in the future"},
		{Renew, Rule{ExpiresAt: now.Add(day)}, "is no renewal"},
		{Narrow, Rule{ExpiresAt: now.Add(day)}, "Narrowed to end on 2030-03-02: put get"},
		{Narrow, Rule{ExpiresAt: now.Add(170 * day)}, "before its expiry"},
		{Move, Rule{Job: "linux"}, "Moved from every job to the job linux"},
		{Move, Rule{}, "is for every job already"},
		{Reassign, Rule{Owner: "@acme/pump"}, "Reassigned from @acme/cache to @acme/pump"},
		{Reassign, Rule{}, "does not name the new owner"},
		{Narrow, Rule{Pattern: "race:cache.StoreGet"}, "to race:cache.StoreGet: get"},
		{Narrow, Rule{Fingerprints: []string{"put"}}, "to 1 cluster: put"},
		{Narrow, Rule{Job: "linux"}, "(job linux): put get"},
		{Narrow, Rule{Pattern: "race:cache.Z"}, "not narrower"},
		{Narrow, Rule{Fingerprints: []string{"len"}}, "not narrower"},
		{Narrow, Rule{Pattern: "race:cache.StoreLen"}, "matches none"},
		{Narrow, Rule{Pattern: "race:*"}, "too broad"},
		{Narrow, Rule{}, "changes nothing"},
		{Widen, Rule{Fingerprints: []string{"len"}}, "Widened to len: put get len"},
		{Widen, Rule{Fingerprints: []string{"other"}}, "does not match"},
		{Complete, Rule{}, "not a draft"},
		{Approve, Rule{}, "is none of"},
	} {
		after, err := before.Apply(Change{Event: Event{Action: c.action, Why: "agreed"}, Revision: 1, To: c.to}, Terms{Now: now}, matched)
		got := after.History[len(after.History)-1].Summary() + ": " + strings.Join(after.Fingerprints, " ")
		if refused := refusal.From(err); refused != nil {
			got = refused.Message
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%s to %+v: got %q (%v), want %q", c.action, c.to, got, err, c.want)
		}
	}
}
