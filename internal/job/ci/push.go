package ci

import (
	"cmp"
	"strings"
)

// push is what CI says of a job that runs for a branch or a tag, and for no pull request.
type push struct {
	branch, defaultBranch string
	protected             bool
	// before is where the branch was. It is all zeros for a new branch, and empty if nothing was pushed.
	before string
	// first is the oldest commit that the push brought.
	first string
}

// bases gives the revisions that the job's change may be taken against, the best first.
func (p push) bases() []string {
	before := hash(p.before)
	isNew := before != "" && strings.Trim(before, "0") == ""
	isDefault := p.branch == p.defaultBranch
	switch {
	case p.branch == "", isDefault && isNew, (isDefault || p.protected) && before == "":
		// A tag, a project's first push and a scheduled job change nothing that was there.
		return []string{"HEAD"}
	case isNew, before == "", !isDefault && !p.protected && p.defaultBranch != "":
		// A topic branch answers for all of its commits, or a second push would excuse the first.
		return []string{remoteBranch(cmp.Or(p.defaultBranch, "HEAD"))}
	case hash(p.first) != "":
		// After a force-push the remote may no longer have the old tip.
		return []string{before, p.first + "^"}
	}
	return []string{before}
}
