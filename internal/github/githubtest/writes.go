package githubtest

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"
)

func tooLong(what string) (int, any) {
	return refusal(http.StatusUnprocessableEntity, "Validation Failed: "+what+" is too long")
}

func (g *GitHub) showComment(comment Comment) object {
	return example(g.spec, "GET", commentPath, object{"id": comment.ID, "body": comment.Body, "user": user(comment.Login)})
}

func (g *GitHub) listComments(c *call) (int, any) {
	return 200, page(c, g.commentsOn(c.number("issue_number")), g.showComment)
}

// onComment lets a token edit anybody's comment, as GitHub lets one that has write access.
func (g *GitHub) onComment(c *call) (int, any) {
	var sent struct{ Body string }
	if c.decode(&sent); len(sent.Body) > 65536 {
		return tooLong("body")
	}
	if _, exists := g.pulls[c.number("issue_number")]; exists {
		comment := &Comment{g.nextID(), c.number("issue_number"), c.login, sent.Body}
		g.comments = append(g.comments, comment)
		return 201, g.showComment(*comment)
	}
	i := slices.IndexFunc(g.comments, func(comment *Comment) bool { return comment.ID == c.number("comment_id") })
	switch {
	case i < 0:
		return notFound()
	case c.Method == http.MethodDelete:
		g.deleteComment(g.comments[i].ID)
		return 204, []byte{}
	case c.Method == http.MethodPatch:
		g.comments[i].Body = sent.Body
	}
	return 200, g.showComment(*g.comments[i])
}

func (g *GitHub) showIssue(issue Issue) object {
	shown := example(g.spec, "POST", repoPath+"/issues", object{
		"number": issue.Number, "title": issue.Title, "body": issue.Body, "state": stateOf(issue.Closed), "user": user(issue.Login), "labels": []object{},
		"html_url": fmt.Sprintf("%s/%s/issues/%d", g.WebURL, Repository, issue.Number),
	})
	delete(shown, "pull_request")
	return shown
}

func (g *GitHub) getIssue(c *call) (int, any) {
	if pull, found := g.pulls[c.number("issue_number")]; found {
		shown := g.showIssue(Issue{Number: pull.Number, Closed: pull.Closed})
		shown["pull_request"] = object{
			"url": nil, "html_url": nil, "diff_url": nil, "patch_url": nil, "merged_at": map[bool]any{true: "2026-01-02T03:04:05Z"}[pull.Merged],
		}
		return 200, shown
	}
	if issue, found := g.issues[c.number("issue_number")]; found {
		return 200, g.showIssue(issue)
	}
	return notFound()
}

func (g *GitHub) createIssue(c *call) (int, any) {
	issue := Issue{Number: g.nextID(), Login: c.login}
	if c.decode(&issue); len(issue.Body) > 65536 || utf8.RuneCountInString(issue.Title) > 256 {
		return tooLong("the title or the body")
	}
	g.issues[issue.Number] = issue
	return 201, g.showIssue(issue)
}

func (g *GitHub) showCheck(run CheckRun) object {
	app := object{"id": AppID, "slug": "racedesk"}
	if run.Login != AppLogin {
		app = object{"id": 15368, "slug": "github-actions"}
	}
	shown := example(g.spec, "PATCH", checkPath, object{
		"id": run.ID, "name": run.Name, "head_sha": run.Commit, "external_id": run.ExternalID, "details_url": run.DetailsURL,
		"status": run.Status, "conclusion": run.Conclusion, "app": app, "pull_requests": g.pullsOf(run.Commit),
		"output": object{"title": run.Output.Title, "summary": run.Output.Summary, "text": run.Output.Text, "annotations_count": len(run.Output.Annotations)},
	})
	if run.Conclusion == "" {
		shown["conclusion"] = nil
	}
	return shown
}

// pullsOf gives the open pull requests of the branch that a commit was pushed to, with their heads of today.
func (g *GitHub) pullsOf(commit string) []object {
	shown := []object{}
	for _, pull := range byNumber(g.pulls) {
		if !pull.Fork && !pull.Closed && slices.Contains(g.heads[pull.Number], commit) {
			repo := object{"id": repoID, "name": "shop", "url": g.URL + "/repos/" + Repository}
			shown = append(shown, object{
				"id": pull.Number, "number": pull.Number, "url": fmt.Sprintf("%s/pulls/%d", repo["url"], pull.Number),
				"head": object{"ref": pull.Branch, "sha": pull.Head, "repo": repo}, "base": object{"ref": "main", "sha": g.history[0], "repo": repo},
			})
		}
	}
	return shown
}

func (g *GitHub) findCheck(c *call) int {
	return slices.IndexFunc(g.checks, func(run *CheckRun) bool { return run.ID == c.number("check_run_id") })
}

// putCheck appends annotations, and never takes a conclusion back.
func (g *GitHub) putCheck(c *call) (int, any) {
	run, i := CheckRun{ID: g.nextID(), Login: c.login, Status: "queued"}, g.findCheck(c)
	if i >= 0 {
		run = *g.checks[i]
	}
	if c.Method == http.MethodPatch && (i < 0 || run.Login != c.login) {
		return notFound()
	}
	before := slices.Clone(run.Output.Annotations)
	run.Output.Annotations = nil
	c.decode(&run)
	long := func(a Annotation) bool { return utf8.RuneCountInString(a.Title) > 255 || len(a.Message) > 64<<10 }
	if len(run.Output.Summary) > 65535 || len(run.Output.Text) > 65535 || slices.ContainsFunc(run.Output.Annotations, long) {
		return tooLong("the output")
	}
	if len(run.Commit) != 40 {
		return refusal(http.StatusUnprocessableEntity, "No commit found for SHA")
	}
	if run.Output.Annotations = append(before, run.Output.Annotations...); run.Conclusion != "" {
		run.Status = "completed"
	}
	if i >= 0 {
		g.checks[i] = &run
		return 200, g.showCheck(run)
	}
	g.checks = append(g.checks, &run)
	return 201, g.showCheck(run)
}

func (g *GitHub) listChecks(c *call) (int, any) {
	seen := map[string]bool{}
	runs := slices.DeleteFunc(g.checksOn(c.PathValue("ref")), func(run CheckRun) bool {
		older := seen[run.Login+run.Name] && c.FormValue("filter") != "all"
		seen[run.Login+run.Name] = true
		return older || (c.FormValue("check_name") != "" && c.FormValue("check_name") != run.Name)
	})
	return 200, object{"total_count": len(runs), "check_runs": page(c, runs, g.showCheck)}
}

func (g *GitHub) listAnnotations(c *call) (int, any) {
	i := g.findCheck(c)
	if i < 0 {
		return notFound()
	}
	return 200, page(c, g.checks[i].Output.Annotations, func(a Annotation) object {
		return g.like(c, object{"path": a.Path, "start_line": a.Line, "end_line": a.Line, "annotation_level": a.Level, "title": a.Title, "message": a.Message})
	})
}

func (g *GitHub) showStatus(status Status) object {
	return example(g.spec, "POST", statusPath, object{"context": status.Context, "state": status.State, "description": status.Description})
}

func (g *GitHub) createStatus(c *call) (int, any) {
	status := Status{Commit: c.PathValue("sha")}
	if c.decode(&status); utf8.RuneCountInString(status.Description) > 140 {
		return tooLong("description")
	}
	if strings.Trim(status.Commit, "0") == "" || len(status.Commit) != 40 || len(g.statusesOn(status.Commit)) >= 1000 {
		return refusal(http.StatusUnprocessableEntity, "Validation Failed")
	}
	g.statuses = slices.Insert(g.statuses, 0, status)
	return 201, g.showStatus(status)
}

func (g *GitHub) listStatuses(c *call) (int, any) {
	return 200, page(c, g.statusesOn(c.PathValue("ref")), g.showStatus)
}
