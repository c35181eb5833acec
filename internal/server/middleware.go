package server

import (
	"fmt"
	"log/slog"
	"net/http"
	"runtime/debug"
	"time"

	"github.com/labstack/echo/v4"
)

const contentSecurityPolicy = "default-src 'none'; style-src 'self'; script-src 'self'; connect-src 'self'; img-src 'self' data:; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

func secureHeaders(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		header := c.Response().Header()
		header.Set(echo.HeaderContentSecurityPolicy, contentSecurityPolicy)
		header.Set(echo.HeaderXContentTypeOptions, "nosniff")
		header.Set(echo.HeaderReferrerPolicy, "same-origin")
		header.Set(echo.HeaderCacheControl, "no-store")
		return next(c)
	}
}

// observe logs and counts each request. It logs the route and never the URL, which can hold a secret.
func (s *Server) observe(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		start := time.Now()
		if err := next(c); err != nil {
			c.Error(err)
		}
		took, status, method := time.Since(start), c.Response().Status, c.Request().Method
		s.metrics.observeRequest(c, s.routeOf(c), took)
		if status >= http.StatusBadRequest || method != http.MethodGet && method != http.MethodHead {
			s.logOf(c).Info("request", "status", status, "ms", took.Milliseconds())
		}
		return nil
	}
}

// routeOf names a request by one of a fixed set of words, whatever its method and path.
func (s *Server) routeOf(c echo.Context) string {
	if route := c.Request().Method + " " + c.Path(); s.routes[route] {
		return route
	}
	return "unknown"
}

// logOf returns the log for lines about a request.
func (s *Server) logOf(c echo.Context) *slog.Logger {
	log := s.log.With("route", s.routeOf(c))
	if project, _ := c.Get(projectKey).(string); project != "" {
		return log.With("project", project)
	}
	return log
}

func (s *Server) recoverPanic(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) (err error) {
		defer func() {
			if cause := recover(); cause != nil {
				err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
			}
		}()
		return next(c)
	}
}

// reevaluateExpired keeps a request from seeing a run as passed in the moments after its rule has expired.
func (s *Server) reevaluateExpired(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		// An upload reads each rule's expiry itself, and must not wait for a reindex as Reevaluate does.
		upload := c.Request().Method == http.MethodPost && (c.Path() == "/api/v1/runs" || c.Path() == "/api/v1/proofs")
		if c.Path() != "/healthz" && !upload && s.services.Verdicts.ExpiryDue() {
			s.services.CatchUp(c.Request().Context())
		}
		return next(c)
	}
}
