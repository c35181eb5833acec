package githubtest

import (
	"maps"
	"slices"
	"strings"
	"time"
)

// state is what the repository holds.
type state struct {
	lastID int
	pulls  map[int]Pull
	// heads holds each head that a pull request has had.
	heads     map[int][]string
	comments  []*Comment
	checks    []*CheckRun
	statuses  []Status
	issues    map[int]Issue
	workflows map[int]Workflow
	artifacts []Artifact
	files     map[string]string
	history   []string
}

func newState() state {
	return state{lastID: 5000, history: []string{strings.Repeat("1", 40)}, pulls: map[int]Pull{}, heads: map[int][]string{}, issues: map[int]Issue{}, workflows: map[int]Workflow{}, files: map[string]string{}}
}

func (s *state) nextID() int {
	s.lastID++
	return s.lastID
}

// Pull is a pull request. A fork is the repository outsider/shop.
type Pull struct {
	Number               int
	Head, Branch         string
	MergedAs             string
	Fork, Closed, Merged bool
	Files                []File
}

// File is a changed file. Patch may be empty, as it is for a large one.
type File struct{ Path, Previous, Patch string }

// Comment is a comment on a pull request.
type Comment struct {
	ID, Pull    int
	Login, Body string
}

// CheckRun is a check run, with all the annotations that it was ever sent.
type CheckRun struct {
	ID                       int
	Login                    string
	Name, Status, Conclusion string
	Commit                   string `json:"head_sha"`
	ExternalID               string `json:"external_id"`
	DetailsURL               string `json:"details_url"`
	Output                   struct {
		Title, Summary, Text string
		Annotations          []Annotation
	}
}

// Annotation is a note of a check run.
type Annotation struct {
	Path, Title, Message string
	Line                 int    `json:"start_line"`
	Level                string `json:"annotation_level"`
}

// Status is a commit status.
type Status struct{ Commit, Context, State, Description string }

// Issue is an issue.
type Issue struct {
	Number             int
	Login, Title, Body string
	Closed             bool
}

// Workflow is a run of a workflow.
type Workflow struct {
	ID                    int
	Event, Commit, Branch string
	Fork, Running         bool
	// Earlier holds the conclusion of each attempt before the latest.
	Earlier []string
}

// Artifact is a zip that a workflow kept.
type Artifact struct {
	Name, Zip string
	Expired   bool

	id, workflow int
	created      time.Time
}

// SetPull opens or changes a pull request.
func (g *GitHub) SetPull(pull Pull) {
	g.locked(func() { g.pulls[pull.Number], g.heads[pull.Number] = pull, append(g.heads[pull.Number], pull.Head) })
}

// SetIssue opens or changes an issue.
func (g *GitHub) SetIssue(issue Issue) { g.locked(func() { g.issues[issue.Number] = issue }) }

// SetFile puts a file on the default branch.
func (g *GitHub) SetFile(path, text string) { g.locked(func() { g.files[path] = text }) }

// Push adds commits to the default branch, main.
func (g *GitHub) Push(commits ...string) {
	g.locked(func() { g.history = append(g.history, commits...) })
}

// SetWorkflow starts or changes a run of a workflow, and adds artifacts to it.
func (g *GitHub) SetWorkflow(workflow Workflow, artifacts ...Artifact) {
	g.locked(func() {
		g.workflows[workflow.ID] = workflow
		for _, artifact := range artifacts {
			artifact.id, artifact.workflow, artifact.created = g.nextID(), workflow.ID, time.Now()
			g.artifacts = slices.Insert(g.artifacts, 0, artifact)
		}
	})
}

// DeleteWorkflow deletes a workflow run with its artifacts.
func (g *GitHub) DeleteWorkflow(id int) {
	g.locked(func() {
		delete(g.workflows, id)
		g.artifacts = slices.DeleteFunc(g.artifacts, func(artifact Artifact) bool { return artifact.workflow == id })
	})
}

// AddFailedJob adds the check run that Actions itself makes for a job, with an error annotation.
func (g *GitHub) AddFailedJob(commit, title, message string) {
	g.locked(func() {
		run := &CheckRun{ID: g.nextID(), Login: ActionsLogin, Name: "job", Status: "completed", Conclusion: "failure", Commit: commit}
		run.Output.Annotations = []Annotation{{Path: ".github", Line: 1, Level: "failure", Title: title, Message: message}}
		g.checks = append(g.checks, run)
	})
}

// AddComment comments as anybody.
func (g *GitHub) AddComment(pull int, login, body string) {
	g.locked(func() { g.comments = append(g.comments, &Comment{g.nextID(), pull, login, body}) })
}

// DeleteComment deletes a comment, as a maintainer may.
func (g *GitHub) DeleteComment(id int) { g.locked(func() { g.deleteComment(id) }) }

func (s *state) deleteComment(id int) {
	s.comments = slices.DeleteFunc(s.comments, func(comment *Comment) bool { return comment.ID == id })
}

// Comments returns the comments on a pull request, oldest first.
func (g *GitHub) Comments(pull int) (comments []Comment) {
	g.locked(func() { comments = g.commentsOn(pull) })
	return comments
}

func (s *state) commentsOn(pull int) (comments []Comment) {
	for _, comment := range s.comments {
		if comment.Pull == pull {
			comments = append(comments, *comment)
		}
	}
	return comments
}

// Checks returns the check runs of a commit, newest first.
func (g *GitHub) Checks(commit string) (runs []CheckRun) {
	g.locked(func() { runs = g.checksOn(commit) })
	return runs
}

func (s *state) checksOn(commit string) (runs []CheckRun) {
	for _, run := range slices.Backward(s.checks) {
		if run.Commit == commit {
			runs = append(runs, *run)
		}
	}
	return runs
}

// Statuses returns the statuses of a commit, newest first.
func (g *GitHub) Statuses(commit string) (statuses []Status) {
	g.locked(func() { statuses = g.statusesOn(commit) })
	return statuses
}

func (s *state) statusesOn(commit string) []Status {
	return slices.DeleteFunc(slices.Clone(s.statuses), func(status Status) bool { return status.Commit != commit })
}

// Issues returns the issues, by number.
func (g *GitHub) Issues() (issues []Issue) {
	g.locked(func() { issues = byNumber(g.issues) })
	return issues
}

func byNumber[T any](items map[int]T) (sorted []T) {
	for _, number := range slices.Sorted(maps.Keys(items)) {
		sorted = append(sorted, items[number])
	}
	return sorted
}
