package ingest

import (
	"fmt"
	"strings"
	"testing"

	"github.com/racedesk/racedesk/internal/evidence/policy"
	"github.com/racedesk/racedesk/internal/store"
)

func TestTheKeptPolicyIsRedactedAndStillWorks(t *testing.T) {
	d := newDesk(t)
	d.run(job{Origin: onMain("aaaaaaa", 1), policy: `# Ask payments@example.com.
required_jobs:
  go: # order-17
exclusions:
  - name: TestAllocations
    reason: payments@example.com knows why.
redact: ['order-\d+', 'tenant-blue']
`})
	kept := read(d, func(tx *store.Tx) (store.Policy, error) { return tx.Policy(d.project) }).Text
	for text, want := range map[string]bool{"example.com": false, "order-17": false, "tenant-blue": true, "TestAllocations": true, "go:": true} {
		if strings.Contains(kept, text) != want {
			t.Errorf("%q should be there: %t, in\n%s", text, want, kept)
		}
	}
}

func TestKeptPolicyPastTheLimitsStillRequiresItsJobs(t *testing.T) {
	d := newDesk(t)
	text := twoJobs + "workloads:\n w: &a {operations: [" + strings.Repeat("a,", 3000) + "]}\n"
	for i := range 3000 {
		text += fmt.Sprintf(" w%d: *a\n", i)
	}
	first := d.run(job{Origin: onMain("aaaaaaa", 1), policy: text})
	if kept := read(d, func(tx *store.Tx) (store.Policy, error) { return tx.Policy(d.project) }); kept.Text != "" {
		t.Fatal("the policy was kept")
	}
	if err := d.store.Update(func(tx *store.Tx) error {
		return tx.SavePolicy(d.project, store.Policy{Text: text, Run: first.ID, Commit: first.Commit})
	}); err != nil {
		t.Fatal(err)
	}
	d.run(job{Origin: inPR("bbbbbbb", "race")})
	if kept := read(d, func(tx *store.Tx) (*policy.File, error) { return keptPolicy(tx, d.project) }); len(kept.RequiredJobs) != 2 {
		t.Errorf("got %+v", kept)
	}
}
