package store

import (
	"fmt"

	"github.com/racedesk/racedesk/triage"
)

// A plan is kept with a variant, and so goes wherever a merge or a split takes that.
var plans = newTable[triage.StoredPlan]("plans") // variant

// Plan returns the plan of a variant, if it has one.
func (tx *Tx) Plan(variant triage.ID) (plan triage.StoredPlan, found bool, err error) {
	return plans.find(tx, idKey(variant))
}

// SavePlan replaces the plan of a variant.
func (tx *Tx) SavePlan(variant triage.ID, plan triage.StoredPlan) error {
	return plans.put(tx, idKey(variant), plan)
}

// checkPlans does not ask for a plan's run, which retention may have removed.
func (c *checker) checkPlans() {
	eachValue(c, plans, func(k key, stored triage.StoredPlan) error {
		variant, err := c.tx.Variant(lastID(k))
		switch {
		case err != nil:
			return err
		case variant.Fingerprint != stored.Plan.Fingerprint:
			return fmt.Errorf("it is for %.80q, and its variant is of %s", stored.Plan.Fingerprint, variant.Fingerprint)
		}
		return stored.Plan.Check()
	})
}
