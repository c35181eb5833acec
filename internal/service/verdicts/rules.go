package verdicts

import (
	"errors"
	"slices"
	"sync"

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

// loadRules puts the registry's present rules after those that came with the run.
func (s *Service) loadRules(e *Evaluation) error {
	return s.store.View(func(tx *store.Tx) error {
		e.rulesVersion = tx.RulesVersion()
		hasHits := func(log triage.Log) bool { return len(log.Reports)+len(log.Summary.SuppressionHits) > 0 }
		if len(e.Inputs.Earlier) == 0 && !slices.ContainsFunc(e.Logs, hasHits) {
			return nil
		}
		registered, err := s.rules.get(tx, e.Project)
		if err != nil {
			return err
		}
		own := e.Inputs.Rules[:len(e.Inputs.Rules)-e.Inputs.Registered]
		e.Inputs.Rules, e.Inputs.Registered, e.Inputs.Registry = slices.Concat(own, registered.Rules), len(registered.Rules), registered
		return nil
	})
}

// WatchRules queues the run to be judged again when an excuse expires, or at once if the rules
// have changed meanwhile. The run's clusters must have been saved.
func (e *Evaluation) WatchRules(tx *store.Tx) (err error) {
	outdated := tx.RulesVersion() != e.rulesVersion
	for _, finding := range e.Verdict.Findings {
		if !outdated && !finding.Excused() {
			continue
		}
		for _, id := range tx.ClustersOf(e.Project, finding.Fingerprint) {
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
