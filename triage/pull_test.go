package triage

import (
	"slices"
	"strconv"
	"strings"
	"testing"
)

func TestPullHead(t *testing.T) {
	// A run is written as commit/job/CI run/attempt.
	for name, c := range map[string]struct{ runs, want string }{
		"a push":                      {"a/go/1/1 b/go/2/1", "b"},
		"a force-push back":           {"a/go/1/1 b/go/2/1 a/go/3/1", "a"},
		"and forth":                   {"a/go/1/1 b/go/2/1 a/go/3/1 b/go/4/1", "b"},
		"and on":                      {"a/go/1/1 b/go/2/1 a/go/3/1 c/go/4/1", "c"},
		"and a rerun of what it left": {"a/go/1/1 b/go/2/1 a/go/3/1 b/go/2/2", "a"},
		"with a new job first":        {"a/go/1/1 b/go/2/1 a/tsan/3/1 a/go/3/1", "a"},
		"with a job that is late":     {"a/go/1/1 a/tsan/1/1 b/go/2/1 a/go/3/1 c/go/4/1 a/tsan/3/1", "c"},
		"with no CI run named":        {"a/go//0 b/go//0 a/go//0", "a"},
		"a rerun":                     {"a/go/1/1 b/go/2/1 a/go/1/2", "b"},
		"a retry with no attempt":     {"a/go/1/0 b/go/2/0 a/go/1/0", "b"},
		"a slow workflow":             {"a/go/1/1 b/go/3/1 a/tsan/2/1", "b"},
	} {
		var commits []string
		var runs []Run
		for text := range strings.FieldsSeq(c.runs) {
			parts := strings.Split(text, "/")
			attempt, _ := strconv.Atoi(parts[3])
			runs = slices.Insert(runs, 0, Run{Origin: Origin{Commit: parts[0], Job: parts[1], RunID: parts[2], Attempt: attempt}})
			if !slices.Contains(commits, parts[0]) {
				commits = slices.Insert(commits, 0, parts[0])
			}
		}
		if got := PullHead(commits, runs); got != c.want {
			t.Errorf("%s: the head is %s, want %s", name, got, c.want)
		}
	}
}
