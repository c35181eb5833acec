package registry_test

import (
	"strings"
	"testing"
	"time"

	"github.com/racedesk/racedesk/ingest"
	"github.com/racedesk/racedesk/internal/api"
	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/internal/test/servicetest"
	"github.com/racedesk/racedesk/internal/text/refusal"
	"github.com/racedesk/racedesk/suppressions"
	"github.com/racedesk/racedesk/triage"
)

func completeParts() api.Parts {
	return api.Parts{
		Owner: "@acme/queue", Reason: "Only a statistic.", Removal: suppressions.ParseCondition("fix verified"),
		ExpiresAt: time.Now().AddDate(0, 0, 7).Format(time.DateOnly),
	}
}

func ruleCount(d *servicetest.Desk) int {
	return len(servicetest.Read(d, func(tx *store.Tx) ([]suppressions.Entry, error) { return tx.AllRules(d.Project, false) }))
}

func TestRefusedRulesAreNotSaved(t *testing.T) {
	d := servicetest.New(t, ingest.New)
	d.Run(servicetest.At([]int{1}, "Push", "Pop"))
	_, err := d.Rules.Add(t.Context(), d.Project, api.AddRequest{Cluster: "2", Parts: completeParts(), By: "ann"})
	d.Must(err)
	unowned := completeParts()
	unowned.Owner = ""
	for says, request := range map[string]api.AddRequest{
		"needs a pattern or a cluster": {Parts: completeParts()},
		"owner":                        {Cluster: "1", Parts: unowned},
		"has no cluster":               {Cluster: "9", Parts: completeParts()},
		"The narrowest that would do":  {Cluster: "1", Aim: api.Aim{Pattern: "race:*"}, Parts: completeParts()},
		"does not match cluster 1":     {Cluster: "1", Aim: api.Aim{Pattern: "race:example.com/shop/queue.Peek"}, Parts: completeParts()},
		"has the same aim":             {Cluster: "2", Parts: completeParts()},
	} {
		request.By = "ann"
		if _, err := d.Rules.Add(t.Context(), d.Project, request); !refusal.Is(err, refusal.Invalid) || !strings.Contains(err.Error(), says) {
			t.Errorf("error %v, want %q", err, says)
		}
	}
	if count := ruleCount(d); count != 1 {
		t.Errorf("%d rules are saved, want 1", count)
	}
}

func TestStoredVerdictsFollowARuleBeforeItsChangeReturns(t *testing.T) {
	d := servicetest.New(t, ingest.New)
	excused, other := d.Run(servicetest.At([]int{1}, "Push")), d.Run(servicetest.At([]int{2}, "Pop"))
	item, err := d.Rules.Add(t.Context(), d.Project, api.AddRequest{Cluster: "1", Parts: completeParts(), By: "ann"})
	d.Must(err)
	d.WantResult(excused.ID, triage.Passed, "under the rule")
	d.WantResult(other.ID, triage.Failed, "with another race")

	removal := api.ChangeRequest{Action: suppressions.Remove, Revision: item.Revision + 1, Why: "A mistake.", By: "bob"}
	if _, err := d.Rules.Change(t.Context(), d.Project, 1, removal); !refusal.Is(err, refusal.Conflict) {
		t.Errorf("a change to another revision gave %v", err)
	}
	removal.Revision = item.Revision
	_, err = d.Rules.Change(t.Context(), d.Project, 1, removal)
	d.Must(err)
	d.WantResult(excused.ID, triage.Failed, "without the rule")
}

func TestImportPreviewSavesNothingAndARepeatAddsNothing(t *testing.T) {
	d := servicetest.New(t, ingest.New)
	items := []suppressions.Rule{{Target: suppressions.ByPattern, Pattern: "race:example.com/shop/queue.Push"}}
	for _, step := range []struct {
		preview bool
		outcome api.Outcome
		saved   int
	}{{true, api.Added, 0}, {false, api.Added, 1}, {false, api.Unchanged, 1}} {
		results, err := d.Rules.Import(t.Context(), d.Project, api.ImportRequest{Items: items, Preview: step.preview, By: "ann"})
		if err != nil || len(results) != 1 || results[0].Outcome != step.outcome || ruleCount(d) != step.saved {
			t.Fatalf("%+v gave %+v and %d rules, error %v", step, results, ruleCount(d), err)
		}
	}
}

func TestAMeetingClosesOnce(t *testing.T) {
	d := servicetest.New(t, ingest.New)
	_, err := d.Rules.CloseMeeting(t.Context(), d.Project, 1, "ann", "")
	d.Must(err)
	if _, err := d.Rules.CloseMeeting(t.Context(), d.Project, 1, "bob", ""); !refusal.Is(err, refusal.Conflict) {
		t.Errorf("closing it again gave %v", err)
	}
}
