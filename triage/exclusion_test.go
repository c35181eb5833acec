package triage

import (
	"testing"
	"time"

	"github.com/racedesk/racedesk/suppressions"
)

func TestOnlyARuleInForceExplainsWhatTheDetectorHides(t *testing.T) {
	terms := suppressions.Terms{Now: time.Date(2030, 3, 1, 0, 0, 0, 0, time.UTC), Roots: []string{"example.com/shop"}}
	until := func(days int) string {
		return NativeReason(suppressions.Rule{
			Owner: "@acme/pump", Reason: "Old (very).\nHarmless.", Removal: suppressions.ParseCondition("fix verified"), ExpiresAt: terms.Now.AddDate(0, 0, days),
		})
	}
	for _, c := range []struct {
		kind                ExclusionKind
		name, reason        string
		unexplained, blocks bool
	}{
		{ExcludedBySuppression, "race:drain_pump", until(30), false, false},
		{ExcludedBySuppression, "race:drain_pump", until(0), false, true},
		{ExcludedBySuppression, "race:drain_pump", until(300), false, true},
		{ExcludedBySuppression, "race:example.com/shop", until(30), false, true},
		{ExcludedBySuppression, "race:drain_pump", "legacy", true, true},
		{ExcludedBySuppression, "race:*", until(30), true, true},
		{ExcludedBySuppression, "unreadable.supp", until(30), true, true},
		{ExcludedByOption, "suppressions=$FILE", "legacy", true, true},
		{ExcludedByOption, "report_bugs=0", "legacy", true, true},
		{ExcludedByOption, "report_thread_leaks=0", "the pool is never joined", false, false},
	} {
		e := Exclusion{Kind: c.kind, Name: c.name, Concern: "it hides reports", Reason: c.reason}
		if reason, blocks := e.Blocks(terms); blocks != c.blocks || e.Unexplained() != c.unexplained {
			t.Errorf("%s, %q: unexplained is %t, and blocks %t: %s", c.name, c.reason, e.Unexplained(), blocks, reason.Message)
		}
	}
}
