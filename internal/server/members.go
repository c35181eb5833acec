package server

import (
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/triage"
)

func (s *Server) routeMembers() {
	s.route(http.MethodGet, "/api/v1/members", administer, namedProject, s.listMembers)
	s.route(http.MethodPost, "/api/v1/members", administer, namedOrNewProject, withJSON(s.postMember))
	s.route(http.MethodPatch, "/api/v1/members/:id", administer, namedProject, withJSON(s.patchMember))
	s.route(http.MethodDelete, "/api/v1/members/:id", administer, namedProject, func(c echo.Context, about subject) error {
		if err := s.removeMember(c, about); err != nil {
			return err
		}
		return c.NoContent(http.StatusNoContent)
	})
}

type memberJSON struct {
	store.Member
	Person withheld `json:"person,omitzero"`
}

func (s *Server) listMembers(c echo.Context, about subject) error {
	return answerList(s, c, func(tx *store.Tx, page store.Page) (store.List[memberJSON], error) {
		list, err := tx.Members(about.project, page)
		return mapList(list, func(member store.Member) memberJSON { return memberJSON{Member: member} }), err
	})
}

type memberRequest struct {
	Name string `json:"name"`
	Role string `json:"role"`
}

func (s *Server) postMember(c echo.Context, about subject, request memberRequest) error {
	member, err := s.services.Accounts.Grant(about.project.Name, request.Name, request.Role, about.who.name())
	if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, memberJSON{Member: member})
}

type roleRequest struct {
	Role string `json:"role"`
}

func (s *Server) patchMember(c echo.Context, about subject, request roleRequest) error {
	member, err := s.changeRole(c, about, request.Role)
	if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, memberJSON{Member: member})
}

func (s *Server) changeRole(c echo.Context, about subject, role string) (store.Member, error) {
	return loadByID(c, func(id triage.ID) (store.Member, error) {
		return s.services.Accounts.ChangeRole(about.project, id, role, about.who.name())
	})
}

func (s *Server) removeMember(c echo.Context, about subject) error {
	id, err := idParam(c)
	if err != nil {
		return err
	}
	return s.services.Accounts.RemoveMember(about.project, id, about.who.name())
}
