package store

import (
	"errors"
	"fmt"
	"slices"

	"github.com/racedesk/racedesk/triage"
)

func (c *checker) checkRuns() {
	c.eachPacked(runs.dense, c.checkRun)
	c.compareEntries(uploads, runsByProject, runsByBranch, runsByPull)
	c.eachEntry(runsByCommit, func(k key, _ []byte) error {
		// An equivalence hash is no part of its run, and any run may lack one.
		c.find(runsByCommit.blocks, k, nil)
		return nil
	})
	c.eachEntry(pullCommits, func(k key, commit []byte) error {
		if len(commit) > 0 {
			return c.hasProject(firstID(k))
		}
		return c.hasRuns(lastID(k))
	})
	c.eachPacked(records.dense, func(run triage.ID) error {
		_, err := c.tx.Record(run)
		return err
	})
	c.eachPacked(verdictInputs.dense, func(run triage.ID) error {
		// Thousands of runs have the same rules, which checkShared reads once.
		stored, err := c.tx.verdictInputsWithoutRules(run)
		return errors.Join(err, c.hasRuns(stored.Earlier...))
	})
	c.eachPacked(trials.dense, func(run triage.ID) error { return c.hasRuns(run) })
	c.checkShared()
}

func (c *checker) checkRun(id triage.ID) error {
	stored, err := c.tx.storedRun(id)
	if err != nil {
		return err
	}
	run := stored.Run
	project, err := c.project(run.Project)
	if err != nil {
		return err
	}
	for _, entry := range runEntries(project, stored) {
		c.imply(entry.index.blocks, entry.key, entry.value)
	}
	for _, result := range []triage.Result{"", run.Result} {
		c.recount(counters, runCounter(project, result), 1)
	}
	for _, t := range runTallies(run) {
		c.recount(tallyCounts, tallyKey(project, t), 1)
	}
	if !verdictInputs.has(c.tx, idKey(id)) {
		err = fmt.Errorf("%s lacks %s", verdictInputs.blocks, id)
	}
	return errors.Join(err, c.issued(runs.blocks, id, idKey(id)),
		c.useLogs(int64(id), run.Logs), c.checkPullCommit(project, run), c.checkReported(project, run))
}

func (c *checker) checkPullCommit(project triage.Project, run triage.Run) error {
	if run.PR == 0 || run.Commit == "" {
		return nil
	}
	if listed, err := c.tx.pullListsCommit(project, run); err != nil || listed {
		return err
	}
	return fmt.Errorf("%s lacks its commit", pullCommits.blocks)
}

// checkReported recounts what clusters and variants say of a run.
func (c *checker) checkReported(project triage.Project, run triage.Run) error {
	reported, err := c.tx.VariantOccurrences(run.ID)
	filed := map[triage.ID]bool{}
	for _, o := range reported {
		filed[o.Cluster] = filed[o.Cluster] || o.First
		c.recount(variantReportCounts, variantCountKey(o.Variant, c.countedUnder(o.Cluster), o.Fingerprint), o.Count)
		err = errors.Join(err, c.has(variants.bucket, o.Leader))
	}
	if slices.ContainsFunc(reported, func(o triage.Occurrence) bool { return o.Log >= len(run.Logs) }) {
		err = errors.Join(err, errors.New("it has an occurrence in a log that it lacks"))
	}
	for cluster, first := range filed {
		c.imply(runsByCluster.blocks, idKey(cluster).id(run.ID), nil)
		if c.recounting[cluster] {
			continue
		}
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
	c.eachPacked(occurrences.dense, func(run triage.ID) error { return c.hasRuns(run) })
	c.compareEntries(runsByCluster)
}
