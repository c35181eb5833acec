package server

import (
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/triage"
	"github.com/racedesk/racedesk/views"
)

func (s *Server) routeOverview() {
	s.route(http.MethodGet, "/overview", readEvidence, namedProject, s.showOverview)
	s.route(http.MethodGet, "/api/v1/overview", readEvidence, namedProject, s.getOverview)
}

func (s *Server) getOverview(c echo.Context, about subject) error {
	return answerRead(s, c, func(tx *store.Tx) (triage.Overview, error) { return tx.Overview(about.project, s.now()), nil })
}

func (s *Server) showOverview(c echo.Context, about subject) error {
	var overview triage.Overview
	var runs int
	err := s.store.View(func(tx *store.Tx) error {
		overview, runs = tx.Overview(about.project, s.now()), tx.RunCount(about.project, "")
		return nil
	})
	if err != nil {
		return err
	}
	return renderPage(c, http.StatusOK, views.OverviewPage(s.viewPage(c, about), overview, runs))
}
