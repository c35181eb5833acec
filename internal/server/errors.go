package server

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/racedesk/racedesk/ingest"
	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/triage"
)

// refusal is an error whose message is meant for the caller.
type refusal struct {
	status  int
	message string
}

func (r *refusal) Error() string { return r.message }

func refuse(status int, format string, args ...any) error {
	return &refusal{status, fmt.Sprintf(format, args...)}
}

// explain turns any error into a status and a message that gives nothing of the server away.
func explain(c echo.Context, err error) (int, string) {
	if refused, ok := errors.AsType[*refusal](err); ok {
		return refused.status, refused.message
	}
	if refused, ok := errors.AsType[*ingest.Refusal](err); ok {
		return refused.Status, refused.Message
	}
	if refused, ok := errors.AsType[triage.Refusal](err); ok {
		return http.StatusUnprocessableEntity, refused.Error()
	}
	if status, message := explainStorage(c, err); status != 0 {
		return status, message
	}
	switch {
	case errors.Is(err, echo.ErrNotFound):
		return http.StatusNotFound, "there is nothing at " + c.Request().URL.Path
	case errors.Is(err, echo.ErrMethodNotAllowed):
		return http.StatusMethodNotAllowed, c.Request().URL.Path + " does not take " + c.Request().Method
	case errors.Is(err, store.ErrNotFound):
		return http.StatusNotFound, err.Error()
	case errors.Is(err, store.ErrBadCursor):
		return http.StatusBadRequest, err.Error()
	case errors.Is(err, context.Canceled):
		return http.StatusRequestTimeout, "the request was given up before its end"
	}
	return http.StatusInternalServerError, "the server could not read or write its data: its log has the cause"
}

func (s *Server) handleError(err error, c echo.Context) {
	status, message := explain(c, err)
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
	if s.errorPage != nil && !isAPI(c.Request().URL.Path) {
		err = s.errorPage(c, status, message)
	} else {
		err = c.JSON(status, map[string]string{"message": message})
	}
	if err != nil {
		s.log.Debug("cannot send an error", "error", err)
	}
}

func isAPI(path string) bool {
	return strings.HasPrefix(path, "/api/") || path == "/metrics" || path == "/healthz"
}
