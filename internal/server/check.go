package server

import (
	"net/http"
	"sync"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/racedesk/racedesk/internal/text/refusal"
)

func (s *Server) routeCheck() {
	var checking sync.Mutex
	s.route(http.MethodPost, "/api/v1/check", administer, wholeServer, func(c echo.Context, _ subject) error {
		if !checking.TryLock() {
			return refusal.Conflict.Errorf("another check is under way: try again once it has ended")
		}
		defer checking.Unlock()
		// It takes as long as the logs take to read, and a deadline that passed would cancel it.
		_ = http.NewResponseController(c.Response()).SetReadDeadline(time.Time{})
		report, err := s.store.Check(c.Request().Context())
		if err != nil {
			return err
		}
		return c.JSON(http.StatusOK, report)
	})
}
