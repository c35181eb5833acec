package store

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/racedesk/racedesk/triage"
)

func TestAHistoryOfFormat2ListsEachEventOnce(t *testing.T) {
	check(t, open(t, t.TempDir()).Update(func(tx *Tx) error {
		project, err := tx.EnsureProject("acme/shop", time.Now())
		check(t, err)
		// 2 was merged into 1 and taken out again, and 3 was split off 1 and put back.
		for _, cluster := range []triage.Cluster{{}, {}, {SplitFrom: 1, MergedInto: 1}} {
			_, err := tx.SaveCluster(project, &cluster)
			check(t, errors.Join(err, tx.SaveSample(cluster.ID, triage.Sample{})))
		}
		add := func(action triage.Action, part triage.ID, under ...triage.ID) {
			for _, cluster := range under {
				check(t, tx.AddEvent(triage.Event{Cluster: cluster, Action: action, Part: part, Whole: 1}))
			}
		}
		add(triage.Merge, 2, 2)
		add(triage.Unmerge, 2, 1, 2)
		add(triage.Split, 3, 1, 3)
		add(triage.Note, 0, 3)
		add(triage.Unsplit, 3, 1, 3)

		check(t, migrateClusters(tx))
		whole, err := tx.Cluster(1)
		history, failure := tx.History(append(whole.Parts(), 1), Page{})
		var actions []triage.Action
		for _, event := range history.Items {
			actions = append(actions, event.Action)
		}
		if got := fmt.Sprint(history.Total, actions); got != "5 [unsplit note split unmerged merge]" {
			t.Errorf("the history is %s", got)
		}
		return errors.Join(err, failure)
	}))
}

func TestAFixOfFormat2WithAnUnplacedReportReturnsToTheInbox(t *testing.T) {
	check(t, open(t, t.TempDir()).Update(func(tx *Tx) error {
		project, err := tx.EnsureProject("acme/shop", time.Now())
		check(t, err)
		for _, unplaced := range [][]triage.Sighting{nil, {{Run: 1}}} {
			cluster := triage.Cluster{State: triage.ClusterFixed, Fix: &triage.Fix{Commit: "abcdef1", Unplaced: unplaced}}
			_, err := tx.SaveCluster(project, &cluster)
			check(t, errors.Join(err, tx.SaveSample(cluster.ID, triage.Sample{})))
		}
		check(t, migrateClusters(tx))
		s := tx.choose(project, triage.Filter{View: triage.OpenView})
		if s.counts[triage.OpenView] != 1 || s.counts[triage.FixedView] != 1 {
			t.Errorf("the views hold %v", s.counts)
		}
		return nil
	}))
}
