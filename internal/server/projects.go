package server

import (
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/triage"
)

func (s *Server) routeProjects() {
	s.route(http.MethodGet, "/api/v1/projects", administer, wholeServer, s.listProjects)
	s.route(http.MethodGet, "/api/v1/project", administer, namedProject, getProject)
	s.route(http.MethodPatch, "/api/v1/project", administer, namedOrNewProject, withJSON(s.changeProject))
	s.route(http.MethodPost, "/api/v1/tokens", administer, namedOrNewProject, withJSON(s.createToken))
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

func (s *Server) changeProject(c echo.Context, about subject, change triage.ProjectChange) error {
	project, err := s.services.Projects.Change(about.project.Name, change)
	if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, projectJSON{Project: project})
}

type tokenRequest struct {
	Name string `json:"name"`
}

func (s *Server) createToken(c echo.Context, about subject, request tokenRequest) error {
	token, err := s.services.Accounts.AddToken(about.project.Name, request.Name)
	if err != nil {
		return err
	}
	return c.JSON(http.StatusCreated, token)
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
	return s.services.Accounts.RevokeToken(about.project, id)
}
