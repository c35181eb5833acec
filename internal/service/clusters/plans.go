package clusters

import (
	"errors"

	"github.com/racedesk/racedesk/internal/evidence"
	"github.com/racedesk/racedesk/internal/service/projects"
	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/internal/text/redact"
	"github.com/racedesk/racedesk/internal/text/refusal"
	"github.com/racedesk/racedesk/triage"
)

// Plan returns the best plan that any of the variants has, or nil.
func (t *Tracker) Plan(variants []triage.Variant) (best *triage.StoredPlan, err error) {
	for _, variant := range variants {
		plan, found, err := t.tx.Plan(variant.ID)
		if err != nil {
			return nil, err
		}
		if found && (best == nil || plan.Beats(*best)) {
			best = &plan
		}
	}
	return best, nil
}

// offerPlan gives a variant a plan, unless it has a better one.
func (t *Tracker) offerPlan(variant triage.ID, plan triage.StoredPlan) (kept bool, err error) {
	old, found, err := t.tx.Plan(variant)
	if err != nil || found && !plan.Beats(old) {
		return false, err
	}
	return true, t.tx.SavePlan(variant, plan)
}

// keepPlans takes a run's plans for the races that it reported. People run a plan on their own
// machines, so it is never an outsider's.
func (t *Tracker) keepPlans(run triage.Run, record *triage.Record, occurrences []triage.Occurrence) error {
	if run.Trust.Untrusted() {
		return nil
	}
	reported := map[string][]triage.ID{}
	for _, occurrence := range occurrences {
		reported[occurrence.Fingerprint] = append(reported[occurrence.Fingerprint], occurrence.Variant)
	}
	for fingerprint, ids := range reported {
		plan, has := record.PlanFor(fingerprint)
		if !has {
			continue
		}
		variants := make([]triage.Variant, len(ids))
		for i, id := range ids {
			var err error
			if variants[i], err = t.tx.Variant(id); err != nil {
				return err
			}
		}
		variant, _ := plan.VariantFor(variants)
		stored := triage.StoredPlan{Plan: plan, Run: run.ID, Commit: run.Commit, At: run.ReceivedAt, Proposed: !run.OnDefaultBranch(t.project)}
		if _, err := t.offerPlan(variant.ID, stored); err != nil {
			return err
		}
	}
	return nil
}

// carryPlan follows a reindex. A replay knows its race by the fingerprint, so the plan takes the new one.
func (t *Tracker) carryPlan(from triage.ID, to triage.Variant) error {
	plan, found, err := t.tx.Plan(from)
	if found && from != to.ID {
		plan.Plan.Fingerprint = to.Fingerprint
		_, err = t.offerPlan(to.ID, plan)
	}
	return err
}

// AddPlan stores a plan on a cluster or, with the id 0, on the one that has its fingerprint. It
// returns that cluster, and false if a better plan for the same race was there.
func (s *Service) AddPlan(project triage.Project, id triage.ID, plan triage.Plan, trust triage.Trust, by string) (holder triage.ID, kept bool, err error) {
	if trust.Untrusted() {
		return 0, false, refusal.Forbidden.Errorf("a plan is not taken from a job that may have run an outsider's code")
	}
	if err := plan.Check(); err != nil {
		return 0, false, refusal.Invalid.Errorf("the plan cannot be used: %v", err)
	}
	if plan.Fingerprint == "" {
		return 0, false, refusal.Invalid.Errorf("the plan has no fingerprint, so its race is unknown: send what 'racedesk reproduce' saves")
	}
	redactor, err := store.Read(s.Store, func(tx *store.Tx) (*redact.Redactor, error) { return projects.Redactor(tx, project) })
	if err != nil {
		return 0, false, err
	}
	plan = evidence.RedactPlan(plan, redactor)
	err = s.Store.Update(func(tx *store.Tx) error {
		t := Open(tx, project, s.Now())
		variant, err := t.variantFor(id, plan)
		if err != nil {
			return err
		}
		holder = tx.ClusterOfVariant(project, variant)
		kept, err = t.offerPlan(variant.ID, triage.StoredPlan{Plan: plan, By: by, At: t.now})
		return err
	})
	return holder, kept, err
}

func (t *Tracker) variantFor(id triage.ID, plan triage.Plan) (triage.Variant, error) {
	var variants []triage.Variant
	var err error
	missing := refusal.NotFound.Errorf("%s has no cluster with the fingerprint %.80q: upload the report first", t.project.Name, plan.Fingerprint)
	if id == 0 {
		variants, err = t.tx.Variants(t.project, plan.Fingerprint)
	} else {
		missing = refusal.Invalid.Errorf("the plan is for another race: cluster %s does not have the fingerprint %.80q", id, plan.Fingerprint)
		cluster, failure := t.Cluster(id)
		variants, err = t.Variants(cluster)
		err = errors.Join(failure, err)
	}
	variant, found := plan.VariantFor(variants)
	if err == nil && !found {
		err = missing
	}
	return variant, err
}
