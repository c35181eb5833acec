package registry_test

import (
	"strings"
	"testing"
	"time"

	"github.com/racedesk/racedesk/ingest"
	"github.com/racedesk/racedesk/internal/api"
	"github.com/racedesk/racedesk/internal/service"
	"github.com/racedesk/racedesk/internal/test/servicetest"
	"github.com/racedesk/racedesk/suppressions"
	"github.com/racedesk/racedesk/triage"
)

const day = 24 * time.Hour

// stoppedDesk has a clock that stands at now, until the test moves that.
type stoppedDesk struct {
	*servicetest.Desk
	now time.Time
}

func newStoppedDesk(t *testing.T) *stoppedDesk {
	d := &stoppedDesk{servicetest.New(t, ingest.New), time.Date(2030, 3, 1, 12, 0, 0, 0, time.UTC)}
	d.Services = service.New(d.Store, func() time.Time { return d.now }, nil)
	d.Pipeline = ingest.New(d.Services)
	return d
}

func (d *stoppedDesk) add(aim api.Aim, cluster api.ClusterID, expires string) {
	d.T.Helper()
	parts := completeParts()
	parts.ExpiresAt = expires
	_, err := d.Rules.Add(d.T.Context(), d.Project, api.AddRequest{Aim: aim, Cluster: cluster, Parts: parts, By: "admin"})
	d.Must(err)
}

func (d *stoppedDesk) rule(id triage.ID) suppressions.Item {
	d.T.Helper()
	item, err := d.Rules.Item(d.Project, id)
	d.Must(err)
	return item
}

func (d *stoppedDesk) change(id triage.ID, request api.ChangeRequest) error {
	request.Revision, request.Why, request.By = d.rule(id).Revision, "Agreed.", "admin"
	_, err := d.Rules.Change(d.T.Context(), d.Project, id, request)
	return err
}

func TestARuleExpiresAtMidnightUTCInEveryZone(t *testing.T) {
	midnight := time.Date(2030, 3, 10, 0, 0, 0, 0, time.UTC)
	for _, zone := range []*time.Location{time.FixedZone("east", 13*60*60), time.FixedZone("west", -8*60*60)} {
		d := newStoppedDesk(t)
		stored := d.Run(servicetest.At([]int{1}, "Push"))
		d.add(api.Aim{}, "1", "2030-03-10")
		for i, step := range []struct {
			now    time.Time
			state  suppressions.State
			result triage.Result
		}{{midnight.Add(-time.Millisecond), suppressions.Active, triage.Passed}, {midnight, suppressions.Expired, triage.Failed}} {
			d.now = step.now.In(zone)
			d.CatchUp(t.Context())
			when := "at " + d.now.String()
			d.WantResult(stored.ID, step.result, when)
			d.WantResult(d.Run(servicetest.At([]int{2 + i}, "Push")).ID, step.result, when)
			if rule := d.rule(1); rule.State != step.state || rule.Has(suppressions.NeedExpired) != (step.state == suppressions.Expired) {
				t.Errorf("%s the rule is %s, with the needs %v", when, rule.State, rule.Needs)
			}
		}
	}
}

func TestARuleIsStaleThirtyDaysAfterItsLastHit(t *testing.T) {
	d := newStoppedDesk(t)
	wantStale := func(want bool, when string) {
		t.Helper()
		if rule := d.rule(1); rule.Has(suppressions.NeedStale) != want {
			t.Errorf("%s the rule has the needs %v", when, rule.Needs)
		}
	}
	d.Run(servicetest.At([]int{1}, "Push"))
	d.add(api.Aim{}, "1", "2030-08-01")
	d.now = d.now.Add(40 * day)
	wantStale(false, "with no run that could have hit it,")
	d.Run(servicetest.At([]int{2}))
	wantStale(true, "after such a run")
	d.Run(servicetest.At([]int{3}, "Push"))
	d.Run(servicetest.At([]int{4}))
	d.now = d.now.Add(30*day - time.Millisecond)
	wantStale(false, "just short of 30 days after a hit")
	d.now = d.now.Add(time.Millisecond)
	wantStale(true, "30 days after a hit")
}

func TestRenewingARuleThatWasReplacedIsRefusedAndAnOverlapIsNamed(t *testing.T) {
	d := newStoppedDesk(t)
	d.Run(servicetest.At([]int{1}, "Push", "PushAll"))
	d.add(api.Aim{}, "1", "2030-03-02")
	d.add(api.Aim{Pattern: "race:queue.Push"}, "", "2030-03-02")
	d.now = d.now.Add(2 * day)
	d.add(api.Aim{Pattern: "race:queue.Push$"}, "", "2030-04-01")
	renew := api.ChangeRequest{Action: suppressions.Renew}
	if err := d.change(1, renew); err == nil || !strings.Contains(err.Error(), "rule 3, owned by @acme/queue, has taken this one's place") {
		t.Errorf("renewing the replaced rule gave %v", err)
	}
	d.Must(d.change(2, renew))
	if overlaps := d.rule(2).Overlaps; len(overlaps) != 1 || overlaps[0].ID != "3" {
		t.Errorf("the wider rule overlaps %+v", overlaps)
	}
}

func TestAMistypedJobIsNamedAndCanBeCorrected(t *testing.T) {
	d := newStoppedDesk(t)
	job := servicetest.At([]int{1}, "Push")
	job.Job = "linux"
	run := d.Run(job)
	d.add(api.Aim{Job: "linx"}, "1", "2030-04-01")
	if rule := d.rule(1); !strings.Contains(rule.Problem, "job linx") || rule.HidesLabel() != "Would hide" {
		t.Errorf("the rule says %q, and has the problem %q", rule.HidesLabel(), rule.Problem)
	}
	for _, step := range []struct {
		job  string
		want triage.Result
	}{{"linux", triage.Passed}, {"mac", triage.Failed}, {"", triage.Passed}} {
		d.Must(d.change(1, api.ChangeRequest{Action: suppressions.Move, Aim: api.Aim{Job: step.job}}))
		d.WantResult(run.ID, step.want, "with the rule for the job "+step.job)
		if problem := d.rule(1).Problem; (problem == "") != (step.want == triage.Passed) {
			t.Errorf("for the job %q its problem is %q", step.job, problem)
		}
	}
}

func TestADecisionAnswersOnlyWhatTheMeetingHasSeen(t *testing.T) {
	d := newStoppedDesk(t)
	decide := func(action suppressions.Action) { d.Must(d.change(1, api.ChangeRequest{Action: action, Meeting: 1})) }
	waits := func(want bool, when string) {
		t.Helper()
		agenda, err := d.Rules.Agenda(d.Project)
		if d.Must(err); (len(agenda.Waiting()) == 1) != want || (len(agenda.Decided()) == 1) == want {
			t.Errorf("%s: %d wait, and %d are decided", when, len(agenda.Waiting()), len(agenda.Decided()))
		}
	}
	d.Run(servicetest.At([]int{1}, "Push"))
	d.add(api.Aim{Pattern: "race:queue.Push"}, "", "2030-04-01")
	decide(suppressions.Keep)
	d.Run(servicetest.At([]int{2}, "Push", "PushAll"))
	waits(true, "drift after Keep")
	decide(suppressions.Keep)
	waits(false, "kept with that drift")
	d.now = d.now.Add(20 * day)
	waits(true, "expiring after Keep")
	decide(suppressions.Renew)
	waits(false, "renewed, with the drift that was kept")
	d.Run(servicetest.At([]int{3}, "Push", "PushFront"))
	waits(true, "more drift")
	decide(suppressions.Renew)
	waits(true, "renewed, with drift that was not kept")
}
