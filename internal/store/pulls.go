package store

import "github.com/racedesk/racedesk/triage"

var pullCommits = newBucket("pull-commits") // project, pull request, first run of the commit -> commit

func pullPrefix(project triage.Project, number int) key {
	return idKey(project.ID).id(triage.ID(number))
}

func pullCounter(project triage.Project, number int) key {
	return idKey(project.ID).text("pull-commits").id(triage.ID(number))
}

// listPullCommit goes by a commit's first run, so that rerunning an old commit does not make it the head.
func (tx *Tx) listPullCommit(project triage.Project, run triage.Run) error {
	if run.PR == 0 || run.Commit == "" {
		return nil
	}
	prefix := pullPrefix(project, run.PR)
	for _, commit := range pullCommits.backwards(tx, prefix, nil) {
		if triage.SameCommit(string(commit), run.Commit) {
			return nil
		}
	}
	if err := pullCommits.in(tx).Put(prefix.id(run.ID), []byte(run.Commit)); err != nil {
		return err
	}
	return tx.addCount(pullCounter(project, run.PR), 1)
}

// PullCommits lists the commits of a pull request that have runs, newest first.
func (tx *Tx) PullCommits(project triage.Project, number int, page Page) (List[string], error) {
	return listing[string]{
		index: pullCommits, prefix: pullPrefix(project, number), total: tx.count(pullCounter(project, number)),
		load: func(_, commit []byte) (string, error) { return string(commit), nil },
	}.page(tx, page)
}
