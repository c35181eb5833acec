package e2e

import (
	"testing"

	"github.com/racedesk/racedesk/internal/github/githubtest"
)

func TestGitHubCommentFollowsARunOfTheBaseThatComesLate(t *testing.T) {
	h := hubAsApp(t, neverPoll)
	h.SetPull(githubtest.Pull{Number: 1, Head: sha("a"), Branch: "topic"})
	proposed := hubEvidence(sha("a"), map[string]any{"base_commit": sha("1")}, "Push")
	h.finish(githubtest.Workflow{ID: 1, Event: "pull_request", Commit: sha("a"), Branch: "topic"}, proposed)
	h.await(h.comment(1), "New or pre-existing is unknown")
	h.finish(githubtest.Workflow{ID: 2, Event: "push", Commit: sha("1"), Branch: "main"}, hubEvidence(sha("1"), nil, "Push"))
	h.await(h.comment(1), "**Pre-existing**: a run of 1111111 reported it")
	h.await(h.get("/runs/1"), "Pre-existing: a run of 1111111 reported it")
}
