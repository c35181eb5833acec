package server

import (
	"cmp"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"
	"unicode"

	"github.com/labstack/echo/v4"

	"github.com/racedesk/racedesk/internal/server/signin"
	"github.com/racedesk/racedesk/internal/text/redact"
	"github.com/racedesk/racedesk/internal/text/refusal"
	"github.com/racedesk/racedesk/views"
)

const (
	attemptLifetime = 15 * time.Minute
	nextLifetime    = 24 * time.Hour
	// maxNext keeps an attempt within the 4096 bytes that browsers allow a cookie.
	maxNext = 1000
	// nextKey keeps where a sign-in was going, so that one which fails can be begun again.
	nextKey = "next"
)

func (s *Server) routeProviders() {
	for _, provider := range s.providers {
		s.route(http.MethodGet, startPath(provider), public, nil, func(c echo.Context, _ subject) error {
			return s.startSignIn(c, provider)
		})
		s.route(http.MethodGet, callbackPath(provider), public, nil, func(c echo.Context, _ subject) error {
			return s.finishSignIn(c, provider)
		})
	}
}

func startPath(provider signin.Provider) string { return "/signin/" + provider.Kind() }

func callbackPath(provider signin.Provider) string { return startPath(provider) + "/callback" }

// signInChoices links to each provider, and from there to next, the page that was asked for.
func (s *Server) signInChoices(c echo.Context, next string) (choices []views.SignInChoice) {
	query := ""
	if next != "/" && !strings.HasPrefix(next, "/signin") {
		query = "?next=" + url.QueryEscape(next)
	}
	for _, provider := range s.providers {
		// The address is absolute, so that the attempt's cookie lies on the host of the callback.
		choices = append(choices, views.SignInChoice{Label: provider.Label(), URL: s.url(c, startPath(provider)+query)})
	}
	return choices
}

// isOwnPath reports whether address is a path of this server. Browsers read a backslash as a slash
// and drop tabs, so either could lead to another host.
func isOwnPath(address string) bool {
	return strings.HasPrefix(address, "/") && !strings.HasPrefix(address, "//") &&
		!strings.ContainsFunc(address, func(r rune) bool { return r == '\\' || unicode.IsControl(r) })
}

// ownPath returns next if it is a path of this server that fits in a cookie, and the start page otherwise.
func ownPath(next string) string {
	if len(next) > maxNext || !isOwnPath(next) {
		return "/"
	}
	return next
}

// attemptCookie names the cookie that binds a state to the browser that began with it. Each attempt
// has its own, so that tabs do not spoil each other's. The prefix keeps sibling hosts from planting one.
func (s *Server) attemptCookie(c echo.Context, provider signin.Provider, state string) string {
	name := "racedesk_" + provider.Kind() + "_" + state
	if s.isHTTPS(c) {
		return "__Host-" + name
	}
	return name
}

// nextCookie names the cookie that still knows where the latest attempt was going when the attempt's own is gone.
func nextCookie(c echo.Context) string { return cookieName(c) + "_next" }

func (s *Server) startSignIn(c echo.Context, provider signin.Provider) error {
	next := ownPath(c.QueryParam("next"))
	c.Set(nextKey, next)
	s.setCookie(c, nextCookie(c), url.QueryEscape(next), nextLifetime)
	attempt := signin.NewAttempt(s.url(c, callbackPath(provider)))
	address, err := provider.Start(c.Request().Context(), attempt)
	if err != nil {
		return s.providerFailed(provider, err)
	}
	kept := url.Values{"nonce": {attempt.Nonce}, "verifier": {attempt.Verifier}, "next": {next}}
	s.setCookie(c, s.attemptCookie(c, provider, attempt.State), kept.Encode(), attemptLifetime)
	return c.Redirect(http.StatusSeeOther, address)
}

// takeAttempt returns the attempt that this browser began with the callback's state, and where it was going.
func (s *Server) takeAttempt(c echo.Context, provider signin.Provider) (signin.Attempt, string, error) {
	state := c.QueryParam("state")
	if cookie, err := c.Cookie(s.attemptCookie(c, provider, state)); err == nil {
		s.clearCookie(c, cookie.Name)
		if kept, err := url.ParseQuery(cookie.Value); err == nil && kept.Get("nonce") != "" && kept.Get("verifier") != "" {
			return signin.Attempt{
				Callback: s.url(c, callbackPath(provider)), State: state, Nonce: kept.Get("nonce"), Verifier: kept.Get("verifier"),
			}, ownPath(kept.Get("next")), nil
		}
	}
	next := ""
	if cookie, err := c.Cookie(nextCookie(c)); err == nil {
		next, _ = url.QueryUnescape(cookie.Value) // What cannot be read leads to the start page.
	}
	return signin.Attempt{}, ownPath(next), refusal.Unauthenticated.Errorf("this sign-in was not begun in this browser, or it took too long")
}

func (s *Server) finishSignIn(c echo.Context, provider signin.Provider) error {
	attempt, next, err := s.takeAttempt(c, provider)
	c.Set(nextKey, next)
	if err != nil {
		return err
	}
	code := c.QueryParam("code")
	if code == "" {
		cause := cmp.Or(c.QueryParam("error_description"), c.QueryParam("error"), "it sent no code")
		return refusal.Unauthenticated.Errorf("%s did not sign you in: %.300s", provider.Label(), strings.TrimSuffix(cause, "."))
	}
	person, err := provider.Finish(c.Request().Context(), attempt, code)
	if err != nil {
		// A provider may quote the request that it refuses.
		redactor, _ := redact.New(nil, []string{code, attempt.Verifier}) // Only a pattern can be refused.
		return s.providerFailed(provider, errors.New(redactor.String(err.Error())))
	}
	session, err := s.services.Accounts.SignIn(person, sessionSecret(c))
	if err != nil {
		return err
	}
	s.setCookie(c, cookieName(c), session.Secret, session.Lifetime)
	return c.Redirect(http.StatusSeeOther, next)
}

// providerFailed keeps the cause for the log, because it is about the server's set-up.
func (s *Server) providerFailed(provider signin.Provider, cause error) error {
	s.log.Warn("a sign-in failed", "provider", provider.Kind(), "error", cause)
	return refusal.UpstreamFailed.Errorf("%s could not be reached, or its answer was not accepted. Try again; the server's log has the cause", provider.Label())
}
