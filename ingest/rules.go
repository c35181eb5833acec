package ingest

import (
	"errors"
	"slices"
	"sync"

	"github.com/racedesk/racedesk/internal/service/registry"
	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/suppressions"
	"github.com/racedesk/racedesk/triage"
)

// ruleCache saves each upload from decoding and encoding all of its project's rules.
type ruleCache struct {
	mutex     sync.Mutex
	version   int
	byProject map[triage.ID]*store.RuleSet
}

func (c *ruleCache) get(tx *store.Tx, project triage.Project) (*store.RuleSet, error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if version := tx.RulesVersion(); c.byProject == nil || version != c.version {
		c.version, c.byProject = version, map[triage.ID]*store.RuleSet{}
	}
	rules, found := c.byProject[project.ID]
	if !found {
		entries, err := tx.AllRules(project, false)
		if err != nil {
			return nil, err
		}
		if rules, err = store.NewRuleSet(suppressions.RulesOf(entries)); err != nil {
			return nil, err
		}
		c.byProject[project.ID] = rules
	}
	return rules, nil
}

// takeRegistry puts the registry's present rules after those that came with the run.
func (in *intake) takeRegistry() error {
	return in.store.View(func(tx *store.Tx) error {
		in.rulesVersion = tx.RulesVersion()
		hasHits := func(log triage.Log) bool { return len(log.Reports)+len(log.Summary.SuppressionHits) > 0 }
		if len(in.grounds.Earlier) == 0 && !slices.ContainsFunc(in.logs, hasHits) {
			return nil
		}
		registered, err := in.rules.get(tx, in.project)
		if err != nil {
			return err
		}
		own := in.grounds.Rules[:len(in.grounds.Rules)-in.grounds.Registered]
		in.grounds.Rules, in.grounds.Registered, in.grounds.Registry = slices.Concat(own, registered.Rules), len(registered.Rules), registered
		return nil
	})
}

// followRules sees to it that the run is judged again when an excuse expires, or at once if the rules
// have changed meanwhile.
func (in *intake) followRules(tx *store.Tx) (err error) {
	outdated := tx.RulesVersion() != in.rulesVersion
	for _, finding := range in.verdict.Findings {
		if !outdated && !finding.Excused() {
			continue
		}
		for _, id := range tx.ClustersOf(in.project, finding.Fingerprint) {
			if finding.Excused() {
				err = errors.Join(err, tx.QueueReevaluationAt(id, finding.Suppression.Rule.ExpiresAt))
			}
			if outdated {
				err = errors.Join(err, tx.QueueReevaluation(id))
			}
		}
	}
	return err
}

// countHits tells the registry what the run showed of its rules.
func (in *intake) countHits(tx *store.Tx) error {
	if in.run.Trust.Untrusted() {
		return nil
	}
	seen := registry.Observation{Run: in.run, Record: in.record, Rules: in.grounds.Rules[len(in.grounds.Rules)-in.grounds.Registered:]}
	for _, log := range in.logs {
		seen.NativeHits = append(seen.NativeHits, log.Summary.SuppressionHits...)
		for _, report := range log.Reports {
			seen.Findings = append(seen.Findings, suppressions.Finding{Conflict: report.Conflict, Fingerprint: report.Fingerprint, Job: in.run.Job})
		}
	}
	rules, err := registry.Open(tx, in.project, in.run.ReceivedAt)
	if err != nil {
		return err
	}
	return rules.Observe(seen)
}
