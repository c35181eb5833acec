package store

import (
	"errors"
	"fmt"
	"slices"

	"github.com/racedesk/racedesk/suppressions"
	"github.com/racedesk/racedesk/triage"
)

func (c *checker) checkRuns() {
	eachValue(c, runs, c.checkRun)
	c.compare(runsByProject, runsByCommit, runsByBranch, runsByPull)
	c.compareDigests(uploads)
	c.eachOfProject(pullCommits, func(project triage.Project, k key, _ []byte) error {
		c.recount(counters, pullCounter(project, int(firstID(k[8:]))), 1)
		return c.has(runs.bucket, lastID(k))
	})
	eachValue(c, records, func(k key, _ triage.Record) error { return c.has(runs.bucket, lastID(k)) })
	eachValue(c, grounds, func(k key, stored storedGrounds) error {
		if stored.RuleSet != nil && ruleSets.in(c.tx).Get(stored.RuleSet) == nil {
			return errors.New("its rule set is missing")
		}
		return errors.Join(c.has(runs.bucket, lastID(k)), c.has(runs.bucket, stored.Earlier...))
	})
	eachValue(c, ruleSets, func(key, []suppressions.Rule) error { return nil })
	eachValue(c, trials, func(k key, _ triage.Trial) error { return c.has(runs.bucket, lastID(k)) })
}

func (c *checker) checkRun(k key, run triage.Run) error {
	project, err := c.project(run.Project)
	if err != nil {
		return err
	}
	c.imply(uploads, idKey(project.ID).id(run.ID), nil)
	for _, result := range []triage.Result{"", run.Result} {
		c.imply(runsByProject, resultPrefix(project, result).id(run.ID), nil)
		c.recount(counters, runCounter(project, result), 1)
	}
	if run.Commit != "" {
		c.imply(runsByCommit, commitPrefix(project, run.Commit).id(run.ID), nil)
	}
	if run.Branch != "" && run.PR == 0 && run.Trust == triage.Own {
		c.imply(runsByBranch, branchPrefix(project, run.Branch, run.Job).id(run.ID), nil)
	}
	if run.PR != 0 {
		c.imply(runsByPull, pullKey(project, run.PR).id(run.ID), nil)
	}
	for _, t := range runTallies(run) {
		c.recount(tallyCounts, tallyKey(project, t), 1)
	}
	return errors.Join(c.issued(runs.bucket, run.ID, k), c.has(grounds.bucket, run.ID),
		c.useLogs(int64(run.ID), run.Logs), c.checkPullCommit(project, run), c.checkReported(project, run))
}

func (c *checker) checkPullCommit(project triage.Project, run triage.Run) error {
	if run.PR == 0 || run.Commit == "" {
		return nil
	}
	for _, commit := range pullCommits.backwards(c.tx, pullPrefix(project, run.PR), pullPrefix(project, run.PR).id(run.ID+1)) {
		if triage.SameCommit(string(commit), run.Commit) {
			return nil
		}
	}
	return fmt.Errorf("%s lacks its commit", pullCommits)
}

// checkReported recounts what clusters and variants say of a run.
func (c *checker) checkReported(project triage.Project, run triage.Run) error {
	reported, err := c.tx.VariantOccurrences(run.ID)
	filed := map[triage.ID]bool{}
	for _, o := range reported {
		filed[o.Cluster] = filed[o.Cluster] || o.First
		c.recount(variantReportCounts, variantCountKey(o.Variant, o.Cluster, o.Fingerprint), o.Count)
		err = errors.Join(err, c.has(variants.bucket, o.Leader))
	}
	if slices.ContainsFunc(reported, func(o triage.Occurrence) bool { return o.Log >= len(run.Logs) }) {
		err = errors.Join(err, errors.New("it has an occurrence in a log that it lacks"))
	}
	for cluster, first := range filed {
		c.imply(runsByCluster, idKey(cluster).id(run.ID), nil)
		if c.recount(clusterRunCounts, idKey(cluster), 1); first {
			c.recount(clusterFiledCounts, idKey(cluster), 1)
		}
	}
	trial, failure := c.tx.Trial(run.ID)
	if trial.Complete {
		trial.Before++
	}
	if counted := c.tx.CompleteRuns(project, trial.Workload); counted < trial.Before {
		c.problem(counters, "%s is %d, and should be at least %d", describe(trialCounter(project, trial.Workload)), counted, trial.Before)
	}
	return errors.Join(err, failure)
}

func (c *checker) checkOccurrences() {
	c.each(occurrences, func(k key, _ []byte) error { return c.has(runs.bucket, firstID(k)) })
	c.each(runsByCluster, func(k key, _ []byte) error {
		c.find(runsByCluster, k, nil)
		return nil
	})
}
