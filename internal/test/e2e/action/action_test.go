package action

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/racedesk/racedesk/internal/github/githubtest"
	"github.com/racedesk/racedesk/internal/test/testenv"
)

const counter = `package shop

import "sync"

type Counter struct {
	sync.Mutex
	n int
}

func (c *Counter) Add() {
	c.Lock()
	defer c.Unlock()
	c.n++
}

func (c *Counter) Value() int {
	%s
}
`

const counterTest = `package shop

import "testing"

func TestCount(t *testing.T) {
	var c Counter
	done := make(chan int)
	go func() { done <- c.Value() }()
	go func() { c.Add(); done <- 0 }()
	<-done
	<-done
}
`

// web is the address of links, which no test follows.
const web = "http://github.localhost"

const lockedRead = "c.Lock()\n\tdefer c.Unlock()\n\treturn c.n + 0"

// pull is a pull request whose base has moved on, by two lines at the top of the file.
type pull struct {
	*githubtest.GitHub
	repo        testenv.Repo
	head, merge string
}

func newPull(t *testing.T) *pull {
	t.Helper()
	locked := fmt.Sprintf(counter, lockedRead)
	p := &pull{GitHub: githubtest.New(t), repo: testenv.NewRepo(t, map[string]string{
		"go.mod": "module shop\n\ngo 1.26\n", "counter.go": locked, "counter_test.go": counterTest,
	})}
	p.repo.Git(t, "branch", "fix")
	p.repo.Commit(t, map[string]string{"counter.go": "// Package shop counts.\n// It is small.\n" + locked})
	return p
}

// push gives the job of a new head, in a checkout of its test merge.
func (p *pull) push(t *testing.T, value, from string, values map[string]string) job {
	t.Helper()
	p.repo.Git(t, "switch", "-q", "fix")
	p.head = p.repo.Commit(t, map[string]string{"counter.go": fmt.Sprintf(counter, value)})
	p.repo.Git(t, "checkout", "-q", "--detach", "main")
	p.repo.Git(t, "merge", "-q", "--no-edit", "fix")
	p.merge = p.repo.Git(t, "rev-parse", "HEAD")
	p.SetPull(githubtest.Pull{Number: 12, Head: p.head, Branch: "fix"})
	events := t.TempDir()
	testenv.WriteFiles(t, events, map[string]string{
		"event.json": fmt.Sprintf(`{"pull_request": {"number": 12, "head": {"sha": %q, "ref": "fix", "repo": {"full_name": %q}}}}`, p.head, from),
	})
	return job{dir: p.repo.Dir, values: values, env: []string{
		"GITHUB_ACTIONS=true", "GITHUB_REPOSITORY=acme/shop", "GITHUB_API_URL=" + p.URL, "GITHUB_SERVER_URL=" + web,
		"GITHUB_EVENT_NAME=pull_request", "GITHUB_EVENT_PATH=" + filepath.Join(events, "event.json"), "GITHUB_REF=refs/pull/12/merge",
		"GITHUB_SHA=" + p.merge, "GITHUB_RUN_ID=7", "GITHUB_RUN_ATTEMPT=1", "GITHUB_JOB=race",
	}}
}

func (p *pull) comment(t *testing.T) string {
	t.Helper()
	comments := p.Comments(12)
	if len(comments) != 1 {
		t.Fatalf("comments: %+v", comments)
	}
	return comments[0].Body
}

func holds(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in\n%s", part, text)
		}
	}
}

func TestTheActionFollowsAPullRequestFromRaceToRepair(t *testing.T) {
	p, r := newPull(t), &runner{action: readAction(t), source: testenv.Root(), cache: map[string]string{}}
	values := map[string]string{
		"github.token": p.ActionsToken, "toJSON(matrix)": `{"os": "linux"}`, "inputs.flags": "--timeout 20m --no-reruns\n--marker=all $(touch pwned) done",
		"inputs.run": "echo '::error::forged'; echo 'x ##[error]forged'; echo '::stop-commands::forged'\necho 'all $(touch pwned) done'\ngo test -race ./...\n",
	}
	racy := r.run(t, p.push(t, "return c.n", "acme/shop", values))
	if racy.status != 1 || !racy.built || !strings.HasPrefix(racy.artifactName, "racedesk-race (linux)-1-") {
		t.Fatalf("got %+v", racy)
	}
	blob := web + "/acme/shop/blob/" + p.merge
	for _, text := range []string{p.comment(t), racy.summary} {
		holds(t, text, "racedesk: failed", "`race (linux)`", web+"/acme/shop/actions/runs/7",
			blob+"/counter.go#L19)", "(**this change touches the line**)", blob+"/counter.go#L15)")
	}
	holds(t, racy.obeyed(), "::error file=counter.go,line=17,", "::error file=counter.go,line=13,")
	holds(t, read(t, racy.artifact, "results.sarif"), `"uri": "counter.go"`, `"id": "racedesk/race (linux)/"`)
	record := read(t, racy.artifact, "record.json")
	holds(t, record, `"commit": "`+p.head, `"tested_commit": "`+p.merge, `"base_commit": "`+p.repo.Git(t, "rev-parse", "main"),
		`"pr": 12`, `"run_id": "7"`, `"project": "acme/shop"`, `"marker": "all $(touch pwned) done"`)
	if _, err := os.Stat(filepath.Join(p.repo.Dir, "pwned")); err == nil || strings.Contains(racy.obeyed(), "forged") || strings.Contains(record, `"change":`) {
		t.Errorf("an input or the log was obeyed, or a change map was made:\n%s%s", racy.obeyed(), record)
	}
	parsed := testenv.Command{Dir: p.repo.Dir}.MustRun(t, racy.values["steps.source.outputs.binary"], "parse", "--format", "sarif", filepath.Join(racy.artifact, "output.log"))
	holds(t, parsed, `"uri": "counter.go"`, `"racedeskFingerprint/v1": "v`)

	built := racy.values["steps.source.outputs.binary"]
	holds(t, testenv.Command{}.MustRun(t, "go", "version", "-m", built), "CGO_ENABLED=0")
	holds(t, testenv.Command{}.MustRun(t, built, "--version"), "racedesk version 0.0.0-source.")

	failedAt := p.head[:7]
	values["inputs.run"], values["inputs.flags"] = "go test -race ./...\n", ""
	repaired := r.run(t, p.push(t, lockedRead, "acme/shop", values))
	if repaired.status != 0 || repaired.built || repaired.obeyed() != "" || p.Checks(p.head)[0].Conclusion != "success" {
		t.Fatalf("got %+v", repaired)
	}
	holds(t, p.comment(t), "racedesk: passed", "No race observed in this recorded workload", "**failed** at [`"+failedAt+"`]")

	before := p.comment(t)
	values["github.token"] = p.ReadOnlyToken
	forked := r.run(t, p.push(t, lockedRead, "outsider/shop", values))
	holds(t, forked.summary+forked.obeyed()+read(t, forked.artifact, "record.json"), "racedesk: passed", "::notice", "can only read", `"trust": "fork"`)
	// Dependabot's token can be raised.
	updated := p.push(t, lockedRead, "acme/shop", values)
	updated.env = append(updated.env, "GITHUB_ACTOR=dependabot[bot]")
	updated = r.run(t, updated)
	holds(t, updated.obeyed(), "::warning", "Give the job the permissions 'checks: write'")
	// A fork has no token for a server, which is then never called.
	values["inputs.server"], values["inputs.job"] = p.WebURL, `it's "$(touch pwned)"`
	unsent := r.run(t, p.push(t, lockedRead, "outsider/shop", values))
	holds(t, unsent.summary+unsent.log, "`it's \"$(touch pwned)\"`", "not uploaded")
	holds(t, unsent.artifactName, "racedesk-race-1.")
	if forked.status != 0 || unsent.status != 0 || p.comment(t) != before {
		t.Errorf("a fork gives %+v\nand %+v", forked, unsent)
	}
}

func TestABudgetMakesTheJobAHunt(t *testing.T) {
	p, r := newPull(t), &runner{action: readAction(t), source: testenv.Root(), cache: map[string]string{}}
	values := map[string]string{
		"github.token": p.ActionsToken, "toJSON(matrix)": "null", "inputs.run": "go test -race ./...", "inputs.flags": "--runs 6\n--marker='it'\\''s  --- over '",
		"inputs.hunt-budget": "90s", "inputs.hunt-shard": "1/2",
	}
	hunted := r.run(t, p.push(t, "return c.n", "acme/shop", values))
	if hunted.status != 1 {
		t.Fatalf("got %+v", hunted)
	}
	holds(t, p.comment(t), "further schedules", "shard `1/2`")
	holds(t, read(t, hunted.artifact, "packet.md"), "racedesk hunt ", "--budget 1m30s", "--shard 1/2", "--runs 6", `--marker 'it'\''s  --- over '`)

	for budget, message := range map[string]string{"": "set hunt-budget too", "5 $(touch pwned)": "--budget"} {
		values["inputs.hunt-budget"] = budget
		refused := r.run(t, p.push(t, lockedRead+" + "+fmt.Sprint(len(budget)), "acme/shop", values))
		if _, err := os.Stat(filepath.Join(p.repo.Dir, "pwned")); err == nil || refused.status != 2 {
			t.Errorf("the budget %q gave %+v", budget, refused)
		}
		holds(t, refused.log, message)
	}
}

func TestNoExpressionReachesAShell(t *testing.T) {
	for _, step := range readAction(t).Runs.Steps {
		if strings.Contains(step.Run, "${{") {
			t.Errorf("an expression is in\n%s", step.Run)
		}
	}
}
