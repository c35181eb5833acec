package triage

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"
)

// Stamp stands for a cluster as a page shows it, with one mark for each thing that a decision can replace.
type Stamp string

// Stamp goes into a form, and comes back as a decision's Shown.
func (c Cluster) Stamp() Stamp {
	var marks []string
	for _, action := range []Action{Assign, SetSeverity, Reopen, MarkFixed} {
		mark, _ := c.replacedBy(action)
		marks = append(marks, mark)
	}
	return Stamp(strings.Join(marks, "."))
}

// unseen words what the decision would replace, if its page showed something else there. Otherwise it gives "".
func (c Cluster) unseen(d Decision) string {
	mark, now := c.replacedBy(d.Action)
	if shown := d.Shown[c.ID]; shown == "" || strings.Contains(string(shown), mark) {
		return ""
	}
	return now
}

// replacedBy gives the mark of what an action replaces, and words for it. Both are empty for an action that only adds.
func (c Cluster) replacedBy(action Action) (mark, words string) {
	var part, value string
	switch action {
	case Assign:
		// Those of CODEOWNERS are nobody's decision.
		assigned, _ := c.Ownership()
		part, value = "owners", strings.Join(assigned, " ")
		words = "is now assigned to " + cmp.Or(value, "nobody")
	case SetSeverity:
		part, value = "severity", c.Severity
		words = "now has " + cmp.Or(value, "no") + " severity"
	case Confirm, ProposeFix, MarkFixed, Reopen:
		part, value = "fix", c.Fix.standing()+"\n"+c.Proposal.standing()
		if action == MarkFixed {
			// Only this dismisses the reports against a fix.
			value += c.Fix.doubted()
		}
		words = "is now " + string(c.State) + " after a change to its fix"
	default:
		return "", ""
	}
	return fmt.Sprintf("%08x", crc32.ChecksumIEEE([]byte(part+value))), words
}

// standing names a fix, and says whether it holds.
func (f *Fix) standing() string {
	if f == nil {
		return ""
	}
	return fmt.Sprintln(f.Commit, f.URL, f.Proof, f.At.UnixMilli(), f.Holds())
}

// doubted names the commits that were reported and may contain the fix. A rerun of one does not change that.
func (f *Fix) doubted() string {
	if f == nil {
		return ""
	}
	var commits []string
	for _, report := range f.Unplaced {
		commits = append(commits, report.Commit)
	}
	slices.Sort(commits)
	return strings.Join(commits, " ")
}
