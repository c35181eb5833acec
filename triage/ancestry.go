package triage

import "strings"

const (
	// MaxAncestors is how many commits of its history a record holds.
	MaxAncestors = 200
	// maxWalk bounds a search of the history. Past it the answer is unknown.
	maxWalk = 5000
)

// Ancestry maps commits to their parents. A parent with no entry of its own lies beyond what is known.
type Ancestry map[string][]string

// Containment says whether a commit contains another.
type Containment string

// The answers.
const (
	Contains        Containment = "contains"
	Lacks           Containment = "lacks"
	AncestryUnknown Containment = "unknown"
)

// History gives the parents of a commit, if they are known.
type History func(commit string) (parents []string, known bool)

// Contains says whether fix is commit or one of its ancestors. It says Lacks only when every line
// back from commit ends at a root or at an ancestor of fix, so a gap never reads as "older".
func (h History) Contains(commit, fix string) Containment {
	if !IsCommitHash(commit) {
		return AncestryUnknown
	}
	found := false
	isFix := func(hash string) bool {
		found = found || SameCommit(hash, fix)
		return found
	}
	if h.walk(commit, isFix); found {
		return Contains
	}
	older := map[string][]string{}
	h.walk(fix, func(hash string) bool {
		older[Abbreviate(hash)] = append(older[Abbreviate(hash)], hash)
		return false
	})
	isOlder := func(hash string) bool {
		for _, other := range older[Abbreviate(hash)] {
			if SameCommit(hash, other) {
				return true
			}
		}
		return false
	}
	if h.walk(commit, isOlder) {
		return Lacks
	}
	return AncestryUnknown
}

// Ancestors gives the abbreviations of a commit and of its nearest known ancestors, at most limit in all.
func (h History) Ancestors(commit string, limit int) map[string]bool {
	found := map[string]bool{}
	h.walk(commit, func(hash string) bool {
		if len(found) < limit {
			found[Abbreviate(hash)] = true
		}
		return len(found) == limit
	})
	return found
}

// Abbreviate gives the start of a hash that all its forms share.
func Abbreviate(hash string) string { return strings.ToLower(hash[:min(len(hash), ShortCommit)]) }

// walk visits a commit and its ancestors, nearest first, but none behind one for which stop is true.
// It reports whether it saw them all.
func (h History) walk(from string, stop func(hash string) bool) (whole bool) {
	whole = true
	seen := map[string]bool{from: true}
	for queue := []string{from}; len(queue) > 0; queue = queue[1:] {
		if stop(queue[0]) {
			continue
		}
		parents, known := h(queue[0])
		if !known || len(seen) > maxWalk {
			whole = false
			continue
		}
		for _, parent := range parents {
			if !seen[parent] {
				seen[parent], queue = true, append(queue, parent)
			}
		}
	}
	return whole
}
