package server

import (
	"context"
	"errors"
	"net/http"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/internal/text/refusal"
)

// statuses is the one place where an error gets its HTTP status.
var statuses = map[refusal.Kind]int{
	refusal.Conflict:        http.StatusConflict,
	refusal.DiskFull:        http.StatusInsufficientStorage,
	refusal.Forbidden:       http.StatusForbidden,
	refusal.Gone:            http.StatusGone,
	refusal.Internal:        http.StatusInternalServerError,
	refusal.Invalid:         http.StatusUnprocessableEntity,
	refusal.Malformed:       http.StatusBadRequest,
	refusal.NotFound:        http.StatusNotFound,
	refusal.Timeout:         http.StatusRequestTimeout,
	refusal.TooLarge:        http.StatusRequestEntityTooLarge,
	refusal.Unauthenticated: http.StatusUnauthorized,
	refusal.Unavailable:     http.StatusServiceUnavailable,
	refusal.UpstreamFailed:  http.StatusBadGateway,
	refusal.WrongMethod:     http.StatusMethodNotAllowed,
}

// explain turns any error into a refusal that gives nothing of the server away.
func explain(c echo.Context, err error) *refusal.Error {
	if refused := refusal.From(err); refused != nil {
		return refused
	}
	if refused := explainStorage(c, err); refused != nil {
		return refused
	}
	kind, message := refusal.Internal, "the server could not read or write its data: its log has the cause"
	switch {
	case errors.Is(err, echo.ErrNotFound):
		kind, message = refusal.NotFound, "there is nothing at "+c.Request().URL.Path
	case errors.Is(err, echo.ErrMethodNotAllowed):
		kind, message = refusal.WrongMethod, c.Request().URL.Path+" does not take "+c.Request().Method
	case errors.Is(err, store.ErrNotFound):
		kind, message = refusal.NotFound, err.Error()
	case errors.Is(err, store.ErrBadCursor):
		kind, message = refusal.Malformed, err.Error()
	case errors.Is(err, context.Canceled):
		kind, message = refusal.Timeout, "the request was given up before its end"
	}
	return &refusal.Error{Kind: kind, Message: message}
}

func (s *Server) handleError(err error, c echo.Context) {
	refused := *explain(c, err)
	// A client that shows only the message still shows the patterns on offer.
	refused.Message = refused.Error()
	status := statuses[refused.Kind]
	if status >= http.StatusInternalServerError {
		s.logOf(c).Error("request failed", "error", err)
	}
	if c.Response().Committed {
		// Breaking the connection is the only way left to say that the answer is not whole.
		panic(http.ErrAbortHandler)
	}
	if status == http.StatusUnauthorized {
		c.Response().Header().Set(echo.HeaderWWWAuthenticate, "Bearer")
	}
	c.Response().Header().Del(echo.HeaderContentType)
	if !isAPI(c.Request().URL.Path) {
		err = s.showError(c, status, refused.Message)
	} else {
		err = c.JSON(status, refused)
	}
	if err != nil {
		s.log.Debug("cannot send an error", "error", err)
	}
}

func isAPI(path string) bool {
	return strings.HasPrefix(path, "/api/") || path == "/metrics" || path == "/healthz"
}
