package githubsync_test

import (
	"testing"

	"github.com/racedesk/racedesk/internal/github/githubtest"
)

func TestARerunOfALegReplacesItsDamagedArtifact(t *testing.T) {
	d := newDesk(t)
	workflow := d.openPull()
	d.SetWorkflow(workflow, githubtest.Artifact{Name: "racedesk-loom (.%2Fa, 100%25)-1-aB3dE6gH", Zip: "PK\x03\x04"}, d.passing("loom (./b, 100%)", 2))
	d.wantCheck(sha("a"), "completed/failure")
	d.SetWorkflow(workflow, d.passing("loom (./a, 100%)", 3))
	d.wantCheck(sha("a"), "completed/success")

	d.SetWorkflow(workflow, githubtest.Artifact{Name: "racedesk-loom-3.aB3dE6gH", Expired: true}, d.passing("loom", 4))
	d.wantCheck(sha("a"), "completed/failure")
}

func TestAWorkflowDeletedInMidFetchDoesNotPassOnWhatWasFetched(t *testing.T) {
	d := newDesk(t)
	workflow, second := d.openPull(), d.passing("tsan", 1)
	second.Name = "racedesk-tsan-1-aB3dE6gH"
	d.Fail(githubtest.Fault{Operation: "actions/download-artifact", Skip: 1, Times: -1, Status: 500})
	d.SetWorkflow(workflow, d.passing("go", 1), second)
	d.wantCheck(sha("a"), "in_progress/")
	// A further poll must not make it forget what it waits for.
	must(t, d.sync.Poll())
	must(t, d.worker.Drain(t.Context()))
	d.DeleteWorkflow(workflow.ID)
	d.Heal()
	d.wantCheck(sha("a"), "completed/failure")
	workflow.ID++
	d.SetWorkflow(workflow, d.passing("tsan", 1))
	d.wantCheck(sha("a"), "completed/success")
}
