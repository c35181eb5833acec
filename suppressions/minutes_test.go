package suppressions

import (
	"strings"
	"testing"
	"time"
)

// decide applies changes to a rule, each an hour before now unless it has a time.
func decide(t *testing.T, rule Entry, changes ...Change) Entry {
	t.Helper()
	for _, change := range changes {
		terms := Terms{Now: change.At}
		if change.At.IsZero() {
			terms.Now = now.Add(-time.Hour)
		}
		if change.Revision = rule.Revision; change.Why == "" {
			change.Why = "Agreed."
		}
		change.By = "admin"
		var err error
		if rule, err = rule.Apply(change, terms, func(Rule) []string { return []string{"v1-x", "v1-y"} }); err != nil {
			t.Fatal(err)
		}
	}
	return rule
}

func inMeeting(number int, action Action, to Rule) Change {
	return Change{Event: Event{Action: action, Meeting: number}, To: to}
}

func TestMinutesTellAllThatHappenedAndHowEachRuleEnds(t *testing.T) {
	same, early := func(*Rule) {}, inMeeting(1, Reassign, Rule{Owner: "@before"})
	early.At = now.Add(-6 * day)
	var items []Item
	for _, rule := range []Entry{
		decide(t, entry("1", 10, same), early, inMeeting(0, Renew, Rule{})),
		decide(t, entry("2", 10, same), inMeeting(2, Keep, Rule{}), inMeeting(0, Remove, Rule{})),
		decide(t, entry("3", 10, same), inMeeting(2, Reassign, Rule{Owner: "@first"}), inMeeting(0, Reassign, Rule{Owner: "@second"})),
		decide(t, entry("4", 10, same), inMeeting(2, Widen, Rule{Fingerprints: []string{"v1-x"}})),
		entry("5", 1, func(r *Rule) { r.Removal, r.ExpiresAt = Condition{}, time.Time{} }),
		entry("6", 10, func(r *Rule) { r.ExpiresAt = now.Add(-day) }),
		entry("7", 10, same),
	} {
		items = append(items, Assess(rule, Usage{}, Facts{}, Terms{Now: now}))
	}
	items[3].Hides = []ClusterRef{{ID: "9", Title: "race in Pump", Fingerprint: "v1-x"}}
	meeting := NewAgenda("acme/shop", items, Meeting{Number: 1, ClosedAt: now.Add(-5 * day)}, now).Close("admin", Notes{Chair: "the host"}, now)
	decisions, rest, _ := strings.Cut(meeting.Minutes, "## Other changes")
	for text, wanted := range map[string][]string{
		decisions: {
			"Chaired by the host. Closed on 2030-03-01 by admin.",
			"- Rule 1 `race:pump_1`: **active** until 2030-05-30, owned by @before.\n  - Renewed until 2030-05-30, by admin on 2030-03-01. Agreed.\n- ",
			"- Rule 2 `race:pump_2`: **removed**.\n  - Kept, by",
			"owned by @second.\n  - Reassigned from @acme/cache to @first, by",
		},
		rest: {"- Rule 5 `race:pump_5`: **a draft**", "- Rule 6 `race:pump_6`: **expired** on 2030-02-28", "it has no removal condition, no expiry"},
		meeting.Linked("https://desk.example"): {
			"- [Rule 4 `race:pump_4`](https://desk.example/suppressions/4): ", "Widened to [cluster 9 `race in Pump`](https://desk.example/clusters/9), by",
		},
	} {
		for _, want := range wanted {
			if !strings.Contains(text, want) {
				t.Errorf("%q is not in\n%s", want, text)
			}
		}
	}
	if strings.Contains(meeting.Minutes, "Rule 7") {
		t.Errorf("a rule to which nothing happened is in\n%s", meeting.Minutes)
	}
}

func TestARuleWaitsUntilEachOfItsNeedsIsAnswered(t *testing.T) {
	expiring, manual := func(r *Rule) { r.ExpiresAt = now.Add(day) }, func(r *Rule) { r.Removal = ParseCondition("the pump is gone") }
	handOver, keep, renew := inMeeting(1, Reassign, Rule{Owner: "@new"}), inMeeting(1, Keep, Rule{}), inMeeting(1, Renew, Rule{})
	for name, c := range map[string]struct {
		rule    func(*Rule)
		drift   []string
		changes []Change
		waits   bool
	}{
		"handed over":                 {expiring, nil, []Change{handOver}, true},
		"handed over and renewed":     {expiring, nil, []Change{handOver, renew}, false},
		"kept and handed over":        {expiring, nil, []Change{keep, handOver}, false},
		"kept, and expired since":     {func(r *Rule) { r.ExpiresAt = now }, nil, []Change{keep}, true},
		"widened to some":             {func(*Rule) {}, []string{"v1-y"}, []Change{inMeeting(1, Widen, Rule{Fingerprints: []string{"v1-x"}})}, true},
		"renewed while it drifts":     {expiring, []string{"v1-y"}, []Change{renew}, true},
		"renewed in the meeting":      {manual, nil, []Change{renew}, false},
		"renewed before the question": {manual, nil, []Change{inMeeting(0, Renew, Rule{})}, true},
	} {
		item := Assess(decide(t, entry("1", 10, c.rule), c.changes...), Usage{Drift: c.drift}, Facts{}, Terms{Now: now})
		agenda := NewAgenda("acme/shop", []Item{item}, Meeting{}, now)
		if waits, decided := len(agenda.Waiting()) == 1, len(agenda.Decided()) == 1; waits != c.waits || decided == c.waits {
			t.Errorf("%s: waits %t, decided %t", name, waits, decided)
		}
	}
}

func TestMinutesKeepTextAsText(t *testing.T) {
	renewal := inMeeting(1, Renew, Rule{})
	renewal.Why = "see [this](x)\n# <img> Rule 2 `x`"
	rule := decide(t, entry("1", 10, func(r *Rule) { r.Pattern = "race:pump`<b>" }), renewal)
	agenda := NewAgenda("acme/shop", []Item{Assess(rule, Usage{}, Facts{}, Terms{Now: now})}, Meeting{}, now)
	minutes := agenda.Close("admin", Notes{Text: "-race is slow\r\n- a bullet\n\n# of rules\n#12 is late\n1. one\n> 5\n---\n*bold*"}, now).Linked("")
	for _, want := range []string{
		"- -race is slow\n- a bullet\n- \\# of rules\n- #12 is late\n- 1\\. one\n- \\> 5\n- \\---\n- \\*bold\\*\n",
		"- [Rule 1 `race:pump'<b>`](/suppressions/1): ", "see \\[this\\](x) # \\<img> Rule 2 \\`x\\`\n\n## Actions by owner\n\n### @acme/cache\n",
	} {
		if !strings.Contains(minutes, want) {
			t.Errorf("%q is not in\n%s", want, minutes)
		}
	}
}

func TestMinutesOfAnEarlierReleaseGetLinksAndWords(t *testing.T) {
	stored := Meeting{Minutes: "- [ ] Rule 7 `race:pump`: not reached, so decide it. Draft or ownerless: it has no removal\\_condition, no expires\\_at.\n"}
	want := "- [ ] [Rule 7 `race:pump`](/suppressions/7): not reached, so decide it. Draft or ownerless: it has no removal condition, no expiry.\n"
	if got := stored.Linked(""); got != want {
		t.Errorf("got %q", got)
	}
}

func TestMinutesHaveOneHeadingForAnOwnerAndNoImage(t *testing.T) {
	renewal := inMeeting(1, Renew, Rule{})
	renewal.Why = "Look!v1-x"
	var items []Item
	for id, owner := range map[string]string{"1": "Team #", "2": "TEAM #"} {
		item := Assess(decide(t, entry(id, 10, func(r *Rule) { r.Owner = owner }), renewal), Usage{}, Facts{}, Terms{Now: now})
		item.Hides = []ClusterRef{{ID: "9", Title: "race in Pump", Fingerprint: "v1-x"}}
		items = append(items, item)
	}
	minutes := NewAgenda("acme/shop", items, Meeting{}, now).Close("admin", Notes{}, now).Linked("")
	if strings.Count(strings.ToLower(minutes), "### team \\#\n") != 1 || strings.Contains(minutes, "![") {
		t.Errorf("the minutes are\n%s", minutes)
	}
}

func TestDriftInARulesOwnClusterIsPutDownToTheVariable(t *testing.T) {
	rule := entry("1", 10, func(r *Rule) { r.Fingerprints = []string{"v1-x"} })
	needs := Assess(rule, Usage{Drift: []string{"v1-x", "v1-y"}}, Facts{}, Terms{Now: now}).Needs
	if want := "it matches 1 cluster that it was not approved for, and a race on another variable in 1 cluster of its own"; needs[0].Detail != want {
		t.Errorf("the needs are %v", needs)
	}
}
