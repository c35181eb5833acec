package server

import (
	"net/http"
	"strings"
	"time"

	"github.com/a-h/templ"
	"github.com/labstack/echo/v4"

	"github.com/racedesk/racedesk/internal/service/githubsync"
	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/internal/text/refusal"
	"github.com/racedesk/racedesk/views"
)

// issueTimeout is how long a request waits for its issue, before it answers that it is on its way.
const issueTimeout = 5 * time.Second

func (s *Server) routeIssues() {
	s.route(http.MethodGet, "/api/v1/clusters/:id/issue", readEvidence, clusterInPath, s.getIssue)
	s.route(http.MethodPost, "/api/v1/clusters/:id/issue", doTriage, clusterInPath, s.postIssue)
	s.route(http.MethodPost, "/clusters/:id/issue", doTriage, clusterInPath, func(c echo.Context, about subject) error {
		if _, err := s.openIssue(c, about); err != nil {
			return err
		}
		return c.Redirect(http.StatusSeeOther, about.cluster.Path()+"#issue")
	})
}

func (s *Server) onGitHub(about subject) bool {
	return s.github != nil && strings.Count(about.project.Name, "/") == 1
}

func (s *Server) issueOf(about subject) (views.IssueStatus, error) {
	return store.Read(s.store, func(tx *store.Tx) (views.IssueStatus, error) {
		return githubsync.IssueOf(tx, about.project, about.cluster.ID)
	})
}

func (s *Server) issueSection(_ echo.Context, about subject) (templ.Component, error) {
	issue, err := s.issueOf(about)
	if err != nil || (issue.State == "" && (!s.onGitHub(about) || !about.may(doTriage))) {
		return nil, err
	}
	return views.IssueSection(about.cluster, issue), nil
}

func (s *Server) getIssue(c echo.Context, about subject) error {
	issue, err := s.issueOf(about)
	if err != nil {
		return err
	}
	if issue.State == "" {
		return refusal.NotFound.Errorf("no issue was opened from cluster %s", about.cluster.ID)
	}
	return c.JSON(http.StatusOK, issue)
}

func (s *Server) postIssue(c echo.Context, about subject) error {
	issue, err := s.openIssue(c, about)
	if err != nil {
		return err
	}
	if issue.State == views.IssuePending {
		return c.JSON(http.StatusAccepted, issue)
	}
	return c.JSON(http.StatusOK, issue)
}

func (s *Server) openIssue(c echo.Context, about subject) (issue views.IssueStatus, err error) {
	if !s.onGitHub(about) {
		return issue, refusal.Conflict.Errorf("%s is not connected to GitHub: 'racedesk github check --project %[1]s' says what is missing", about.project.Name)
	}
	if err := s.github.AskForIssue(about.project, about.cluster.ID, about.who.name()); err != nil {
		return issue, err
	}
	for start := time.Now(); ; time.Sleep(50 * time.Millisecond) {
		issue, err = s.issueOf(about)
		if err != nil || issue.State != views.IssuePending || issue.Problem != "" || time.Since(start) > issueTimeout || c.Request().Context().Err() != nil {
			return issue, err
		}
	}
}
