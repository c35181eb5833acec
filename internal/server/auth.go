package server

import (
	"crypto/subtle"
	"errors"
	"net/http"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/internal/text/refusal"
)

// authenticate finds the caller from a bearer token or, without one, from the session cookie.
func (s *Server) authenticate(c echo.Context) (caller, error) {
	if header := c.Request().Header.Get(echo.HeaderAuthorization); header != "" {
		scheme, secret, _ := strings.Cut(header, " ")
		if secret = strings.TrimSpace(secret); !strings.EqualFold(scheme, "Bearer") || secret == "" {
			return caller{}, refusal.Unauthenticated.Errorf("the Authorization header must be 'Bearer TOKEN'")
		}
		if job := claimedJob(secret); job != nil {
			return s.actionsCaller(c, secret, job)
		}
		// Every other route takes the metrics token for a stranger's.
		if c.Path() == metricsPath && subtle.ConstantTimeCompare([]byte(secret), []byte(s.metricsToken)) == 1 {
			return caller{role: scraperRole}, nil
		}
		return s.tokenCaller(secret)
	}
	if cookie, err := c.Cookie(cookieName(c)); err == nil {
		return s.sessionCaller(c, cookie.Value)
	}
	if isAPI(c.Request().URL.Path) {
		return caller{}, refusal.Unauthenticated.Errorf("a token is needed: send 'Authorization: Bearer TOKEN'")
	}
	return caller{}, refusal.Unauthenticated.Errorf("you are not signed in: %s", signInAdvice)
}

func (s *Server) tokenCaller(secret string) (caller, error) {
	for _, admin := range s.adminTokens {
		if subtle.ConstantTimeCompare([]byte(secret), []byte(admin)) == 1 {
			return caller{role: adminRole}, nil
		}
	}
	token, err := s.services.Accounts.UseToken(secret)
	if err != nil {
		return caller{}, err
	}
	return caller{role: ciRole, project: token.Project}, nil
}

func (s *Server) sessionCaller(c echo.Context, secret string) (caller, error) {
	session, err := store.Read(s.store, func(tx *store.Tx) (store.Session, error) { return tx.Session(secret, s.now()) })
	if errors.Is(err, store.ErrNotFound) || session.Link {
		return caller{}, refusal.Unauthenticated.Errorf("your session has ended: %s", signInAdvice)
	}
	if err != nil {
		return caller{}, err
	}
	if !s.fromOwnPage(c) {
		return caller{}, refusal.Forbidden.Errorf("a change made with the session cookie must come from one of this server's pages")
	}
	if session.Person == 0 {
		return caller{role: adminRole}, nil
	}
	// Roles are read for each request, so that a change to one holds at once.
	return store.Read(s.store, func(tx *store.Tx) (caller, error) {
		person, err := tx.Person(session.Person)
		if err != nil {
			return caller{}, err
		}
		memberships, err := tx.Memberships(person.ID)
		return caller{person: &person, memberships: memberships}, err
	})
}

// fromOwnPage guards against cross-site request forgery. Browsers send one of these headers with
// every write, and no page can forge them. A write with neither is refused.
func (s *Server) fromOwnPage(c echo.Context) bool {
	request := c.Request()
	if request.Method == http.MethodGet || request.Method == http.MethodHead {
		return true
	}
	if site := request.Header.Get("Sec-Fetch-Site"); site != "" {
		return site == "same-origin"
	}
	return request.Header.Get(echo.HeaderOrigin) == s.url(c, "")
}
