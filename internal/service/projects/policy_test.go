package projects_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/racedesk/racedesk/ingest"
	"github.com/racedesk/racedesk/internal/evidence/policy"
	"github.com/racedesk/racedesk/internal/service/projects"
	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/internal/test/servicetest"
)

func TestTheKeptPolicyIsRedactedAndStillWorks(t *testing.T) {
	d := servicetest.New(t, ingest.New)
	d.Run(servicetest.Job{Origin: servicetest.OnMain("aaaaaaa", 1), Policy: `# Ask payments@example.com.
required_jobs:
  go: # order-17
exclusions:
  - name: TestAllocations
    reason: payments@example.com knows why.
redact: ['order-\d+', 'tenant-blue']
`})
	kept := servicetest.Read(d, func(tx *store.Tx) (store.BranchFile, error) { return tx.Policy(d.Project) }).Text
	for text, want := range map[string]bool{"example.com": false, "order-17": false, "tenant-blue": true, "TestAllocations": true, "go:": true} {
		if strings.Contains(kept, text) != want {
			t.Errorf("%q should be there: %t, in\n%s", text, want, kept)
		}
	}
}

func TestKeptPolicyPastTheLimitsStillRequiresItsJobs(t *testing.T) {
	d := servicetest.New(t, ingest.New)
	text := servicetest.TwoJobs + "workloads:\n w: &a {operations: [" + strings.Repeat("a,", 3000) + "]}\n"
	for i := range 3000 {
		text += fmt.Sprintf(" w%d: *a\n", i)
	}
	first := d.Run(servicetest.Job{Origin: servicetest.OnMain("aaaaaaa", 1), Policy: text})
	if kept := servicetest.Read(d, func(tx *store.Tx) (store.BranchFile, error) { return tx.Policy(d.Project) }); kept.Text != "" {
		t.Fatal("the policy was kept")
	}
	if err := d.Store.Update(func(tx *store.Tx) error {
		return tx.SavePolicy(d.Project, store.BranchFile{Text: text, Run: first.ID, Commit: first.Commit})
	}); err != nil {
		t.Fatal(err)
	}
	d.Run(servicetest.Job{Origin: servicetest.InPR("bbbbbbb", "race")})
	if kept := servicetest.Read(d, func(tx *store.Tx) (*policy.File, error) { return projects.Policy(tx, d.Project) }); len(kept.RequiredJobs) != 2 {
		t.Errorf("got %+v", kept)
	}
}
