package server

import (
	"errors"
	"math"
	"net/http"
	"net/url"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/racedesk/racedesk/internal/service/registry"
	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/triage"
	"github.com/racedesk/racedesk/views"
)

func (s *Server) routeSettings() {
	s.route(http.MethodGet, "/settings", administer, namedProject, func(c echo.Context, about subject) error {
		return s.showSettings(c, about, http.StatusOK, views.Settings{Saved: c.QueryParam("saved")})
	})
	s.route(http.MethodPost, "/settings", administer, namedProject, s.settingsForm("project", s.submitProject))
	s.route(http.MethodPost, "/settings/tokens", administer, namedProject, s.settingsForm("tokens", s.submitToken))
	s.route(http.MethodPost, "/settings/tokens/:id/revoke", administer, namedProject, s.settingsForm("tokens",
		func(c echo.Context, about subject, _ url.Values) error { return s.removeToken(c, about) }))
	s.route(http.MethodPost, "/settings/members", administer, namedProject, s.settingsForm("members",
		func(_ echo.Context, about subject, form url.Values) error {
			_, err := s.services.Accounts.Grant(about.project.Name, form.Get("member"), form.Get("role"), about.who.name())
			return err
		}))
	s.route(http.MethodPost, "/settings/members/:id", administer, namedProject, s.settingsForm("members",
		func(c echo.Context, about subject, form url.Values) error {
			_, err := s.changeRole(c, about, form.Get("role"))
			return err
		}))
	s.route(http.MethodPost, "/settings/members/:id/revoke", administer, namedProject, s.settingsForm("members",
		func(c echo.Context, about subject, _ url.Values) error { return s.removeMember(c, about) }))
}

// settingsForm handles a form of one section. Input that is refused comes back in its form, with the cause.
func (s *Server) settingsForm(section string, submit func(echo.Context, subject, url.Values) error) handler {
	return withForm(func(c echo.Context, about subject, form url.Values) error {
		err := submit(c, about, form)
		if status, refused := formRefusal(err); refused != nil {
			return s.showSettings(c, about, status, views.Settings{Refused: section, Problem: refused.Error(), Form: form})
		}
		if err != nil || c.Response().Committed {
			return err
		}
		// An admin who has just given up their own role can no longer open the page.
		if about.who, err = s.authenticate(c); err != nil || !about.may(administer) {
			return c.Redirect(http.StatusSeeOther, "/")
		}
		return c.Redirect(http.StatusSeeOther, views.SettingsURL(about.project.Name)+"&saved="+section+"#"+section)
	})
}

func (s *Server) submitProject(_ echo.Context, about subject, form url.Values) error {
	var patterns []string
	for line := range strings.Lines(form.Get("redact")) {
		if strings.TrimSpace(line) != "" {
			patterns = append(patterns, strings.TrimRight(line, "\r\n"))
		}
	}
	_, err := s.services.Projects.Change(about.project.Name, triage.ProjectChange{
		DefaultBranch: new(form.Get("default_branch")), AllowAttested: new(form.Has("allow_attested")), Redact: &patterns,
	})
	return err
}

// submitToken answers with the page itself, because the secret must not travel in an address.
func (s *Server) submitToken(c echo.Context, about subject, form url.Values) error {
	token, err := s.services.Accounts.AddToken(about.project.Name, form.Get("token"))
	if err != nil {
		return err
	}
	return s.showSettings(c, about, http.StatusCreated, views.Settings{NewSecret: token.Secret})
}

func (s *Server) showSettings(c echo.Context, about subject, status int, settings views.Settings) error {
	settings.Project, settings.CanSignIn = about.project, len(s.providers) > 0
	err := s.store.View(func(tx *store.Tx) error {
		whole := store.Page{Limit: math.MaxInt}
		tokens, tokensErr := tx.Tokens(about.project, whole)
		for _, token := range tokens.Items {
			settings.Tokens = append(settings.Tokens, views.TokenRow{ID: token.ID, Name: token.Name, CreatedAt: token.CreatedAt, LastUsedAt: token.LastUsedAt})
		}
		members, membersErr := tx.Members(about.project, whole)
		for _, member := range members.Items {
			settings.Members = append(settings.Members, views.MemberRow{
				ID: member.ID, Name: member.Name, Role: member.Role, InvitedUntil: member.InvitedUntil,
				GrantedBy: member.GrantedBy, GrantedAt: member.GrantedAt,
				You: about.who.person != nil && about.who.person.ID == member.Person,
			})
		}
		rules, err := registry.Open(tx, about.project, s.now())
		if err == nil {
			settings.Terms = rules.Terms
		}
		return errors.Join(tokensErr, membersErr, err)
	})
	if err != nil {
		return err
	}
	webhook, err := s.services.Webhooks.Status(about.project)
	if err != nil {
		return err
	}
	settings.Sections = append(settings.Sections, views.WebhookSection(s.viewPage(c, about), webhook))
	return renderPage(c, status, views.SettingsPage(s.viewPage(c, about), settings))
}
