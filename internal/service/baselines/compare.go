package baselines

import (
	"slices"

	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/triage"
)

// countedRuns bounds the runs of a commit that are counted, and maxCompared the races of a run that are looked into.
const (
	countedRuns = 100
	maxCompared = 100
)

// QueryOf asks for the baseline of a run. record may be nil.
func QueryOf(run triage.Run, record *triage.Record) Query {
	query := Query{Job: run.Job, Detector: run.Detector, Head: run.Commit, PR: run.PR, Branch: run.Branch}
	if record != nil {
		query.Commit = record.BaseCommit
	}
	return query
}

// Compare adds to Find what all stored runs show of some races: a report by any job from code that the
// change builds on, or else the counts on both sides. unstored gives the runs of the head that are yet to be stored.
func Compare(tx *store.Tx, project triage.Project, query Query, fingerprints []string, unstored func(fingerprint string) triage.Hits) (triage.Baseline, error) {
	baseline, err := Find(tx, project, query)
	if err != nil {
		return baseline, err
	}
	if query.late && !triage.SameCommit(baseline.Commit, query.Commit) {
		// By now the default branch may have the change itself.
		baseline = triage.Baseline{Commit: query.Commit}
	}
	var l *lineage
	for _, fingerprint := range fingerprints {
		if fingerprint == "" || slices.Contains(baseline.Fingerprints, fingerprint) || len(baseline.Comparisons) == maxCompared {
			continue
		}
		if l == nil {
			if l, err = query.lineage(tx, project); err != nil {
				return baseline, err
			}
			l.lostRace = slices.ContainsFunc(baseline.Fingerprints, func(old string) bool { return !slices.Contains(fingerprints, old) })
		}
		if err := l.compare(&baseline, fingerprint, unstored(fingerprint)); err != nil {
			return baseline, err
		}
	}
	return baseline, nil
}

func (l *lineage) compare(baseline *triage.Baseline, fingerprint string, head triage.Hits) error {
	c := triage.Comparison{Fingerprint: fingerprint}
	for _, id := range l.tx.ClustersOf(l.project, fingerprint) {
		cluster, err := l.tx.Cluster(id)
		if err != nil {
			return err
		}
		run, err := l.reportOf(cluster)
		if err != nil {
			return err
		}
		if run.ID != 0 {
			c.Commit = run.Commit
			baseline.Fingerprints, baseline.Comparisons = append(baseline.Fingerprints, fingerprint), append(baseline.Comparisons, c)
			return nil
		}
	}
	var err error
	if c.Base.Runs, err = l.baseRuns(); err != nil {
		return err
	}
	switch {
	case c.Base.Runs > 0 && l.lostRace:
		c.Base.Runs, c.Detail = 0, "the base "+triage.Abbreviate(l.Commit)+" reported a race that the change does not, which may be this one under another name"
	case c.Base.Runs > 0:
		c.Head, err = l.countHead(fingerprint, head)
	case l.Commit == "":
		c.Detail = "no earlier run reported it, and the run names no base"
	default:
		c.Detail = "no earlier run reported it, but the base " + triage.Abbreviate(l.Commit) + " has no complete run of this job"
	}
	baseline.Comparisons = append(baseline.Comparisons, c)
	return err
}

// countBase leaves out a run that reused evidence, which is no fresh sample.
func (l *lineage) countBase() (runs int, err error) {
	for _, run := range l.onBase {
		if !l.accepts(run) || !run.Complete() {
			continue
		}
		record, err := l.tx.Record(run.ID)
		if err != nil {
			return 0, err
		}
		if record.IsSample() {
			runs++
		}
	}
	return runs, nil
}

// countHead leaves out a report that took another schedule to show, of which plain runs of the base say nothing.
func (l *lineage) countHead(fingerprint string, rate triage.Hits) (_ triage.Hits, err error) {
	if l.onHead == nil && triage.IsCommitHash(l.Head) {
		runs, err := l.tx.LatestCommitRuns(l.project, l.Head, countedRuns)
		l.onHead = [][]triage.Occurrence{}
		for _, run := range runs {
			if err == nil && run.Job == l.Job && run.Detector == l.Detector && (run.Complete() || run.RaceCount > 0) {
				var reported []triage.Occurrence
				reported, err = l.tx.RunOccurrences(run.ID)
				l.onHead = append(l.onHead, reported)
			}
		}
		if err != nil {
			return rate, err
		}
	}
	for _, reported := range l.onHead {
		if rate.Runs++; slices.ContainsFunc(reported, func(o triage.Occurrence) bool { return o.Fingerprint == fingerprint && !o.Forced }) {
			rate.Hits++
		}
	}
	return rate, nil
}
