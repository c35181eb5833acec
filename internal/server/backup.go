package server

import (
	"errors"
	"net/http"
	"sync"

	"github.com/labstack/echo/v4"

	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/internal/text/refusal"
)

func (s *Server) routeBackup() {
	// Each backup takes a copy of the database on the data folder's disk.
	var copying sync.Mutex
	s.route(http.MethodGet, "/api/v1/backup", administer, wholeServer, func(c echo.Context, _ subject) error {
		if !copying.TryLock() {
			return refusal.Conflict.Errorf("another backup is under way: try again once it has ended")
		}
		defer copying.Unlock()
		c.Response().Header().Set(echo.HeaderContentType, "application/zstd")
		err := s.store.Backup(c.Request().Context(), c.Response())
		if errors.Is(err, store.ErrNoRoomForCopy) {
			return refusal.DiskFull.Errorf("%v: free some, or stop the server and use 'racedesk backup --data DIR FILE'", err)
		}
		return err
	})
}
