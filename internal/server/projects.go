package server

import (
	"net/http"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/racedesk/racedesk/internal/redact"
	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/triage"
)

const (
	maxTokenName  = 100
	maxBranchName = 255
)

func init() { features = append(features, (*Server).routeProjects) }

func (s *Server) routeProjects() {
	s.route(http.MethodGet, "/api/v1/projects", administer, wholeServer, s.listProjects)
	s.route(http.MethodGet, "/api/v1/project", administer, namedProject, getProject)
	s.route(http.MethodPatch, "/api/v1/project", administer, namedOrNewProject, s.changeProject)
	s.route(http.MethodPost, "/api/v1/tokens", administer, namedOrNewProject, s.createToken)
	s.route(http.MethodGet, "/api/v1/tokens", administer, namedProject, s.listTokens)
	s.route(http.MethodDelete, "/api/v1/tokens/:id", administer, namedProject, s.revokeToken)
}

func (s *Server) listProjects(c echo.Context, _ subject) error {
	return answerList(s, c, (*store.Tx).ProjectList)
}

func getProject(c echo.Context, about subject) error { return c.JSON(http.StatusOK, about.project) }

func (s *Server) changeProject(c echo.Context, about subject) error {
	var change triage.ProjectChange
	if err := readJSON(c, &change); err != nil {
		return err
	}
	if change.Redact != nil {
		if _, err := redact.New(*change.Redact, nil); err != nil {
			return refuse(http.StatusUnprocessableEntity, "%v", err)
		}
	}
	if change.DefaultBranch != nil && len(*change.DefaultBranch) > maxBranchName {
		return refuse(http.StatusUnprocessableEntity, "default_branch is longer than %d bytes", maxBranchName)
	}
	if change.RepositoryID != nil && *change.RepositoryID < 0 {
		return refuse(http.StatusUnprocessableEntity, "repository_id must be GitHub's id of the repository, or 0 for none")
	}
	var project triage.Project
	err := s.store.Update(func(tx *store.Tx) (err error) {
		if project, err = tx.EnsureProject(about.project.Name, s.now()); err != nil {
			return err
		}
		change.Apply(&project)
		return tx.SaveProject(project)
	})
	if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, project)
}

func (s *Server) createToken(c echo.Context, about subject) error {
	var request struct {
		Name string `json:"name"`
	}
	if err := readJSON(c, &request); err != nil {
		return err
	}
	name := strings.TrimSpace(request.Name)
	if name == "" || len(name) > maxTokenName {
		return refuse(http.StatusUnprocessableEntity, "a token needs a name of 1 to %d bytes that says what it is for", maxTokenName)
	}
	answer := struct {
		store.Token
		Secret string `json:"token"`
	}{Secret: newSecret("rdp_")}
	err := s.store.Update(func(tx *store.Tx) error {
		project, err := tx.EnsureProject(about.project.Name, s.now())
		if err == nil {
			answer.Token, err = tx.AddToken(project, name, answer.Secret, s.now())
		}
		return err
	})
	if err != nil {
		return err
	}
	return c.JSON(http.StatusCreated, answer)
}

func (s *Server) listTokens(c echo.Context, about subject) error {
	return answerList(s, c, func(tx *store.Tx, page store.Page) (store.List[store.Token], error) {
		return tx.Tokens(about.project, page)
	})
}

func (s *Server) revokeToken(c echo.Context, about subject) error {
	id, err := idParam(c)
	if err != nil {
		return err
	}
	if err := s.store.Update(func(tx *store.Tx) error { return tx.RevokeToken(about.project, id) }); err != nil {
		return err
	}
	return c.NoContent(http.StatusNoContent)
}
