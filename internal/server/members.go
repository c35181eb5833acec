package server

import (
	"net/http"
	"regexp"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/racedesk/racedesk/internal/server/signin"
	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/internal/text/refusal"
	"github.com/racedesk/racedesk/triage"
)

const maxMemberName = 300

// accountName matches a GitHub login, or an account by its provider's own ID.
var accountName = regexp.MustCompile(`^(@[\w-]+|github:\d+|oidc:[ -~]+)$`)

func (s *Server) routeMembers() {
	s.route(http.MethodGet, "/api/v1/members", administer, namedProject, s.listMembers)
	s.route(http.MethodPost, "/api/v1/members", administer, namedOrNewProject, s.postMember)
	s.route(http.MethodPatch, "/api/v1/members/:id", administer, namedProject, s.patchMember)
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

func (s *Server) postMember(c echo.Context, about subject) error {
	var request struct {
		Name string `json:"name"`
		Role string `json:"role"`
	}
	if err := readJSON(c, &request); err != nil {
		return err
	}
	member, err := s.grant(about, request.Name, request.Role)
	if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, memberJSON{Member: member})
}

func (s *Server) patchMember(c echo.Context, about subject) error {
	var request struct {
		Role string `json:"role"`
	}
	if err := readJSON(c, &request); err != nil {
		return err
	}
	member, err := s.changeRole(c, about, request.Role)
	if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, memberJSON{Member: member})
}

func checkRole(name string) error {
	if memberRoles[name] == nil {
		return refusal.Invalid.Errorf("the role must be viewer, triager or admin, and is %q", name)
	}
	return nil
}

func checkMemberName(name string) error {
	switch {
	case len(name) <= maxMemberName && (accountName.MatchString(name) || signin.IsEmail(name)):
		return nil
	case strings.HasPrefix(name, "@") && strings.Contains(name, "/"):
		return refusal.Invalid.Errorf("a role goes to a person, and not to a team: name each member")
	}
	return refusal.Invalid.Errorf("a member is named by a GitHub login as @LOGIN, by an email address, or as github:ID or oidc:SUBJECT, and %.100q is none of them", name)
}

func (s *Server) grant(about subject, name, role string) (member store.Member, err error) {
	name = strings.TrimSpace(name)
	if err := checkMemberName(name); err != nil {
		return member, err
	}
	if err := checkRole(role); err != nil {
		return member, err
	}
	err = s.store.Update(func(tx *store.Tx) error {
		project, err := tx.EnsureProject(about.project.Name, s.now())
		if err == nil {
			member, err = tx.Grant(project, name, role, about.who.name(), s.now())
		}
		return err
	})
	s.logMember(err, "role granted", about, member)
	return member, err
}

func (s *Server) changeRole(c echo.Context, about subject, role string) (member store.Member, err error) {
	err = s.store.Update(func(tx *store.Tx) (err error) {
		if member, err = memberInPath(c, tx, about); err != nil {
			return err
		}
		if err := checkRole(role); err != nil {
			return err
		}
		member.Role, member.GrantedBy, member.GrantedAt = role, about.who.name(), s.now()
		member, err = tx.SaveMember(about.project, member)
		return err
	})
	s.logMember(err, "role changed", about, member)
	return member, err
}

func (s *Server) removeMember(c echo.Context, about subject) error {
	var member store.Member
	err := s.store.Update(func(tx *store.Tx) (err error) {
		if member, err = memberInPath(c, tx, about); err != nil {
			return err
		}
		return tx.RemoveMember(about.project, member.ID)
	})
	s.logMember(err, "role revoked", about, member)
	return err
}

func memberInPath(c echo.Context, tx *store.Tx, about subject) (store.Member, error) {
	return loadByID(c, func(id triage.ID) (store.Member, error) { return tx.Member(about.project, id) })
}

// logMember leaves a trace of a change that went through, since the list shows only today's roles.
func (s *Server) logMember(err error, what string, about subject, member store.Member) {
	if err == nil {
		s.log.Info(what, "project", member.Project, "member", member.Name, "role", member.Role, "by", about.who.name())
	}
}
