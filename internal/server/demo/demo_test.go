package demo

import (
	"testing"
	"time"

	"github.com/racedesk/racedesk/internal/service/registry"
	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/internal/store/storetest"
	"github.com/racedesk/racedesk/suppressions"
	"github.com/racedesk/racedesk/triage"
)

func TestDemoHasSomeOfEverything(t *testing.T) {
	st := storetest.Open(t, t.TempDir())
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	check(Load(t.Context(), st))
	check(st.View(func(tx *store.Tx) error {
		project, err := tx.Project(projectName)
		check(err)
		overview := tx.Overview(project, time.Now())
		for _, state := range triage.ClusterStates {
			if overview.States[state] == 0 {
				t.Errorf("no cluster is %s", state)
			}
		}
		inbox, err := tx.Inbox(project, triage.Filter{View: triage.OpenView}, store.Page{})
		check(err)
		if inbox.ViewCounts[triage.PullRequestView] == 0 || len(inbox.Items) == inbox.Total {
			t.Errorf("no cluster is only in a pull request, or none is folded: %v", inbox.ViewCounts)
		}
		runs, err := tx.Runs(project, "", store.Page{Limit: 500})
		check(err)
		results, mapped := map[triage.Result]int{}, false
		for _, run := range runs.Items {
			results[run.Result]++
			record, err := tx.Record(run.ID)
			check(err)
			mapped = mapped || record.Change != nil && len(record.Change.Gaps) > 0 && run.Result == triage.Passed
			for _, reason := range run.Reasons {
				if reason.Code == triage.CodeRecordMismatch || reason.Code == triage.CodeTestFailed {
					t.Errorf("run %s does not agree with its recording: %s", run.ID, reason.Message)
				}
			}
		}
		if len(results) != 3 || len(overview.IncompleteCauses) < 3 {
			t.Errorf("the results are %v, and the causes %v", results, overview.IncompleteCauses)
		}
		if !mapped {
			t.Error("no run has a change map with a waiver")
		}
		rules, err := registry.Open(tx, project, time.Now())
		check(err)
		agenda, err := rules.Agenda()
		if agenda.Meeting < 2 || len(agenda.Open()) != len(suppressions.NeedKinds()) {
			for _, item := range agenda.Items {
				t.Errorf("meeting %d lacks a kind of need, and rule %s has %v", agenda.Meeting, item.ID, item.Needs)
			}
		}
		return err
	}))
}
