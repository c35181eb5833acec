package serverless

import (
	"slices"
	"strings"
	"testing"

	"github.com/racedesk/racedesk/internal/github"
	"github.com/racedesk/racedesk/internal/test/testenv/fuzzing"
	"github.com/racedesk/racedesk/triage"
)

func FuzzDamagedResultOfAFailedJobNeverPasses(f *testing.F) {
	run := triage.Run{Result: triage.Failed, Reasons: []triage.Reason{{Code: triage.CodeFinding, Message: "a race"}}}
	run.Job = "go"
	data, err := JobResult{Run: run}.encode()
	if err != nil {
		f.Fatal(err)
	}
	fuzzing.Run(f, []string{data}, func(t *testing.T, damaged string) {
		result, err := decode(github.JobCheck{ID: 7, Data: damaged}, "3f9d0b2")
		if err == nil && (result.Run.Result != triage.Failed || result.Run.Job != "go") || damaged == data && err != nil {
			t.Errorf("read as %+v", result.Run)
		}
	})
}

// Anybody who may edit a comment can write its mark, and each commit in it becomes a part of a URL.
func FuzzFailedCommitsMarkRoundTrips(f *testing.F) {
	const head = "3f9d0b2"
	fuzzing.Run(f, []string{
		markFailed(nil), markFailed([]string{"0123abc", head, strings.Repeat("e", 40)}) + "## racedesk\n" + markFailed([]string{"7654321"}),
		markFailed(slices.Repeat([]string{"abcdef0"}, maxFailedCommits+1)),
	}, func(t *testing.T, comment string) {
		failed := failedBefore(comment, head)
		firstLine, _, _ := strings.Cut(comment, "\n")
		if len(failed) > maxFailedCommits || slices.ContainsFunc(failed, func(commit string) bool {
			return commit == head || !triage.IsCommitHash(commit) || !strings.Contains(firstLine, " "+commit+" ")
		}) {
			t.Errorf("read as %q", failed)
		}
		if again := failedBefore(markFailed(append([]string{head}, failed...))+comment, head); !slices.Equal(again, failed) {
			t.Errorf("%q came back as %q", failed, again)
		}
	})
}
