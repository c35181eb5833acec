package server

import (
	"errors"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/racedesk/racedesk/internal/store"
)

const (
	linkLifetime    = 24 * time.Hour
	sessionLifetime = 30 * 24 * time.Hour
	signInAdvice    = "an admin gets a sign-in link with 'racedesk signin'"
)

func init() { features = append(features, (*Server).routeSignIn) }

func (s *Server) routeSignIn() {
	s.route(http.MethodGet, "/signin", public, nil, s.signIn)
	s.route(http.MethodPost, "/signout", readEvidence, ownAccount, s.signOut)
	s.route(http.MethodPost, "/api/v1/signin-links", administer, wholeServer, s.createSignInLink)
}

// SignInPath makes a link that signs a browser in as the admin. It works once, except in a demo.
func (s *Server) SignInPath() (string, error) {
	code, now := newSecret("rdl_"), s.now()
	link := store.Session{Link: true, Reusable: s.demo, ExpiresAt: now.Add(linkLifetime)}
	return "/signin?code=" + code, s.store.Update(func(tx *store.Tx) error { return tx.AddSession(code, link, now) })
}

func (s *Server) createSignInLink(c echo.Context, _ subject) error {
	path, err := s.SignInPath()
	if err != nil {
		return err
	}
	return c.JSON(http.StatusCreated, map[string]string{"url": s.url(c, path)})
}

func (s *Server) signIn(c echo.Context, _ subject) error {
	code, secret, now := c.QueryParam("code"), newSecret("rds_"), s.now()
	err := s.store.Update(func(tx *store.Tx) error {
		link, err := tx.Session(code, now)
		if err != nil {
			return err
		}
		if !link.Link {
			return store.ErrNotFound
		}
		if !link.Reusable {
			if err := tx.EndSession(code); err != nil {
				return err
			}
		}
		return tx.AddSession(secret, store.Session{ExpiresAt: now.Add(sessionLifetime)}, now)
	})
	switch {
	case err == nil:
		s.setCookie(c, secret, int(sessionLifetime.Seconds()))
	case !errors.Is(err, store.ErrNotFound):
		return err
	default:
		// Whoever opens their link a second time is signed in already.
		if _, err := s.authenticate(c); err != nil {
			return refuse(http.StatusUnauthorized, "this sign-in link has been used or has expired: %s", signInAdvice)
		}
	}
	return c.Redirect(http.StatusSeeOther, "/")
}

func (s *Server) signOut(c echo.Context, _ subject) error {
	if cookie, err := c.Cookie(cookieName(c)); err == nil {
		if err := s.store.Update(func(tx *store.Tx) error { return tx.EndSession(cookie.Value) }); err != nil {
			return err
		}
	}
	s.setCookie(c, "", -1)
	return c.Redirect(http.StatusSeeOther, "/")
}

func (s *Server) setCookie(c echo.Context, value string, maxAge int) {
	c.SetCookie(&http.Cookie{
		Name: cookieName(c), Value: value, Path: "/", MaxAge: maxAge, HttpOnly: true,
		// Strict would show a sign-in page to whoever follows a link from a pull request.
		SameSite: http.SameSiteLaxMode,
		Secure:   strings.HasPrefix(s.url(c, ""), "https:"),
	})
}

// cookieName holds the port, because browsers share cookies between the ports of a host, and a
// demo would otherwise sign its user out of the real server beside it.
func cookieName(c echo.Context) string {
	if _, port, err := net.SplitHostPort(c.Request().Host); err == nil {
		return "racedesk_session_" + port
	}
	return "racedesk_session"
}
