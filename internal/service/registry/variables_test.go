package registry_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/racedesk/racedesk/ingest"
	"github.com/racedesk/racedesk/internal/api"
	"github.com/racedesk/racedesk/internal/service/registry"
	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/internal/test/servicetest"
	"github.com/racedesk/racedesk/internal/test/testenv"
	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/suppressions"
	"github.com/racedesk/racedesk/triage"
)

// variableDesk has one rule, for what races with Len. It was approved when Push did, on hits.
type variableDesk struct{ *servicetest.Desk }

func newVariableDesk(t *testing.T) variableDesk {
	t.Helper()
	d := variableDesk{servicetest.New(t, ingest.New)}
	d.excuses(0, "Push", "hits")
	_, err := d.Rules.Add(t.Context(), d.Project, api.AddRequest{Aim: api.Aim{Pattern: "race:example.com/shop/queue.Len"}, Parts: completeParts(), By: "ann"})
	d.Must(err)
	return d
}

// excuses uploads a race on a variable, from a pull request or from the default branch.
func (d variableDesk) excuses(pr int, function, variable string) bool {
	conflicts, _, err := parsers.Parse(strings.NewReader(testenv.RaceLog(function)))
	d.Must(err)
	conflicts[0].Variable = variable
	job := servicetest.At([]int{d.RunCount() + 1}, function)
	if job.Record["explained"] = triage.ExplainedOf(conflicts); pr != 0 {
		job.PR, job.Branch = pr, fmt.Sprint("topic", pr)
	}
	return !strings.Contains(servicetest.Codes(d.Run(job).Reasons), string(triage.CodeFinding))
}

func (d variableDesk) item() (item suppressions.Item) {
	d.WithRegistry(func(rules *registry.Registry) error {
		agenda, err := rules.Agenda()
		item = agenda.Items[0]
		return err
	})
	return item
}

func (d variableDesk) decide(request api.ChangeRequest) (refused error) {
	known, err := registry.LoadClusters(d.Store, d.Project)
	d.Must(err)
	entry := servicetest.Read(d.Desk, func(tx *store.Tx) ([]suppressions.Entry, error) { return tx.AllRules(d.Project, false) })[0]
	request.Revision, request.Meeting, request.By, request.Why = entry.Revision, 1, "ann", "Agreed."
	d.WithRegistry(func(rules *registry.Registry) error {
		_, refused = rules.Change(entry, request, known)
		return nil
	})
	return refused
}

func TestWideningToAClusterApprovesItsVariableThereAlone(t *testing.T) {
	d := newVariableDesk(t)
	d.excuses(0, "Pop", "items")
	d.Must(d.decide(api.ChangeRequest{Action: suppressions.Widen, Clusters: []api.ClusterID{"2"}}))
	got := []bool{d.excuses(0, "Push", "hits"), d.excuses(0, "Pop", "items"), d.excuses(7, "Push", "items"), d.excuses(8, "Pop", "hits")}
	if !slices.Equal(got, []bool{true, true, false, false}) {
		t.Errorf("excused: %v, by %v", got, d.item().Variables)
	}
	d.Must(d.decide(api.ChangeRequest{Action: suppressions.Narrow, Clusters: []api.ClusterID{"2"}}))
	if item := d.item(); item.State != suppressions.Active || !slices.Equal(item.Variables, []string{"items"}) {
		t.Errorf("once narrowed, it is %s for %v", item.State, item.Variables)
	}
}

func TestWideningTakesInNoOtherPullRequestsVariable(t *testing.T) {
	d := newVariableDesk(t)
	d.excuses(7, "Push", "items")
	d.excuses(8, "Push", "balance")
	widen := api.ChangeRequest{Action: suppressions.Widen, Clusters: []api.ClusterID{"1"}}
	if err := d.decide(widen); err == nil || !strings.Contains(err.Error(), "on balance and on items") {
		t.Fatalf("with no variable named: %v", err)
	}
	widen.Variables = []string{"items"}
	d.Must(d.decide(widen))
	if item := d.item(); !item.Has(suppressions.NeedDrifting) || !d.excuses(7, "Push", "items") || d.excuses(8, "Push", "balance") {
		t.Errorf("it is for %v, and needs %v", item.Variables, item.Needs)
	}
}

func TestANewRuleTakesInNoPullRequestsVariable(t *testing.T) {
	d := newVariableDesk(t)
	d.excuses(0, "Pop", "size")
	d.excuses(7, "Pop", "balance")
	added, err := d.Rules.Add(t.Context(), d.Project, api.AddRequest{Cluster: "2", Parts: completeParts(), By: "ann"})
	if err != nil || !slices.Equal(added.Variables, []string{"size"}) {
		t.Fatalf("got %v, %v", added.Variables, err)
	}
	if drift := d.item().Usage.DriftVariables; len(drift) != 1 || !strings.HasPrefix(drift[0], "balance@") {
		t.Errorf("the first rule drifts to %v", drift)
	}
}

func TestAFurtherVariableAsksTheReviewAgain(t *testing.T) {
	d := newVariableDesk(t)
	d.excuses(7, "Push", "items")
	d.Must(d.decide(api.ChangeRequest{Action: suppressions.Keep}))
	if d.excuses(7, "Push", "items") || d.item().Decision == nil {
		t.Error("keeping the rule excused the race, or did not answer the drift")
	}
	if d.excuses(8, "Push", "balance") || d.item().Decision != nil {
		t.Error("a third variable was excused, or the rule does not wait")
	}
}
