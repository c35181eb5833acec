package github_test

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/racedesk/racedesk/internal/github"
	"github.com/racedesk/racedesk/internal/github/githubtest"
)

var head = strings.Repeat("a", 40)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func asApp(t *testing.T) (*githubtest.GitHub, *github.Repo) {
	fake := githubtest.New(t)
	fake.SetPull(githubtest.Pull{Number: 1, Head: head})
	return fake, must(github.New(github.Config{APIURL: fake.WebURL, AppID: githubtest.AppID, PrivateKey: fake.PrivateKey})).Repo(githubtest.Repository)
}

func withToken(fake *githubtest.GitHub, token string) *github.Repo {
	return must(github.New(github.Config{APIURL: fake.URL, Token: token})).Repo(githubtest.Repository)
}

func TestOneCommentAmongOthersThatCarryTheMarker(t *testing.T) {
	fake, app := asApp(t)
	for range 120 {
		fake.AddComment(1, "outsider", github.Marker+"forged")
	}
	for i, repo := range []*github.Repo{app, withToken(fake, fake.Token), withToken(fake, fake.ActionsToken)} {
		fake.Fail(githubtest.Fault{Operation: "issues/create-comment", Times: 1, Status: 502, AfterWork: true})
		if _, err := repo.UpsertComment(t.Context(), 1, 0, "first"); err == nil {
			t.Fatal("the lost answer was no error")
		}
		id := must(repo.UpsertComment(t.Context(), 1, 0, "second"))
		must(repo.UpsertComment(t.Context(), 1, id, "second\n"))
		if edits := fake.Requests("issues/update-comment"); edits != i+1 {
			t.Errorf("%d edits, want %d", edits, i+1)
		}
		fake.DeleteComment(int(id))
		must(repo.UpsertComment(t.Context(), 1, id, "third"))
		if all := fake.Comments(1); len(all) != 121+i || all[120+i].Body != github.Marker+"third" || all[0].Body != github.Marker+"forged" {
			t.Errorf("%d comments, the last %q", len(all), all[len(all)-1].Body)
		}
	}
	if _, err := app.UpsertComment(t.Context(), 1, 0, strings.Repeat("é", 32_500)); err == nil {
		t.Error("an oversized comment was sent")
	}
}

func TestAnnotationsAreSentOnceAndClearedByANewCheckRun(t *testing.T) {
	fake, repo := asApp(t)
	check := github.Check{Commit: head, State: github.Failure, Title: "Failed", Summary: strings.Repeat("é", 40_000)}
	for line := range 120 {
		check.Annotations = append(check.Annotations, github.Annotation{Path: "a.go", Line: line + 1, Level: "failure", Title: strings.Repeat("t", 300), Message: "m"})
	}
	fake.Fail(githubtest.Fault{Operation: "checks/update", Times: 1, Status: 500, AfterWork: true})
	if repo.PutCheck(t.Context(), check) == nil {
		t.Fatal("the lost answer was no error")
	}
	must(0, errors.Join(repo.PutCheck(t.Context(), check), repo.PutCheck(t.Context(), check)))
	if runs := fake.Checks(head); len(runs) != 1 || len(runs[0].Output.Annotations) != 120 || fake.Requests("checks/update") != 2 {
		t.Fatalf("%d runs, %d annotations, %d updates", len(runs), len(runs[0].Output.Annotations), fake.Requests("checks/update"))
	}
	for _, state := range []github.State{github.Success, github.Pending} {
		must(0, repo.PutCheck(t.Context(), github.Check{Commit: head, State: state, Title: "t", Summary: "s"}))
	}
	runs := fake.Checks(head)
	if len(runs) != 3 || runs[0].Status != "in_progress" || runs[1].Conclusion != "success" || len(runs[1].Output.Annotations) != 0 {
		t.Errorf("%d runs, the latest %s", len(runs), runs[0].Status)
	}
}

func TestCheckFallsBackToCommitStatus(t *testing.T) {
	fake, app := asApp(t)
	repo, check := withToken(fake, fake.Token), github.Check{Commit: head, State: github.Failure, Title: strings.Repeat("é", 200), Summary: "s"}
	must(0, errors.Join(repo.PutCheck(t.Context(), check), repo.PutCheck(t.Context(), check)))
	if statuses := fake.Statuses(head); len(statuses) != 1 || statuses[0].State != "failure" || fake.Denied() != 1 {
		t.Fatalf("statuses: %+v", statuses)
	}
	check.State = github.Success
	fake.GrantToApp("statuses")
	if must(0, app.PutCheck(t.Context(), check)); fake.Statuses(head)[0].State != "success" {
		t.Error("the old status still blocks beside the check run")
	}
	if err := withToken(fake, fake.ReadOnlyToken).PutCheck(t.Context(), github.Check{Commit: head, State: github.Failure, Title: "t", Summary: "s"}); !github.IsForbidden(err) {
		t.Errorf("a read-only token: %v", err)
	}
}

func TestAnAppAsksForNothingThatItMayNotDo(t *testing.T) {
	fake, app := asApp(t)
	for _, state := range []github.State{github.Pending, github.Failure, github.Success} {
		must(0, app.PutCheck(t.Context(), github.Check{Commit: head, State: state, Title: "t", Summary: "s"}))
	}
	if tokens := fake.Requests("apps/create-installation-access-token"); tokens != 1 || fake.Denied() != 0 {
		t.Errorf("%d tokens were taken, and %d requests denied", tokens, fake.Denied())
	}
}

func TestRateLimitsHoldBackEveryRequest(t *testing.T) {
	fake, _ := asApp(t)
	reset := strconv.FormatInt(time.Now().Add(30*time.Minute).Unix(), 10)
	for wait, fault := range map[time.Duration]githubtest.Fault{
		10 * time.Minute: {Status: 429, Header: http.Header{"Retry-After": {"600"}}},
		20 * time.Minute: {Status: 403, Header: http.Header{"Retry-After": {"1200"}}},
		30 * time.Minute: {Status: 403, Header: http.Header{"X-Ratelimit-Remaining": {"0"}, "X-Ratelimit-Reset": {reset}}},
		time.Minute:      {Status: 403, Message: "You have exceeded a secondary rate limit."},
	} {
		fault.Times = 1
		fake.Fail(fault)
		repo, before, start := withToken(fake, fake.Token), fake.Requests(""), time.Now()
		for range 2 {
			_, err := repo.Pull(t.Context(), 1)
			if limit, ok := errors.AsType[*github.Error](err); !ok || github.IsForbidden(err) || limit.RetryAt.Sub(start).Round(time.Minute) != wait {
				t.Errorf("want to wait %s: %v", wait, err)
			}
		}
		if sent := fake.Requests("") - before; sent != 1 {
			t.Errorf("%d requests were sent", sent)
		}
	}
}

func TestTheTokenFollowsNoRedirectToAnotherHost(t *testing.T) {
	fake, app := asApp(t)
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the other host was reached") }))
	defer other.Close()
	fake.Fail(githubtest.Fault{Operation: "repos/get", Times: -1, Status: 301, Header: http.Header{"Location": {other.URL}}})
	for _, repo := range []*github.Repo{app, withToken(fake, fake.Token)} {
		if _, err := repo.DefaultBranch(t.Context()); err == nil || !strings.Contains(err.Error(), "was not followed") {
			t.Errorf("got %v", err)
		}
	}
	fake.SetWorkflow(githubtest.Workflow{ID: 9}, githubtest.Artifact{Name: "racedesk-go", Zip: "zip"}, githubtest.Artifact{Name: "coverage"})
	artifacts := must(app.Artifacts(t.Context(), 9))
	zip := must(app.Download(t.Context(), artifacts[0]))
	defer func() { _ = zip.Close() }()
	if len(artifacts) != 1 || string(must(io.ReadAll(zip))) != "zip" {
		t.Errorf("artifacts: %+v", artifacts)
	}
}

func TestWhatTheDiffDoesNotShowIsUnknown(t *testing.T) {
	fake, repo := asApp(t)
	pull := githubtest.Pull{Number: 1, Head: head, Files: []githubtest.File{
		{Path: "a.go", Patch: "@@ -1,2 +1,3 @@\n a\n-b\n+c\n+d"}, {Path: "less.go", Patch: "@@ -1,2 +1 @@\n a\n-b"}, {Path: "new.go", Previous: "old.go"},
	}}
	fake.SetPull(pull)
	change := must(repo.ChangedFiles(t.Context(), must(repo.Pull(t.Context(), 1))))
	if diff := cmp.Diff(github.Change{Files: map[string][]int{"a.go": {2, 3}, "less.go": {}, "new.go": nil, "old.go": nil}}, change); diff != "" {
		t.Error(diff)
	}
	for i := range 3000 {
		pull.Files = append(pull.Files, githubtest.File{Path: fmt.Sprint(i)})
	}
	fake.SetPull(pull)
	if change = must(repo.ChangedFiles(t.Context(), must(repo.Pull(t.Context(), 1)))); !change.Partial || change.Paths() != nil || len(change.Files) != 3001 {
		t.Errorf("%d files, partial: %t", len(change.Files), change.Partial)
	}
}

func TestFilesOwnersAndAncestry(t *testing.T) {
	fake, repo := asApp(t)
	older := strings.Repeat("b", 40)
	fake.Push(older, head)
	fake.SetFile("docs/CODEOWNERS", "* @acme/docs")
	fake.SetFile("CODEOWNERS", "* @acme/root")
	fake.SetFile("a dir/b#?.go", "text")
	if got := string(must(repo.Codeowners(t.Context(), ""))) + string(must(repo.File(t.Context(), head, "a dir/b#?.go"))); got != "* @acme/roottext" {
		t.Errorf("got %q", got)
	}
	if fake.SetFile(".github/CODEOWNERS", strings.Repeat("#", 3<<20)); must(repo.Codeowners(t.Context(), "")) != nil {
		t.Error("a file that GitHub ignores was read")
	}
	for _, path := range []string{"gone.go", "../../other/contents/x"} {
		if _, err := repo.File(t.Context(), "", path); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("%s: %v", path, err)
		}
	}
	if !must(repo.IsAncestor(t.Context(), older, head)) || must(repo.IsAncestor(t.Context(), head, older)) || must(repo.FullCommit(t.Context(), older[:7])) != older {
		t.Error("the history is misread")
	}
}

func TestSetupNamesTheMissingPermission(t *testing.T) {
	fake, app := asApp(t)
	problems := func(repo *github.Repo) (names []string) {
		for _, finding := range repo.CheckSetup(t.Context()) {
			if finding.Problem != "" {
				names = append(names, finding.Name)
			}
		}
		return names
	}
	token := withToken(fake, fake.Token)
	if got := slices.Concat(problems(app), problems(token)); got != nil {
		t.Fatalf("problems with all permissions: %v", got)
	}
	fake.Revoke("checks")
	fake.Revoke("statuses")
	if got := slices.Concat(problems(app), problems(token)); !slices.Equal(got, []string{"permission Checks: write", "permission Commit statuses: write"}) {
		t.Errorf("got %v", got)
	}
}

func TestOnlyASignedWebhookIsRead(t *testing.T) {
	fake := githubtest.New(t)
	hook := func() *http.Request { return fake.Webhook(fake.WebURL, "check_run", "rerequested", nil) }
	if event := must(github.ReadWebhook(hook(), fake.WebhookSecret)); event.Name != "check_run" || len(event.CheckRun.Commit) != 40 {
		t.Errorf("got %+v", event)
	}
	sha1, huge := hook(), hook()
	sha1.Header = http.Header{"X-Hub-Signature": {"sha1=00"}}
	huge.Body = io.NopCloser(strings.NewReader(strings.Repeat(" ", 26<<20)))
	for request, secret := range map[*http.Request]string{hook(): "", hook(): "another", sha1: fake.WebhookSecret} {
		if _, err := github.ReadWebhook(request, secret); !errors.Is(err, github.ErrUnsigned) {
			t.Errorf("secret %q: %v", secret, err)
		}
	}
	if _, err := github.ReadWebhook(huge, fake.WebhookSecret); err == nil || !strings.Contains(err.Error(), "too large") {
		t.Errorf("26 MiB: %v", err)
	}
}

func TestAnIssueIsOpenedOnceAndAPullRequestIsDoneOnlyWhenMerged(t *testing.T) {
	fake, repo := asApp(t)
	fake.SetIssue(githubtest.Issue{Number: 2, Login: "outsider", Body: "<!-- marker -->"})
	for range 2 {
		must(repo.OpenIssue(t.Context(), strings.Repeat("t", 300), "<!-- marker -->", strings.Repeat("é", 40_000), time.Now()))
	}
	if issues := fake.Issues(); len(issues) != 2 {
		t.Errorf("%d issues", len(issues))
	}
	for _, merged := range []bool{false, true} {
		fake.SetPull(githubtest.Pull{Number: 1, Closed: true, Merged: merged})
		if must(repo.Issue(t.Context(), githubtest.Repository, 1)).Done != merged {
			t.Errorf("merged: %t", merged)
		}
	}
}

func TestAnotherAppsTokenIsNotTakenForTheActionsBot(t *testing.T) {
	fake, _ := asApp(t)
	fake.AddComment(1, githubtest.ActionsLogin, github.Marker+"of Actions")
	fake.AddComment(1, githubtest.AppLogin, github.Marker+"of the App")
	for token, want := range map[string]string{fake.ActionsToken: "of Actions", fake.InstallationToken(): "of the App"} {
		if own := must(withToken(fake, token).OwnComments(t.Context(), 1)); len(own) != 1 || own[0].Body != want {
			t.Errorf("got %+v, want the one %s", own, want)
		}
	}
}

func TestOtherAppTokenUpdatesOneCommentWithoutGraphQL(t *testing.T) {
	fake, _ := asApp(t)
	fake.Revoke("graphql")
	for _, body := range []string{"first", "second"} {
		id := must(withToken(fake, fake.InstallationToken()).UpsertComment(t.Context(), 1, 0, body))
		if all := fake.Comments(1); len(all) != 1 || all[0].Body != github.Marker+body || int64(all[0].ID) != id {
			t.Fatalf("comment %d of %+v", id, all)
		}
	}
}
