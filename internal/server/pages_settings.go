package server

import (
	"errors"
	"math"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/racedesk/racedesk/internal/service/registry"
	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/triage"
	"github.com/racedesk/racedesk/views"
)

func (s *Server) routeSettings() {
	s.route(http.MethodGet, "/settings", administer, namedProject, s.showSettings)
	s.route(http.MethodPost, "/settings", administer, namedProject, withForm(s.submitProject))
	s.route(http.MethodPost, "/settings/tokens", administer, namedProject, withForm(s.submitToken))
	s.route(http.MethodPost, "/settings/tokens/:id/revoke", administer, namedProject, s.submitTokenRemoval)
	s.route(http.MethodPost, "/settings/members", administer, namedProject, withForm(s.submitMember))
	s.route(http.MethodPost, "/settings/members/:id", administer, namedProject, withForm(s.submitRole))
	s.route(http.MethodPost, "/settings/members/:id/revoke", administer, namedProject, s.submitMemberRemoval)
}

// backToSettings answers a form of one section.
func (s *Server) backToSettings(c echo.Context, about subject, section, format string, args ...any) (err error) {
	// An admin who has just given up their own role can no longer open the page.
	if about.who, err = s.authenticate(c); err != nil || !about.may(administer) {
		return c.Redirect(http.StatusSeeOther, "/")
	}
	return done(c, views.SettingsURL(about.project.Name)+"#"+section, format, args...)
}

func (s *Server) submitMember(c echo.Context, about subject, form url.Values) error {
	member, err := s.services.Accounts.AddMember(about.project.Name, form.Get("member"), form.Get("role"), about.who.name())
	if err != nil {
		return err
	}
	return s.backToSettings(c, about, "members", "Added %s as %s.", member.Name, member.Role)
}

func (s *Server) submitRole(c echo.Context, about subject, form url.Values) error {
	member, err := s.changeRole(c, about, form.Get("role"))
	if err != nil {
		return err
	}
	return s.backToSettings(c, about, "members", "The role of %s is now %s.", member.Name, member.Role)
}

func (s *Server) submitMemberRemoval(c echo.Context, about subject) error {
	if err := s.removeMember(c, about); err != nil {
		return err
	}
	return s.backToSettings(c, about, "members", "The member is removed.")
}

func (s *Server) submitTokenRemoval(c echo.Context, about subject) error {
	if err := s.removeToken(c, about); err != nil {
		return err
	}
	return s.backToSettings(c, about, "tokens", "The token is revoked.")
}

func patternsIn(text string) (patterns []string) {
	for line := range strings.Lines(text) {
		if strings.TrimSpace(line) != "" {
			patterns = append(patterns, strings.TrimRight(line, "\r\n"))
		}
	}
	return patterns
}

// submitProject changes only what was edited, so that it does not undo what others have set since the page was loaded.
func (s *Server) submitProject(c echo.Context, about subject, form url.Values) error {
	var change triage.ProjectChange
	if branch := form.Get("default_branch"); branch != form.Get("seen-default_branch") {
		change.DefaultBranch = &branch
	}
	if allow := form.Has("allow_attested"); strconv.FormatBool(allow) != form.Get("seen-allow_attested") {
		change.AllowAttested = &allow
	}
	if patterns, seen := patternsIn(form.Get("redact")), patternsIn(form.Get("seen-redact")); !slices.Equal(patterns, seen) {
		for _, stored := range about.project.Redact {
			if !slices.Contains(seen, stored) && !slices.Contains(patterns, stored) {
				patterns = append(patterns, stored)
			}
		}
		change.Redact = &patterns
	}
	if _, err := s.services.Projects.Change(about.project.Name, change); err != nil {
		return err
	}
	return s.backToSettings(c, about, "project", "Saved. The change holds from now on.")
}

func (s *Server) submitToken(c echo.Context, about subject, form url.Values) error {
	token, err := s.services.Accounts.AddToken(about.project.Name, form.Get("token"))
	if err != nil {
		return err
	}
	return doneWith(c, views.SettingsURL(about.project.Name)+"#tokens", views.NewToken(token.Secret))
}

func (s *Server) showSettings(c echo.Context, about subject) error {
	settings := views.Settings{Project: about.project, CanSignIn: len(s.providers) > 0}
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
	return renderPage(c, http.StatusOK, views.SettingsPage(s.viewPage(c, about), settings))
}
