package triage

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/racedesk/racedesk/internal/text/refusal"
)

func TestClusterDecisions(t *testing.T) {
	const link = "https://code.example.com/acme/shop/pull/7"
	fixed, proposed := Cluster{Fix: &Fix{Commit: "aaaaaaa"}}, Cluster{Proposal: &Fix{Commit: "aaaaaaa"}}
	var regressed, excused Cluster
	regressed.Workings.Confirmed, regressed.Workings.Regressed, excused.Workings.Excused = true, true, true
	for name, test := range map[string]struct {
		cluster  Cluster
		decision Decision
		state    ClusterState
		// event is empty where the history gains nothing.
		event   Action
		refused string
	}{
		"confirm":                    {decision: Decision{Action: Confirm}, state: ClusterConfirmed, event: Confirm},
		"confirm a regression":       {cluster: regressed, decision: Decision{Action: Confirm}, state: ClusterConfirmed, event: Confirm},
		"confirm what is suppressed": {cluster: excused, decision: Decision{Action: Confirm}, state: ClusterSuppressed, event: Confirm},
		"confirm what is fixed":      {cluster: fixed, decision: Decision{Action: Confirm}, state: ClusterFixed, refused: "reopen it first"},
		"propose a link":             {decision: Decision{Action: ProposeFix, URL: link}, state: ClusterFixProposed, event: ProposeFix},
		"propose again":              {cluster: proposed, decision: Decision{Action: ProposeFix, Commit: " AAAAAAA "}, state: ClusterFixProposed},
		"propose nothing":            {decision: Decision{Action: ProposeFix}, state: ClusterNew, refused: "name the commit or"},
		"fix":                        {cluster: regressed, decision: Decision{Action: MarkFixed, Commit: "bbbbbbb"}, state: ClusterFixed, event: MarkFixed},
		"fix again":                  {cluster: fixed, decision: Decision{Action: MarkFixed, Commit: "aaaaaaa"}, state: ClusterFixed},
		"fix with no commit":         {decision: Decision{Action: MarkFixed}, state: ClusterNew, refused: "clean runs alone never do"},
		"fix with a branch":          {decision: Decision{Action: MarkFixed, Commit: "main"}, state: ClusterNew, refused: "not a commit's hash"},
		"reopen a fix":               {cluster: fixed, decision: Decision{Action: Reopen}, state: ClusterConfirmed, event: Reopen},
		"reopen a proposal":          {cluster: proposed, decision: Decision{Action: Reopen}, state: ClusterConfirmed, event: Reopen},
		"reopen what is open":        {decision: Decision{Action: Reopen}, state: ClusterNew},
		"no change keeps its note":   {decision: Decision{Action: Reopen, Note: "Still there."}, state: ClusterNew, event: Note},
		"blank note":                 {decision: Decision{Action: Note, Note: " \r\n"}, state: ClusterNew, refused: "the note is empty"},
		"assign":                     {decision: Decision{Action: Assign, Owners: []string{"@a, @b"}}, state: ClusterNew, event: Assign},
		"assign the same owners":     {cluster: Cluster{Assigned: true, Owners: []string{"@a", "@b"}}, decision: Decision{Action: Assign, Owners: []string{"@a, @b"}}, state: ClusterNew},
		"severity":                   {decision: Decision{Action: SetSeverity, Severity: "High"}, state: ClusterNew, event: SetSeverity},
		"unknown severity":           {decision: Decision{Action: SetSeverity, Severity: "dire"}, state: ClusterNew, refused: "must be one of"},
		"unlink":                     {cluster: Cluster{Links: []string{link}}, decision: Decision{Action: Unlink, URL: link}, state: ClusterNew, event: Unlink},
		"link that is no URL":        {decision: Decision{Action: Link, URL: "pull/7"}, state: ClusterNew, refused: "is not a link"},
		"unknown action":             {decision: Decision{Action: "close"}, state: ClusterNew, refused: "the action must be"},
	} {
		t.Run(name, func(t *testing.T) {
			var action Action
			err := test.decision.Normalize()
			if err == nil {
				var event *Event
				if event, err = test.cluster.Decide(test.decision, "ann", time.Time{}); event != nil {
					action = event.Action
				}
			}
			if refusal.Is(err, refusal.Invalid) != (test.refused != "") || !strings.Contains(fmt.Sprint(err), test.refused) {
				t.Errorf("error %v, want %q", err, test.refused)
			}
			if test.cluster.Conclude(); test.cluster.State != test.state || action != test.event {
				t.Errorf("state %s and event %q, want %s and %q", test.cluster.State, action, test.state, test.event)
			}
		})
	}
}

func TestMergeClosesNoOpenCluster(t *testing.T) {
	open, fixed := Cluster{ID: 1}, Cluster{ID: 2, Fix: &Fix{Commit: "aaaaaaa"}}
	if open.CanJoin(fixed) == nil || open.CanJoin(open) == nil || fixed.CanJoin(open) != nil {
		t.Error("only a fixed cluster may join the other")
	}
}
