package baselines

import (
	"cmp"
	"sync"

	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/triage"
)

// How far back a lineage is followed, and how many of a cluster's latest and first runs are held against it.
const (
	maxAncestors = 1000
	latestRuns   = 30
	firstRuns    = 200
)

// lineage tells the runs of code that a change builds on from all others.
type lineage struct {
	tx      *store.Tx
	project triage.Project
	Query
	history triage.History
	// ancestors are of the base or, where that is unknown, of the head. They are read at first use.
	ancestors map[string]bool
	judged    map[triage.ID]triage.Run
	// onBase are the runs of the base commit, and onHead is what each run of the head reported.
	onBase []triage.Run
	onHead [][]triage.Occurrence
	// lostRace is true if the base has a fingerprint that the head lacks, as after a function is renamed.
	lostRace bool
	// baseRuns is countBase, done once.
	baseRuns func() (int, error)
}

func (q Query) lineage(tx *store.Tx, project triage.Project) (*lineage, error) {
	l := &lineage{tx: tx, project: project, Query: q, history: tx.CommitHistory(project), judged: map[triage.ID]triage.Run{}}
	l.baseRuns = sync.OnceValues(l.countBase)
	var err error
	if triage.IsCommitHash(q.Commit) {
		l.onBase, err = tx.LatestCommitRuns(project, q.Commit, countedRuns)
	} else if q.PR == 0 && q.Branch == "" && triage.IsCommitHash(q.Head) {
		// A job that asks before its upload names only its commit, whose ancestors may be the change's own.
		var earlier []triage.Run
		if earlier, err = tx.LatestCommitRuns(project, q.Head, 1); len(earlier) > 0 {
			l.PR, l.Branch = earlier[0].PR, earlier[0].Branch
		}
	}
	return l, err
}

// reportOf finds a run without the change that reported a cluster. One from before a fix that the base has does not count.
func (l *lineage) reportOf(cluster triage.Cluster) (triage.Run, error) {
	latest, err := l.tx.ClusterOccurrences(cluster, store.Page{Limit: latestRuns})
	if err != nil {
		return triage.Run{}, err
	}
	var ids []triage.ID
	for _, occurrence := range latest.Items {
		ids = append(ids, occurrence.Run)
	}
	if latest.Next != "" {
		ids = append(ids, l.tx.ClusterRunsAfter(cluster.ID, 0, firstRuns)...)
	}
	for _, id := range ids {
		run, known := l.judged[id]
		if !known {
			if run, err = l.earlier(id); err != nil {
				return run, err
			}
			l.judged[id] = run
		}
		if run.ID != 0 && !l.fixedSince(cluster, run) {
			return run, nil
		}
	}
	return triage.Run{}, nil
}

func (l *lineage) fixedSince(cluster triage.Cluster, run triage.Run) bool {
	fix := cluster.Fix
	if fix == nil || l.history.Contains(cmp.Or(l.Commit, l.Head), fix.Commit) == triage.Lacks {
		return false
	}
	return fix.Holds() || run.ID < fix.Regression.Run && l.history.Contains(run.Commit, fix.Commit) != triage.Contains
}

// earlier gives the zero Run for one that may have the change, or is an outsider's.
func (l *lineage) earlier(id triage.ID) (triage.Run, error) {
	run, err := l.tx.RunWithoutReasons(id)
	if err != nil || !l.isOther(run) {
		return triage.Run{}, err
	}
	if l.isAncestor(run) {
		return run, nil
	}
	if likely, err := l.isLikelyEarlier(run); err != nil || !likely {
		return triage.Run{}, err
	}
	return run, nil
}

// isOther leaves out the change's own runs. With no base, its earlier commits are told by their pull request or branch.
func (l *lineage) isOther(run triage.Run) bool {
	if run.Trust != triage.Own || triage.SameCommit(run.Commit, l.Head) && !triage.SameCommit(l.Commit, l.Head) {
		return false
	}
	own := l.PR != 0 && run.PR == l.PR || run.Branch == l.Branch && !run.OnDefaultBranch(l.project)
	return !own || l.Commit != "" && l.isAncestor(run)
}

func (l *lineage) isAncestor(run triage.Run) bool {
	if triage.SameCommit(run.Commit, l.Commit) {
		return true
	}
	if l.ancestors == nil {
		l.ancestors = l.history.Ancestors(cmp.Or(l.Commit, l.Head), maxAncestors)
	}
	return triage.IsCommitHash(run.Commit) && l.ancestors[triage.Abbreviate(run.Commit)]
}

// isLikelyEarlier is for what the known history cannot place, as with shallow clones. It takes any run of the
// branch that a stacked change builds on, and one of the default branch unless that came after the base.
func (l *lineage) isLikelyEarlier(run triage.Run) (bool, error) {
	follows := func(commit string) bool {
		return commit != "" && l.history.Ancestors(run.Commit, triage.MaxAncestors)[triage.Abbreviate(commit)]
	}
	if l.late {
		return false, nil
	}
	onDefault := run.OnDefaultBranch(l.project)
	for _, base := range l.onBase {
		switch {
		case base.Trust != triage.Own:
		case !onDefault && base.Branch != "" && base.Branch == run.Branch && !base.OnDefaultBranch(l.project):
			return !follows(l.Head), nil
		case onDefault && base.OnDefaultBranch(l.project):
			older, err := IsOlder(l.tx, l.project, run, base.ID, base.Commit)
			return older && !follows(l.Commit), err
		}
	}
	return onDefault && !follows(cmp.Or(l.Commit, l.Head)), nil
}
