package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/racedesk/racedesk/internal/github/githubtest"
	"github.com/racedesk/racedesk/internal/test/testenv"
)

func TestGitHubCommentShowsAProofWithAndWithoutAServer(t *testing.T) {
	h, out := hubAsApp(t, neverPoll), t.TempDir()
	repo := jobRepo(t, map[string]string{"job.py": plainJob + "    lock.acquire()\n"})
	head := strings.TrimSpace(repo.Git(t, "rev-parse", "HEAD"))
	wantVerified(t, proveLast(t, repo, nil, "--runs", fewestRuns, "--workload", "stress", "--out", out, "--", "sh", "job_test.sh"))
	shown := []string{"### Proofs of a fix", "**Verified**", "5 of 5 runs (100%) failed before"}

	// The comment is there before the proof comes, and must be written again for it.
	h.SetPull(githubtest.Pull{Number: 1, Head: head})
	h.upload("pr=1", hubEvidence(head, nil))
	h.await(h.comment(1), "racedesk: passed")
	testenv.Command{Env: h.server.Env()}.MustRun(t, testenv.Binary(t), "upload", "--project", githubtest.Repository, out)
	h.await(h.comment(1), shown...)

	alone, events := githubtest.New(t), t.TempDir()
	alone.SetPull(githubtest.Pull{Number: 1, Head: head})
	side := fmt.Sprintf(`{"sha": %q, "ref": "fix", "repo": {"id": 1, "full_name": %q}}`, head, githubtest.Repository)
	testenv.WriteFiles(t, events, map[string]string{"event.json": `{"number": 1, "pull_request": {"number": 1, "head": ` + side + `, "base": ` + side + `}}`})
	testenv.Command{Dir: repo.Dir, Env: []string{
		"GITHUB_ACTIONS=true", "GITHUB_EVENT_NAME=pull_request", "GITHUB_EVENT_PATH=" + filepath.Join(events, "event.json"),
		"GITHUB_REPOSITORY=" + githubtest.Repository, "GITHUB_SHA=" + head, "GITHUB_REF=refs/pull/1/merge", "GITHUB_JOB=prove",
		"GITHUB_RUN_ID=7", "GITHUB_API_URL=" + alone.URL, "GITHUB_TOKEN=" + alone.ActionsToken,
	}}.MustRun(t, testenv.Binary(t), "comment", out)
	comments := alone.Comments(1)
	for _, part := range append(shown, "`prove (after the fix)`") {
		if len(comments) != 1 || !strings.Contains(comments[0].Body, part) {
			t.Fatalf("%q is not in %+v", part, comments)
		}
	}
}
