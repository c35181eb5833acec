package server

import (
	"net/http"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/internal/text/redact"
	"github.com/racedesk/racedesk/internal/text/refusal"
	"github.com/racedesk/racedesk/triage"
)

const (
	maxTokenName  = 100
	maxBranchName = 255
)

func (s *Server) routeProjects() {
	s.route(http.MethodGet, "/api/v1/projects", administer, wholeServer, s.listProjects)
	s.route(http.MethodGet, "/api/v1/project", administer, namedProject, getProject)
	s.route(http.MethodPatch, "/api/v1/project", administer, namedOrNewProject, s.changeProject)
	s.route(http.MethodPost, "/api/v1/tokens", administer, namedOrNewProject, s.createToken)
	s.route(http.MethodGet, "/api/v1/tokens", administer, namedProject, s.listTokens)
	s.route(http.MethodDelete, "/api/v1/tokens/:id", administer, namedProject, s.revokeToken)
}

// projectJSON has no ID, since every route takes a project by its name.
type projectJSON struct {
	triage.Project
	ID withheld `json:"id,omitzero"`
}

func (s *Server) listProjects(c echo.Context, _ subject) error {
	return answerList(s, c, func(tx *store.Tx, page store.Page) (store.List[projectJSON], error) {
		list, err := tx.ProjectList(page)
		return mapList(list, func(project triage.Project) projectJSON { return projectJSON{Project: project} }), err
	})
}

func getProject(c echo.Context, about subject) error {
	return c.JSON(http.StatusOK, projectJSON{Project: about.project})
}

func (s *Server) changeProject(c echo.Context, about subject) error {
	var change triage.ProjectChange
	if err := readJSON(c, &change); err != nil {
		return err
	}
	project, err := s.applyProjectChange(about, change)
	if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, projectJSON{Project: project})
}

func (s *Server) applyProjectChange(about subject, change triage.ProjectChange) (project triage.Project, err error) {
	if change.Redact != nil {
		if _, err := redact.New(*change.Redact, nil); err != nil {
			return project, refusal.Invalid.Errorf("%v", err)
		}
	}
	if change.DefaultBranch != nil && len(*change.DefaultBranch) > maxBranchName {
		return project, refusal.Invalid.Errorf("default_branch is longer than %d bytes", maxBranchName)
	}
	err = s.store.Update(func(tx *store.Tx) (err error) {
		if project, err = tx.EnsureProject(about.project.Name, s.now()); err != nil {
			return err
		}
		change.Apply(&project)
		return tx.SaveProject(project)
	})
	return project, err
}

func (s *Server) createToken(c echo.Context, about subject) error {
	var request struct {
		Name string `json:"name"`
	}
	if err := readJSON(c, &request); err != nil {
		return err
	}
	token, err := s.addToken(about, request.Name)
	if err != nil {
		return err
	}
	return c.JSON(http.StatusCreated, token)
}

// newToken is a token at the one moment when its secret is known.
type newToken struct {
	store.Token
	Secret string `json:"token"`
}

func (s *Server) addToken(about subject, name string) (newToken, error) {
	if name = strings.TrimSpace(name); name == "" || len(name) > maxTokenName {
		return newToken{}, refusal.Invalid.Errorf("a token needs a name of 1 to %d bytes that says what it is for", maxTokenName)
	}
	token := newToken{Secret: newSecret("rdp_")}
	err := s.store.Update(func(tx *store.Tx) error {
		project, err := tx.EnsureProject(about.project.Name, s.now())
		if err == nil {
			token.Token, err = tx.AddToken(project, name, token.Secret, s.now())
		}
		return err
	})
	return token, err
}

func (s *Server) listTokens(c echo.Context, about subject) error {
	return answerList(s, c, func(tx *store.Tx, page store.Page) (store.List[store.Token], error) {
		return tx.Tokens(about.project, page)
	})
}

func (s *Server) revokeToken(c echo.Context, about subject) error {
	if err := s.removeToken(c, about); err != nil {
		return err
	}
	return c.NoContent(http.StatusNoContent)
}

func (s *Server) removeToken(c echo.Context, about subject) error {
	id, err := idParam(c)
	if err != nil {
		return err
	}
	return s.store.Update(func(tx *store.Tx) error { return tx.RevokeToken(about.project, id) })
}
