package githubsync_test

import (
	"strings"
	"testing"
	"time"

	"github.com/racedesk/racedesk/internal/evidence/bundle"
	"github.com/racedesk/racedesk/internal/github"
	"github.com/racedesk/racedesk/internal/github/githubtest"
	"github.com/racedesk/racedesk/triage"
)

// rerunAll drops the artifacts, as "Re-run all jobs" does, and ends a clean attempt.
func (d *desk) rerunAll(workflow githubtest.Workflow, earlier ...string) {
	d.DeleteWorkflow(workflow.ID)
	workflow.Running, workflow.Earlier = false, earlier
	d.SetWorkflow(workflow, d.passing("go", len(earlier)+1))
}

func (d *desk) wantLost(part string) {
	d.t.Helper()
	d.wantCheck(sha("a"), blocks)
	reasons := d.verdict(sha("a")).Reasons
	if len(reasons) != 1 || !strings.Contains(reasons[0].Message, part) || reasons[0].Remedy != triage.NewCommitRemedy {
		d.t.Errorf("want one reason with %q, got %+v", part, reasons)
	}
}

func TestARerunDoesNotMakeUpForAnArtifactThatCannotBeRead(t *testing.T) {
	for name, artifact := range map[string]githubtest.Artifact{
		"racedesk-go-1-aB3dE6gH": {Zip: "PK\x03\x04"}, "racedesk-go-1-zB3dE6gH": {Expired: true}, "racedesk-own-name": {Expired: true},
	} {
		t.Run(name, func(t *testing.T) {
			d := newDesk(t)
			workflow := d.openPull()
			artifact.Name = name
			d.SetWorkflow(workflow, artifact)
			d.wantLost(name)
			d.rerunAll(workflow, "failure")
			d.wantLost(name)
		})
	}
}

func TestARerunThatDropsAnArtifactThatWasSeenDoesNotPass(t *testing.T) {
	d := newDesk(t)
	workflow := d.openPull()
	workflow.Running = true
	d.SetWorkflow(workflow, d.passing("go", 1))
	d.wantCheck(sha("a"), waits)
	d.rerunAll(workflow, "failure")
	d.wantLost("deleted before it was fetched")
}

func TestAnAttemptThatWasNeverListedBlocksIfItMayHaveRaced(t *testing.T) {
	t.Run("it failed", func(t *testing.T) {
		d := newDesk(t)
		d.rerunAll(d.openPull(), "failure")
		d.wantLost("attempt 1 of workflow run 1")
	})
	t.Run("it passed", func(t *testing.T) {
		d := newDesk(t)
		d.rerunAll(d.openPull(), "success")
		d.wantCheck(sha("a"), passes)
	})
	t.Run("its artifacts were kept", func(t *testing.T) {
		d := newDesk(t)
		workflow := d.openPull()
		workflow.Earlier = []string{"failure", "failure"}
		d.SetWorkflow(workflow, d.passing("go", 1))
		d.wantCheck(sha("a"), passes)
	})
	t.Run("it was seen to have none", func(t *testing.T) {
		d := newDesk(t)
		workflow := d.openPull()
		d.SetWorkflow(workflow)
		event := github.Event{Name: "workflow_run", Action: "completed"}
		event.Repository.FullName, event.Workflow.ID, event.Workflow.Commit = githubtest.Repository, 1, sha("a")
		_, err := d.sync.Receive(event)
		must(t, err)
		if d.poll(); len(d.Checks(sha("a"))) > 0 {
			t.Error("a workflow with no evidence made a check")
		}
		d.rerunAll(workflow, "failure")
		d.wantCheck(sha("a"), passes)
	})
}

func TestAWorkflowDeletedInMidFetchDoesNotPassOnAnother(t *testing.T) {
	for _, broken := range []string{"list-workflow-run-artifacts", "get-workflow-run", "download-artifact"} {
		t.Run(broken, func(t *testing.T) {
			d := newDesk(t)
			workflow := d.openPull()
			d.SetWorkflow(workflow, d.passing("go", 1))
			d.wantCheck(sha("a"), passes)
			d.Fail(githubtest.Fault{Operation: "actions/" + broken, Times: -1, Status: 500})
			workflow.ID++
			d.SetWorkflow(workflow, d.passing("tsan", 1))
			d.wantCheck(sha("a"), waits)
			d.DeleteWorkflow(workflow.ID)
			d.ClearFaults()
			workflow.ID++
			d.SetWorkflow(workflow, d.passing("tsan", 1))
			d.wantLost("racedesk-tsan-1")
		})
	}
}

func TestAFetchThatIsGivenUpStillBlocks(t *testing.T) {
	d := newDesk(t)
	d.Fail(githubtest.Fault{Operation: "actions/download-artifact", Skip: 1, Times: -1, Status: 500})
	d.SetWorkflow(d.openPull(), d.passing("go", 1), d.passing("tsan", 1))
	d.wantCheck(sha("a"), waits)
	d.sync.Now = func() time.Time { return time.Now().Add(7*24*time.Hour + time.Minute) }
	d.wantLost("for a week")
}

func TestAWorkflowThatUploadsIsNotWaitedForAndLosesNothing(t *testing.T) {
	d := newDesk(t)
	workflow, artifact := d.openPull(), d.passing("go", 1)
	workflow.Running = true
	_, _, err := d.sync.Ingest(t.Context(), bundle.Upload{
		Project: githubtest.Repository, Origin: triage.Origin{PR: 1, RunID: "1"}, Body: strings.NewReader(artifact.Zip),
	})
	must(t, err)
	d.SetWorkflow(workflow, artifact)
	d.wantCheck(sha("a"), passes)
	d.rerunAll(workflow, "failure")
	d.wantCheck(sha("a"), passes)
}
