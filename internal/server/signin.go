package server

import (
	"errors"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/internal/text/refusal"
)

const signInAdvice = "an admin gets a sign-in link with 'racedesk signin'"

func (s *Server) routeSignIn() {
	s.route(http.MethodGet, "/signin", public, nil, s.signIn)
	s.route(http.MethodPost, "/signout", readEvidence, ownAccount, s.signOut)
	s.route(http.MethodPost, "/api/v1/signin-links", administer, wholeServer, s.createSignInLink)
}

// SignInPath makes a link that signs a browser in as the admin. It works once, except in a demo.
func (s *Server) SignInPath() (string, error) {
	code, err := s.services.Accounts.NewLink(s.demo)
	return "/signin?code=" + code, err
}

func (s *Server) createSignInLink(c echo.Context, _ subject) error {
	path, err := s.SignInPath()
	if err != nil {
		return err
	}
	return c.JSON(http.StatusCreated, map[string]string{"url": s.url(c, path)})
}

func (s *Server) signIn(c echo.Context, _ subject) error {
	code := c.QueryParam("code")
	if code == "" {
		if _, err := s.authenticate(c); err != nil {
			return err
		}
		return c.Redirect(http.StatusSeeOther, "/")
	}
	session, err := s.services.Accounts.SignInWithLink(code, sessionSecret(c))
	switch {
	case errors.Is(err, store.ErrNotFound):
		// Whoever opens their link a second time is signed in already.
		if who, err := s.authenticate(c); err != nil || !who.isServerAdmin() {
			return refusal.Unauthenticated.Errorf("this sign-in link has been used or has expired: %s", signInAdvice)
		}
	case err != nil:
		return err
	default:
		s.setCookie(c, cookieName(c), session.Secret, session.Lifetime)
	}
	return c.Redirect(http.StatusSeeOther, "/")
}

// sessionSecret is empty for a browser with no session.
func sessionSecret(c echo.Context) string {
	if cookie, err := c.Cookie(cookieName(c)); err == nil {
		return cookie.Value
	}
	return ""
}

func (s *Server) signOut(c echo.Context, _ subject) error {
	if err := s.services.Accounts.SignOut(sessionSecret(c)); err != nil {
		return err
	}
	s.clearCookie(c, cookieName(c))
	// The meeting's drafts are not for whoever signs in next.
	c.Response().Header().Set("Clear-Site-Data", `"storage"`)
	return c.Redirect(http.StatusSeeOther, "/")
}

func (s *Server) setCookie(c echo.Context, name, value string, lifetime time.Duration) {
	c.SetCookie(&http.Cookie{
		Name: name, Value: value, Path: "/", MaxAge: int(lifetime.Seconds()), HttpOnly: true, Secure: s.isHTTPS(c),
		// Strict would show a sign-in page to whoever follows a link from a pull request.
		SameSite: http.SameSiteLaxMode,
	})
}

func (s *Server) clearCookie(c echo.Context, name string) { s.setCookie(c, name, "", -time.Second) }

func (s *Server) isHTTPS(c echo.Context) bool { return strings.HasPrefix(s.url(c, ""), "https:") }

// cookieName holds the port, because browsers share cookies between the ports of a host, and a
// demo would otherwise sign its user out of the real server beside it.
func cookieName(c echo.Context) string {
	if _, port, err := net.SplitHostPort(c.Request().Host); err == nil {
		return "racedesk_session_" + port
	}
	return "racedesk_session"
}
