package githubsync_test

import (
	"testing"
	"time"

	"github.com/racedesk/racedesk/internal/api"
	"github.com/racedesk/racedesk/internal/github/githubtest"
	"github.com/racedesk/racedesk/suppressions"
)

func TestAClosedIssueMeetsItsRulesConditionUntilItIsReopened(t *testing.T) {
	d, now := newDesk(t), time.Date(2030, 3, 1, 12, 0, 0, 0, time.UTC)
	rules := d.sync.Rules
	rules.Now = func() time.Time { return now }
	_, err := rules.Add(t.Context(), d.project, api.AddRequest{Cluster: "1", By: "admin", Parts: api.Parts{
		Owner: "@acme/queue", Reason: "Only a statistic.", Removal: suppressions.ParseCondition("Acme/shop#12 is closed"), ExpiresAt: "2030-04-01",
	}})
	must(t, err)
	d.SetIssue(githubtest.Issue{Number: 11, Closed: true})
	for _, step := range []struct {
		closed bool
		days   int
		state  suppressions.State
		agenda string
	}{
		{false, 0, suppressions.Active, ""},
		{true, 1, suppressions.Active, "condition-met "},
		{true, 30, suppressions.Expired, "condition-met expired "},
		{false, 1, suppressions.Expired, "expired "},
	} {
		now = now.AddDate(0, 0, step.days)
		d.SetIssue(githubtest.Issue{Number: 12, Closed: step.closed})
		d.poll()
		agenda, err := rules.Agenda(d.project)
		must(t, err)
		sections := ""
		for _, section := range agenda.Open() {
			sections += string(section.Kind) + " "
		}
		if state := agenda.Items[0].State; sections != step.agenda || state != step.state {
			t.Errorf("%+v: the rule is %s, and the agenda has %q", step, state, sections)
		}
	}
}
