package githubtest

import (
	"hash/crc32"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

type route struct {
	method, path, permission string
	handle                   func(*GitHub, *call) (int, any)
}

const (
	// asApp is the permission of the routes that take the App's own signed token.
	asApp       = "app"
	repoPath    = "/repos/{owner}/{repo}"
	pullPath    = repoPath + "/pulls/{pull_number}"
	issuePath   = repoPath + "/issues/{issue_number}"
	commentPath = repoPath + "/issues/comments/{comment_id}"
	checkPath   = repoPath + "/check-runs/{check_run_id}"
	runPath     = repoPath + "/actions/runs/{run_id}"
	statusPath  = repoPath + "/statuses/{sha}"
)

var routes = []route{
	{"GET", "/app", asApp, func(g *GitHub, c *call) (int, any) { return 200, g.like(c, object{"id": AppID, "slug": "racedesk"}) }},
	{"GET", repoPath + "/installation", asApp, (*GitHub).getInstallation},
	{"POST", "/app/installations/{installation_id}/access_tokens", asApp, func(g *GitHub, _ *call) (int, any) {
		return 201, object{"token": g.appToken, "expires_at": time.Now().Add(time.Hour)}
	}},
	{"GET", "/user", "", (*GitHub).getUser},
	{"GET", "/users/{username}", "", (*GitHub).getUser},
	{"GET", repoPath, "", (*GitHub).getRepository},
	{"GET", repoPath + "/contents/{path}", "contents", (*GitHub).getFile},
	{"GET", repoPath + "/commits/{ref}", "contents", (*GitHub).getCommit},
	{"GET", repoPath + "/compare/{basehead}", "contents", (*GitHub).compare},
	{"GET", repoPath + "/pulls", "pull_requests", (*GitHub).listPulls},
	{"GET", pullPath, "pull_requests", (*GitHub).getPull},
	{"PATCH", pullPath, "pull_requests", (*GitHub).getPull},
	{"GET", pullPath + "/files", "pull_requests", (*GitHub).listFiles},
	{"GET", issuePath + "/comments", "pull_requests", (*GitHub).listComments},
	{"POST", issuePath + "/comments", "pull_requests", (*GitHub).onComment},
	{"GET", commentPath, "pull_requests", (*GitHub).onComment},
	{"PATCH", commentPath, "pull_requests", (*GitHub).onComment},
	{"DELETE", commentPath, "pull_requests", (*GitHub).onComment},
	{"GET", repoPath + "/issues", "issues", func(g *GitHub, c *call) (int, any) { return 200, page(c, byNumber(g.issues), g.showIssue) }},
	{"POST", repoPath + "/issues", "issues", (*GitHub).createIssue},
	{"GET", issuePath, "issues", (*GitHub).getIssue},
	{"POST", repoPath + "/check-runs", "checks", (*GitHub).putCheck},
	{"PATCH", checkPath, "checks", (*GitHub).putCheck},
	{"GET", checkPath + "/annotations", "checks", (*GitHub).listAnnotations},
	{"GET", repoPath + "/commits/{ref}/check-runs", "checks", (*GitHub).listChecks},
	{"POST", statusPath, "statuses", (*GitHub).createStatus},
	{"GET", repoPath + "/commits/{ref}/statuses", "statuses", (*GitHub).listStatuses},
	{"GET", runPath, "actions", (*GitHub).getWorkflow},
	{"GET", runPath + "/attempts/{attempt_number}", "actions", (*GitHub).getWorkflow},
	{"GET", runPath + "/artifacts", "actions", (*GitHub).listArtifacts},
	{"GET", repoPath + "/actions/artifacts", "actions", (*GitHub).listArtifacts},
	{"GET", repoPath + "/actions/artifacts/{artifact_id}/{archive_format}", "actions", func(g *GitHub, c *call) (int, any) {
		c.header.Set("Location", g.storage+"/"+c.PathValue("artifact_id"))
		return http.StatusFound, []byte{}
	}},
}

// like gives the description's example of the call's reply, with changes.
func (g *GitHub) like(c *call, changes object) object {
	return example(g.spec, c.Method, c.route.path, changes)
}

func user(login string) object {
	return object{"user_view_type": "public", "login": login, "id": crc32.ChecksumIEEE([]byte(login)) >> 1}
}

func (g *GitHub) getUser(c *call) (int, any) {
	if login := c.PathValue("username"); login != "" {
		return 200, g.like(c, user(login))
	}
	if c.login != TokenLogin {
		return refusal(http.StatusForbidden, "Resource not accessible by integration")
	}
	return 200, example(g.spec, "GET", "/users/{username}", user(c.login))
}

func (g *GitHub) getInstallation(c *call) (int, any) {
	installation := g.like(c, object{"id": 1, "account": nil, "events": []string{"workflow_run", "pull_request", "merge_group", "issue_comment", "issues"}})
	permissions := object{}
	for permission, level := range g.grants[g.appToken] {
		if !g.revoked[permission] {
			permissions[permission] = level
		}
	}
	installation["permissions"] = permissions
	return 200, installation
}

func (g *GitHub) getRepository(c *call) (int, any) {
	shown := g.like(c, object{"id": repoID, "default_branch": "main", "language": "Go"})
	// The example's copies of other repositories do not fit their own schema.
	for _, name := range []string{"source", "parent", "template_repository"} {
		delete(shown, name)
	}
	return 200, shown
}

func (g *GitHub) getFile(c *call) (int, any) {
	text, found := g.files[c.PathValue("path")]
	if !found || !strings.Contains(c.Header.Get("Accept"), "raw") {
		return notFound()
	}
	return 200, []byte(text)
}

func (g *GitHub) getCommit(c *call) (int, any) {
	known := slices.Clone(g.history)
	if c.PathValue("ref") == "heads/main" {
		c.SetPathValue("ref", known[len(known)-1])
	}
	for _, pull := range g.pulls {
		known = append(known, pull.Head)
	}
	for _, commit := range known {
		if strings.HasPrefix(commit, c.PathValue("ref")) {
			return 200, g.like(c, object{"sha": commit, "files": []object{}})
		}
	}
	return refusal(http.StatusUnprocessableEntity, "No commit found for SHA")
}

func (g *GitHub) compare(c *call) (int, any) {
	place := func(ref string) int {
		if strings.TrimPrefix(ref, "refs/heads/") == "main" {
			return len(g.history) - 1
		}
		return slices.Index(g.history, ref)
	}
	base, head, _ := strings.Cut(c.PathValue("basehead"), "...")
	status := "behind"
	switch from, to := place(base), place(head); {
	case from < 0 || to < 0:
		status = "diverged"
	case from == to:
		status = "identical"
	case from < to:
		status = "ahead"
	}
	return 200, g.like(c, object{"status": status, "files": []object{}})
}

func repository(fork bool) object {
	if fork {
		return object{"id": repoID + 1, "owner": user("outsider")}
	}
	return object{"id": repoID, "owner": user("acme")}
}

func (g *GitHub) showPull(c *call, pull Pull) object {
	return g.like(c, object{
		"number": pull.Number, "state": stateOf(pull.Closed), "changed_files": len(pull.Files), "merged": pull.Merged, "labels": []object{}, "requested_teams": []object{},
		"merge_commit_sha": pull.MergedAs,
		"head":             object{"sha": pull.Head, "ref": pull.Branch, "repo": repository(pull.Fork)}, "base": object{"ref": "main", "repo": repository(false)},
	})
}

func stateOf(closed bool) string { return map[bool]string{true: "closed", false: "open"}[closed] }

func (g *GitHub) getPull(c *call) (int, any) {
	pull, found := g.pulls[c.number("pull_number")]
	if !found {
		return notFound()
	}
	return 200, g.showPull(c, pull)
}

func (g *GitHub) listPulls(c *call) (int, any) {
	state, head := c.FormValue("state"), c.FormValue("head")
	pulls := slices.DeleteFunc(byNumber(g.pulls), func(pull Pull) bool {
		owner := map[bool]string{true: "outsider:", false: "acme:"}[pull.Fork]
		return (state != "all" && pull.Closed) || (head != "" && head != owner+pull.Branch)
	})
	return 200, page(c, pulls, func(pull Pull) object { return g.showPull(c, pull) })
}

func (g *GitHub) listFiles(c *call) (int, any) {
	files := g.pulls[c.number("pull_number")].Files
	return 200, page(c, files[:min(len(files), 3000)], func(file File) object {
		shown := g.like(c, object{"filename": file.Path, "patch": file.Patch})
		if file.Patch == "" {
			delete(shown, "patch")
		}
		if file.Previous != "" {
			shown["previous_filename"], shown["status"] = file.Previous, "renamed"
		}
		return shown
	})
}

func (g *GitHub) getWorkflow(c *call) (int, any) {
	run, found := g.workflows[c.number("run_id")]
	if !found {
		return notFound()
	}
	attempt, conclusion := len(run.Earlier)+1, any(nil)
	if asked := c.number("attempt_number"); asked > 0 && asked < attempt {
		attempt, conclusion, run.Running = asked, run.Earlier[asked-1], false
	}
	return 200, g.like(c, object{
		"run_attempt": attempt, "conclusion": conclusion,
		"id": run.ID, "event": run.Event, "head_sha": run.Commit, "head_branch": run.Branch, "pull_requests": []object{},
		"status":     map[bool]string{true: "in_progress", false: "completed"}[run.Running],
		"repository": repository(false), "head_repository": repository(run.Fork),
	})
}

func (g *GitHub) listArtifacts(c *call) (int, any) {
	artifacts := slices.DeleteFunc(slices.Clone(g.artifacts), func(a Artifact) bool {
		return c.PathValue("run_id") != "" && c.PathValue("run_id") != strconv.Itoa(a.workflow)
	})
	return 200, object{"total_count": len(artifacts), "artifacts": page(c, artifacts, func(a Artifact) object {
		return overlay(g.like(c, nil)["artifacts"].([]any)[0], object{
			"id": a.id, "name": a.Name, "expired": a.Expired, "created_at": a.created, "workflow_run": object{"id": a.workflow, "head_sha": g.workflows[a.workflow].Commit},
		})
	})}
}
