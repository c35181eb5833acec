package triage

import "slices"

// PullHead says which commit a pull request is at, as far as its runs show. The commits are in the order of their first
// runs, and both lists are newest first.
//
// It is the newest commit, unless CI has since started afresh on an earlier one, as it does after a force-push back to
// that. Neither a later attempt nor a job that reports late is a fresh start.
func PullHead(commits []string, runs []Run) string {
	if len(commits) == 0 {
		return ""
	}
	head, earlier, restarted := commits[0], map[string][]Run{}, map[string]bool{}
	for _, run := range slices.Backward(runs) {
		at := slices.IndexFunc(commits, func(commit string) bool { return SameCommit(commit, run.Commit) })
		if at < 0 {
			continue
		}
		commit := commits[at]
		ranBefore := slices.ContainsFunc(earlier[commit], func(other Run) bool {
			return other.SameJob(run) && (run.RunID == "" || other.RunID != run.RunID)
		})
		switch {
		case at == 0 && len(earlier[commit]) == 0:
			head = commit
		case ranBefore && run.Attempt <= 1 && !restarted[run.RunID]:
			head, restarted[run.RunID] = commit, run.RunID != ""
		}
		earlier[commit] = append(earlier[commit], run)
	}
	return head
}
