package triage

import (
	"strconv"
	"strings"
)

// RefOrigin gives the branch and the pull request that the ref of an Actions run stands for. A tag has neither.
func RefOrigin(ref, headRef string) (origin Origin) {
	if rest, ok := strings.CutPrefix(ref, "refs/pull/"); ok {
		pr, _, _ := strings.Cut(rest, "/")
		number, err := strconv.ParseUint(pr, 10, 31)
		if err != nil {
			number = 0
		}
		return Origin{PR: int(number), Branch: headRef}
	}
	if branch, ok := strings.CutPrefix(ref, "refs/heads/"); ok {
		origin.Branch = branch
	}
	return origin
}
