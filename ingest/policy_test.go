package ingest

import (
	"fmt"
	"strings"
	"testing"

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

func TestAPolicyIsParsedOnceAndFewAreHeld(t *testing.T) {
	var cache policyCache
	for days := 1; days <= 10; days++ {
		text := fmt.Sprintf("max_suppression_days: %d\n#%s", days, strings.Repeat("x", policyCacheSize/4))
		first, err := cache.parse(text)
		if again, _ := cache.parse(text); err != nil || again != first || first.MaxSuppressionDays != days || len(cache.byText) > 3 {
			t.Fatalf("%+v, error %v, %d are held", first, err, len(cache.byText))
		}
	}
}
