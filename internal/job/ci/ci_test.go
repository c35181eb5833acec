package ci

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/racedesk/racedesk/internal/test/testenv"
	"github.com/racedesk/racedesk/triage"
	"github.com/racedesk/racedesk/views"
)

const (
	head, merge, base = "aaaaaaa", "bbbbbbb", "ccccccc"

	onActions   = "GITHUB_ACTIONS=true;GITHUB_REPOSITORY=acme/shop;GITHUB_RUN_ID=7;GITHUB_RUN_ATTEMPT=2;GITHUB_JOB=race;GITHUB_SHA=" + merge
	onPull      = onActions + ";GITHUB_EVENT_NAME=pull_request;GITHUB_REF=refs/pull/12/merge;GITHUB_HEAD_REF=fix;GITHUB_BASE_REF=main"
	onGitLab    = "GITLAB_CI=true;CI_PROJECT_PATH=acme/shop;CI_PIPELINE_ID=7;CI_JOB_NAME=race;CI_JOB_ID=90;CI_COMMIT_SHA=" + merge
	onBuildkite = "BUILDKITE=true;BUILDKITE_REPO=git@github.com:acme/shop.git;BUILDKITE_BUILD_ID=7;BUILDKITE_RETRY_COUNT=1;BUILDKITE_LABEL=race"
)

func detect(t *testing.T, variables, event string) Job {
	t.Helper()
	env := map[string]string{"GITHUB_EVENT_PATH": filepath.Join(t.TempDir(), "event.json")}
	if event != "" {
		testenv.WriteFiles(t, filepath.Dir(env["GITHUB_EVENT_PATH"]), map[string]string{"event.json": event})
	}
	for variable := range strings.SplitSeq(variables, ";") {
		name, value, _ := strings.Cut(variable, "=")
		env[name] = value
	}
	return Detect(func(name string) string { return env[name] })
}

func pullEvent(repository string) string {
	return `{"pull_request": {"number": 12, "base": {"sha": "ccccccc"}, "head": {"sha": "aaaaaaa", "ref": "fix", "repo": ` + repository + `}}}`
}

func TestTheBasesOfAPush(t *testing.T) {
	const (
		zeros    = "0000000000000000000000000000000000000000"
		toMain   = onActions + ";GITHUB_EVENT_NAME=push;GITHUB_REF=refs/heads/main"
		toTopic  = onActions + ";GITHUB_EVENT_NAME=push;GITHUB_REF=refs/heads/topic"
		toStable = toTopic + ";GITHUB_REF_PROTECTED=true"
		onMain   = onGitLab + ";CI_COMMIT_BRANCH=main;CI_DEFAULT_BRANCH=main"
	)
	after := func(before string) string {
		return `{"before": "` + before + `", "commits": [{"id": "aaaaaaa"}, {"id": "bbbbbbb"}], "repository": {"default_branch": "main"}}`
	}
	for name, c := range map[string]struct{ variables, event, want string }{
		"the default branch":     {toMain, after(base), "ccccccc aaaaaaa^"},
		"a protected branch":     {toStable, after(base), "ccccccc aaaaaaa^"},
		"a topic branch":         {toTopic, after(base), "origin/main"},
		"a new protected branch": {toStable, after(zeros), "origin/main"},
		"the first push":         {toMain, after(zeros), "HEAD"},
		"no event file":          {toStable, "", "origin/HEAD"},
		"a tag":                  {toMain + ";GITHUB_REF=refs/tags/v1", after(zeros), "HEAD"},
		"a schedule":             {toMain + ";GITHUB_EVENT_NAME=schedule", `{"repository": {"default_branch": "main"}}`, "HEAD"},
		"a pull request":         {onPull, `{"before": "ccccccc"}`, ""},
		"GitLab, a push":         {onMain + ";CI_PIPELINE_SOURCE=push;CI_COMMIT_BEFORE_SHA=" + base, "", base},
		"GitLab, a schedule":     {onMain + ";CI_PIPELINE_SOURCE=schedule;CI_COMMIT_BEFORE_SHA=" + zeros, "", "HEAD"},
	} {
		if got := strings.Join(detect(t, c.variables, c.event).PushBases, " "); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestDetect(t *testing.T) {
	own, fork := pullEvent(`{"full_name": "acme/shop"}`), pullEvent(`{"full_name": "other/shop"}`)
	type o = triage.Origin
	for name, c := range map[string]struct {
		variables, event, base string
		want                   triage.Origin
	}{
		"a push":                 {onActions + ";GITHUB_EVENT_NAME=push;GITHUB_REF=refs/heads/main", `{}`, "", o{Commit: merge, Branch: "main"}},
		"a tag called main":      {onActions + ";GITHUB_EVENT_NAME=push;GITHUB_REF=refs/tags/main", "", "", o{Commit: merge}},
		"a pull request":         {onPull, own, base, o{Commit: head, TestedCommit: merge, Branch: "fix", PR: 12}},
		"no event file":          {onPull, "", "origin/main", o{Commit: merge, Branch: "fix", PR: 12}},
		"a broken event file":    {onPull, own[:30], "origin/main", o{Commit: merge, Branch: "fix", PR: 12}},
		"a fork":                 {onPull, fork, base, o{Commit: head, TestedCommit: merge, Branch: "fix", PR: 12, Trust: triage.Fork}},
		"a deleted fork":         {onPull, pullEvent("null"), base, o{Commit: head, TestedCommit: merge, Branch: "fix", PR: 12, Trust: triage.Fork}},
		"pull_request_target":    {onActions + ";GITHUB_EVENT_NAME=pull_request_target;GITHUB_REF=refs/heads/main", own, base, o{Trust: triage.Relayed}},
		"workflow_run":           {onActions + ";GITHUB_EVENT_NAME=workflow_run;GITHUB_REF=refs/heads/main", "", "", o{Trust: triage.Relayed}},
		"a merge queue":          {onActions + ";GITHUB_EVENT_NAME=merge_group;GITHUB_REF=refs/heads/q", `{"merge_group": {"base_sha": "ccccccc"}}`, base, o{Commit: merge, Branch: "q", Trust: triage.Queued}},
		"a matrix leg":           {onActions + `;GITHUB_EVENT_NAME=push;RACEDESK_MATRIX={"os": "mac", "go": 1.26, "c": { "a": 1 }}`, "", "", o{Commit: merge, Job: `race (mac, 1.26, {"a":1})`}},
		"no matrix":              {onActions + ";GITHUB_EVENT_NAME=push;RACEDESK_MATRIX=null", "", "", o{Commit: merge}},
		"GitLab, a branch":       {onGitLab + ";CI_COMMIT_BRANCH=main;CI_JOB_RETRY_COUNT=1", "", "", o{Commit: merge, Branch: "main"}},
		"older GitLab, a tag":    {onGitLab + ";CI_COMMIT_TAG=main;CI_COMMIT_REF_NAME=main", "", "", o{Commit: merge, RunID: "7.90", Attempt: -1}},
		"GitLab, merged results": {onGitLab + ";CI_JOB_RETRY_COUNT=1;CI_MERGE_REQUEST_IID=12;CI_MERGE_REQUEST_SOURCE_BRANCH_SHA=aaaaaaa;CI_MERGE_REQUEST_TARGET_BRANCH_SHA=ccccccc;CI_MERGE_REQUEST_SOURCE_PROJECT_PATH=other/shop", "", base, o{Commit: head, TestedCommit: merge, PR: 12, Trust: triage.Fork}},
		"Buildkite, a branch":    {onBuildkite + ";BUILDKITE_COMMIT=HEAD;BUILDKITE_BRANCH=main;BUILDKITE_PULL_REQUEST=false;BUILDKITE_PARALLEL_JOB=0;BUILDKITE_PARALLEL_JOB_COUNT=3", "", "", o{Branch: "main", Job: "race 1/3"}},
		"Buildkite, a pull":      {onBuildkite + ";BUILDKITE_COMMIT=aaaaaaa;BUILDKITE_PULL_REQUEST=12;BUILDKITE_PULL_REQUEST_BASE_BRANCH=main;BUILDKITE_PULL_REQUEST_REPO=git://github.com/acme/shop.git", "", "origin/main", o{Commit: head, PR: 12}},
	} {
		want := Job{Origin: o{RunID: "7", Attempt: 2, Job: "race"}}.Fill(c.want)
		want.Attempt = max(0, want.Attempt)
		job := detect(t, c.variables, c.event)
		if diff := cmp.Diff(want, job.Origin); diff != "" || job.Base != c.base || job.Project != "acme/shop" {
			t.Errorf("%s: project %q, base %q\n%s", name, job.Project, job.Base, diff)
		}
	}
	if job := detect(t, "CI=true;GITHUB_SHA="+head, ""); job.Origin != (o{}) || job.Actions {
		t.Errorf("outside CI: %+v", job)
	}
	if long := strings.Repeat("界", 100); jobName(long+"a") == jobName(long+"b") || len(jobName(long)) > maxJobName {
		t.Errorf("long names of legs give %q", jobName(long))
	}
}

func TestFlagsWinOverTheRecordAndTheRecordOverCI(t *testing.T) {
	job := detect(t, onPull, pullEvent(`{"full_name": "acme/shop"}`))
	type o = triage.Origin
	for name, c := range map[string]struct {
		flags  triage.Origin
		record *triage.Record
		want   triage.Origin
	}{
		"a log and flags":      {o{Commit: base, Job: "mine"}, nil, o{Commit: base, Branch: "fix", PR: 12, RunID: "7", Attempt: 2, Job: "mine"}},
		"another job's folder": {o{}, &triage.Record{Format: 1, Commit: head, RunID: "6", Attempt: 1, Job: "tsan"}, o{Commit: head, Branch: "fix", PR: 12, RunID: "6", Attempt: 1, Job: "tsan"}},
		"run in a container":   {o{}, &triage.Record{Format: 1, Commit: merge, RunID: "local-1"}, job.Origin},
		"another commit's":     {o{}, &triage.Record{Commit: base}, o{}},
	} {
		if diff := cmp.Diff(c.want, job.FillUpload(c.flags, c.record)); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
}

func TestTheCheckoutSaysWhatWasTested(t *testing.T) {
	repo := testenv.NewRepo(t, nil)
	repo.Git(t, "switch", "-qc", "fix")
	tip := repo.Commit(t, map[string]string{"a": "1"})
	repo.Git(t, "switch", "-q", "main")
	main := repo.Commit(t, map[string]string{"b": "1"})
	repo.Git(t, "merge", "-q", "--no-edit", "fix")
	merged := repo.Git(t, "rev-parse", "HEAD")
	variables, event := onPull+";GITHUB_SHA="+merged, strings.Replace(pullEvent(`{"full_name": "acme/shop"}`), head, tip, 1)

	if job := detect(t, variables, "").InCheckout(t.Context(), repo.Dir); job.Origin.Commit != tip || job.Origin.TestedCommit != merged || job.Base != main {
		t.Errorf("the merge, with no event file: %+v", job)
	}
	repo.Git(t, "checkout", "-q", tip)
	if job := detect(t, variables, event).InCheckout(t.Context(), repo.Dir); job.Origin.Commit != tip || job.Origin.TestedCommit != "" {
		t.Errorf("the head itself: %+v", job)
	}
	if job := detect(t, onActions+";GITHUB_EVENT_NAME=schedule", "").InCheckout(t.Context(), repo.Dir); job.Origin.Trust != triage.Relayed || len(job.Warnings) != 1 {
		t.Errorf("some other commit: %+v", job)
	}
	for project, want := range map[string]string{"acme/shop": "origin/main", "acme/client": ""} {
		repo.Git(t, "config", "remote.origin.url", "https://example.com/"+project)
		if job := detect(t, onPull, "").InCheckout(t.Context(), repo.Dir); job.Base != want {
			t.Errorf("a checkout of %s has the base %q", project, job.Base)
		}
	}
}

func TestAnnotationsAreEscaped(t *testing.T) {
	var out strings.Builder
	Annotate(&out, views.Annotation{Path: "a,b:c%.go", Line: 3, Level: "failure", Title: "x::y\n", Message: "50%\n::error::##[group]"})
	if want := "::error file=a%2Cb%3Ac%25.go,line=3,title=x%3A%3Ay%0A::50%25%0A: :error::## [group]\n"; out.String() != want {
		t.Errorf("got %q, want %q", out.String(), want)
	}
}

func TestAStepKeepsToGitHubsLimits(t *testing.T) {
	run := triage.Run{Result: triage.Incomplete}
	for range 30 {
		run.Reasons = append(run.Reasons, triage.Reason{Code: triage.CodeCrashed, Message: "it crashed"})
	}
	path, earlier := filepath.Join(t.TempDir(), "summary"), strings.Repeat("x", maxSummary-10)
	testenv.WriteFiles(t, filepath.Dir(path), map[string]string{"summary": earlier})
	var out strings.Builder
	err := Publish(&out, path, Job{}.Report(views.ReportedRun{Run: run}))
	if kept, _ := os.ReadFile(path); err == nil || string(kept) != earlier || strings.Count(out.String(), "::error title=") != 10 {
		t.Errorf("error %v, a summary of %d bytes, and\n%s", err, len(kept), out.String())
	}
}
