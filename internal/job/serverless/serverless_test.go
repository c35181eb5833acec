package serverless

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/racedesk/racedesk/internal/github"
	"github.com/racedesk/racedesk/internal/github/githubtest"
	"github.com/racedesk/racedesk/internal/job/ci"
	"github.com/racedesk/racedesk/internal/test/testenv"
	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/suppressions"
	"github.com/racedesk/racedesk/triage"
)

const (
	first  = "1111111111111111111111111111111111111111"
	second = "2222222222222222222222222222222222222222"
)

type pullRequest struct {
	*githubtest.GitHub
	t     *testing.T
	pause time.Duration
}

func newPullRequest(t *testing.T) *pullRequest {
	t.Helper()
	t.Parallel()
	p := &pullRequest{GitHub: githubtest.New(t), t: t}
	p.push(first)
	return p
}

func (p *pullRequest) push(head string) {
	p.SetPull(githubtest.Pull{Number: 12, Head: head, Branch: "fix"})
}

func (p *pullRequest) post(own JobResult) triage.Result { return p.postTo(p.URL, own) }

func (p *pullRequest) repo(address string) *github.Repo {
	api, err := github.New(github.Config{APIURL: address, Token: p.ActionsToken})
	if err != nil {
		panic(err)
	}
	return api.Repo(githubtest.Repository)
}

func (p *pullRequest) postTo(address string, own JobResult) triage.Result {
	verdict, err := Poster{Repo: p.repo(address), Pause: p.pause}.Post(p.t.Context(), own)
	if err != nil {
		p.t.Error(err)
	}
	return verdict.Result
}

// says checks that racedesk has one comment, with those parts.
func (p *pullRequest) says(parts ...string) githubtest.Comment {
	p.t.Helper()
	var own []githubtest.Comment
	for _, comment := range p.Comments(12) {
		if comment.Login == githubtest.ActionsLogin {
			own = append(own, comment)
		}
	}
	if len(own) != 1 {
		p.t.Fatalf("%d comments: %+v", len(own), own)
	}
	for _, part := range parts {
		if !strings.Contains(own[0].Body, part) {
			p.t.Fatalf("%q is not in\n%.3000s", part, own[0].Body)
		}
	}
	return own[0]
}

// job gives a run with that many conflicts, whose names do not compress.
func job(commit, name string, attempt, conflicts int) JobResult {
	own := JobResult{Record: &triage.Record{}, Run: triage.Run{
		Origin: triage.Origin{Commit: commit, PR: 12, RunID: commit[:3], Attempt: attempt, Job: name}, Result: triage.Passed,
	}}
	for i := range conflicts {
		stack := []parsers.Frame{{Function: "shop.F" + rand.Text(), File: "ring.go", Line: i + 1}}
		own.Verdict.Findings = append(own.Verdict.Findings, triage.Finding{
			Fingerprint: rand.Text()[:16], Baseline: triage.NewInChange,
			Conflict: parsers.Conflict{Kind: parsers.DataRace, Accesses: []parsers.Access{{Stack: stack}, {Stack: stack}}},
		})
		own.Run.Result, own.Run.Reasons = triage.Failed, []triage.Reason{{Code: triage.CodeFinding, Message: "data race in " + name}}
	}
	return own
}

func TestTwentyJobsThatFinishTogetherGiveOneComment(t *testing.T) {
	testenv.SkipIfShort(t, "waits for real retries")
	p := newPullRequest(t)
	p.pause = 4 * time.Second
	var jobs sync.WaitGroup
	var names []string
	for i := range 20 {
		name := fmt.Sprintf("race (%d)", i)
		names = append(names, "`"+name+"` **")
		jobs.Go(func() { p.post(job(first, name, 1, i/19)) })
	}
	jobs.Wait()
	p.says(append(names, "racedesk: failed")...)
	t.Logf("%d requests", p.Requests(""))
}

func TestAPassingJobMakesFiveRequests(t *testing.T) {
	p := newPullRequest(t)
	passes := func(what string, own JobResult, parts ...string) {
		t.Helper()
		before := p.Requests("")
		if got, sent := p.post(own), p.Requests("")-before; got != triage.Passed || sent > 5 || p.Denied() > 0 {
			t.Errorf("%s is %s after %d requests, of which %d were denied", what, got, sent, p.Denied())
		}
		p.says(parts...)
	}
	passes("the first job", job(first, "a", 1, 0), "`a` **passed**")
	passes("a rerun", job(first, "a", 2, 0), "`a` **passed** in attempt 2")
	racy := job(first, "b", 1, 1)
	racy.Record.AccessLines = []triage.AccessLine{{Path: "ring.go", Line: 1, Changed: true}}
	p.post(racy)
	passes("a job beside a race", job(first, "c", 1, 0), "racedesk: failed", "`c` **passed**", "this change touches the line")

	p.push(second)
	passes("the job that was mended", job(second, "b", 1, 0), "racedesk: passed", "Earlier, `b` **failed** at `1111111`: data race in b")
	passes("a late job of the old head", job(first, "d", 1, 0), "racedesk: passed", "Commit `2222222`")
	excused := job(second, "e", 1, 1)
	excused.Run.Result, excused.Run.Reasons, excused.Verdict.Findings[0].Suppression = triage.Passed, nil, &suppressions.Judgement{Excused: true}
	passes("a job whose race is suppressed", excused, "`e` **passed**", "Earlier, `b` **failed**")
}

// Job b, which fails, runs from start to end before each of a's requests in turn.
func TestNoOrderOfTwoJobsHidesARace(t *testing.T) {
	for overtaken := range int32(5) {
		for _, commented := range []bool{false, true} {
			t.Run(fmt.Sprint(overtaken, commented), func(t *testing.T) {
				p := newPullRequest(t)
				if commented {
					p.post(job(first, "early", 1, 0))
				}
				p.postTo(p.overtaken(overtaken, func() { p.post(job(first, "b", 1, 1)) }), job(first, "a", 1, 0))
				p.says("racedesk: failed", "`a` **passed**", "`b` **failed**")
			})
		}
		t.Run(fmt.Sprint(overtaken, " on a new head"), func(t *testing.T) {
			p := newPullRequest(t)
			p.postTo(p.overtaken(overtaken, func() { p.push(second); p.post(job(second, "b", 1, 1)) }), job(first, "a", 1, 0))
			p.says("racedesk: failed", "Commit `2222222`")
		})
	}
}

// overtaken gives an address of GitHub at which something happens after that many requests, before the next arrives.
func (p *pullRequest) overtaken(after int32, happen func()) string {
	target, err := url.Parse(p.WebURL)
	if err != nil {
		p.t.Fatal(err)
	}
	var requests atomic.Int32
	slow := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if requests.Add(1) == after+1 {
			happen()
		}
		httputil.NewSingleHostReverseProxy(target).ServeHTTP(w, r)
	}))
	p.t.Cleanup(slow.Close)
	return slow.URL
}

func TestAHeadThatNoCheckNamesIsAskedFor(t *testing.T) {
	p := newPullRequest(t)
	p.SetPull(githubtest.Pull{Number: 12, Head: second, Fork: true})
	p.post(job(second, "race", 1, 1))
	p.post(job(first, "race", 1, 0))
	p.says("racedesk: failed", "Commit `2222222`")
}

func TestAMarkStaysWithinItsRoom(t *testing.T) {
	var full mark
	for i := range int64(5000) {
		full.Checks, full.Failed = append(full.Checks, i*i*7919), append(full.Failed, failure{Job: rand.Text()})
	}
	if text := full.text(); len(text) > markBytes+len(markOpening+markClosing) || len(readMark(text).Failed) == 0 {
		t.Errorf("%d bytes hold %+v", len(text), readMark(text))
	}
}

func TestASecondCommentIsDeleted(t *testing.T) {
	p := newPullRequest(t)
	p.post(job(first, "a", 1, 1))
	p.AddComment(12, githubtest.ActionsLogin, github.Marker+"made at the same moment")
	p.post(job(first, "b", 1, 0))
	p.says("`a` **failed**", "`b` **passed**")
}

func TestRerunKeepsFindingsAndReplacesMissingEvidence(t *testing.T) {
	p := newPullRequest(t)
	crashed, err := Load(t.TempDir(), ci.Job{Origin: job(first, "tsan", 1, 0).Run.Origin}, "", time.Now())
	if err != nil {
		t.Fatal(err)
	}
	crashed.Required = []string{"race"}
	if p.post(crashed) != triage.Incomplete || p.Checks(first)[0].Conclusion != "failure" {
		t.Errorf("a folder with no record gives %+v", p.Checks(first))
	}
	p.says("racedesk: incomplete", "no-record", "job-missing")
	p.post(job(first, "race", 1, 1))
	if race, tsan := p.post(job(first, "race", 2, 0)), p.post(job(first, "tsan", 2, 0)); race != triage.Failed || tsan != triage.Passed {
		t.Errorf("the second attempts give %s and %s", race, tsan)
	}
	if checks := p.Checks(first); checks[0].Conclusion != "success" || checks[1].Name != "racedesk: race" || checks[1].Conclusion != "failure" {
		t.Errorf("got %+v", checks[:2])
	}
	if body := p.says("racedesk: failed", "1 conflict").Body; strings.Contains(body, "no-record") {
		t.Errorf("the first attempt still shows:\n%s", body)
	}
}

func TestCommentKeepsEarlierFailureAndIgnoresLateResult(t *testing.T) {
	p := newPullRequest(t)
	pasted := github.Marker + "mine"
	p.AddComment(12, "outsider", pasted)
	p.post(job(first, "race", 1, 1))
	p.push(second)
	p.post(job(second, "race", 1, 0))
	p.post(job(first, "slow", 1, 1))
	comment := p.says("racedesk: passed", "Commit `2222222`", "Earlier, `race` **failed** at `1111111`: data race in race")

	p.DeleteComment(comment.ID)
	p.post(job(second, "tsan", 1, 0))
	if p.says("`race` **passed**", "`tsan` **passed**"); p.Comments(12)[0].Body != pasted {
		t.Error("somebody else's comment was edited")
	}
}

func TestRetriesAfterLostResponseOrRateLimitPostOnce(t *testing.T) {
	p := newPullRequest(t)
	p.Fail(githubtest.Fault{Operation: "checks/create", Times: 1, Status: http.StatusBadGateway, AfterWork: true})
	p.Fail(githubtest.Fault{Operation: "issues/create-comment", Times: 1, Status: http.StatusTooManyRequests, Header: http.Header{"Retry-After": {"1"}}})
	p.post(job(first, "race", 1, 0))
	if p.says("racedesk: passed"); len(p.Checks(first)) != 1 {
		t.Errorf("got %+v", p.Checks(first))
	}
}

func TestManyConflictsFitInACheck(t *testing.T) {
	p := newPullRequest(t)
	p.post(job(first, "race", 1, 500))
	p.says("### 500 conflicts", "left out")
	p.push(second)
	p.post(job(second, "race", 1, 3000))
	p.says("more conflicts are left out of this comment and its counts")
}

func TestReusedPackagesCrowdOutNoConflict(t *testing.T) {
	p, own := newPullRequest(t), job(first, "race", 1, 3)
	for range 4000 {
		own.Record.Reused = append(own.Record.Reused, triage.Reused{Package: "shop/" + rand.Text()})
	}
	p.post(own)
	p.says("### 3 conflicts")
}

func TestAMergeQueueGetsACheckAndNoComment(t *testing.T) {
	p := newPullRequest(t)
	queued := job(second, "race", 1, 0)
	queued.Run.PR = 0
	if p.post(queued); len(p.Checks(second)) != 1 || len(p.Comments(12)) != 0 {
		t.Errorf("got %+v and %+v", p.Checks(second), p.Comments(12))
	}
}

func TestARerunDoesNotReplaceAResultThatCannotBeRead(t *testing.T) {
	p := newPullRequest(t)
	listed := &github.CommitChecks{Commit: first, Heads: map[int]string{}}
	if err := p.repo(p.URL).AddJobCheck(t.Context(), listed, "race", github.Check{Title: "?", Summary: "?", State: github.Failure}, "?"); err != nil {
		t.Fatal(err)
	}
	if race, other := p.post(job(first, "race", 2, 0)), p.post(job(first, "other", 2, 0)); race != triage.Incomplete || other != triage.Passed {
		t.Errorf("the job is %s, and another %s", race, other)
	}
	p.says("racedesk: incomplete", "cannot be read")
}

func TestARerunThatCannotReadItsEarlierAttemptsIsIncomplete(t *testing.T) {
	p := newPullRequest(t)
	limit := func(times int, seconds string) {
		p.Fail(githubtest.Fault{Operation: "checks/list-for-ref", Times: times, Status: http.StatusTooManyRequests, Header: http.Header{"Retry-After": {seconds}}})
	}
	limit(-1, "3600")
	for attempt, want := range map[int]triage.Result{1: triage.Passed, 2: triage.Incomplete} {
		if verdict, err := (Poster{Repo: p.repo(p.URL)}).Post(t.Context(), job(first, "race", attempt, 0)); err == nil || verdict.Result != want {
			t.Errorf("attempt %d: %+v, %v", attempt, verdict, err)
		}
	}
	p.ClearFaults()
	limit(1, "1")
	if got := p.post(job(first, "race", 3, 0)); got != triage.Passed {
		t.Errorf("after a limit that was waited out: %s", got)
	}
}

func TestARaceThatCouldNotBePostedFailsTheRerun(t *testing.T) {
	p := newPullRequest(t)
	note, _ := job(first, "race", 1, 1).RaceAnnotation()
	p.AddFailedJob(first, note.Title, note.Message)
	if race, other := p.post(job(first, "race", 2, 0)), p.post(job(first, "other", 2, 0)); race != triage.Failed || other != triage.Passed {
		t.Errorf("the job is %s, and another %s", race, other)
	}
	p.says("racedesk: failed", "an earlier attempt reported a race")
}

func TestAPushAndItsPullRequestBothCount(t *testing.T) {
	// Which posts first, which second, and which hung.
	for _, order := range [][]int{{0, 1, 0}, {0, 1, 1}, {1, 0, 0}, {1, 0, 1}} {
		t.Run(fmt.Sprint(order), func(t *testing.T) {
			p := newPullRequest(t)
			pull, push := job(first, "race", 1, 0), job(first, "race", 1, 0)
			push.Run.PR, push.Run.RunID = 0, "push"
			both := []JobResult{pull, push}
			both[order[2]].Run.Result, both[order[2]].Run.Reasons = triage.Incomplete, []triage.Reason{{Code: triage.CodeTimeout, Message: "it hung"}}
			p.post(both[order[0]])
			p.post(both[order[1]])
			if p.says("it hung"); p.Checks(first)[0].Conclusion != "failure" {
				t.Errorf("the latest check is %+v", p.Checks(first)[0])
			}
		})
	}
}
