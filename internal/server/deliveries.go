package server

import (
	"net/http"
	"slices"

	"github.com/labstack/echo/v4"

	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/views"
)

func (s *Server) routeDeliveries() {
	s.route(http.MethodGet, "/deliveries", readEvidence, namedProject, s.showDeliveries)
	s.route(http.MethodPost, "/deliveries", doTriage, namedProject, s.submitRetry)
	s.route(http.MethodPost, "/api/v1/deliveries/retry", doTriage, namedProject, s.postRetry)
	s.route(http.MethodGet, "/api/v1/deliveries", readEvidence, namedProject, func(c echo.Context, about subject) error {
		list, err := s.deliveries(c, about)
		if err != nil {
			return err
		}
		return c.JSON(http.StatusOK, list)
	})
}

// deliveries lists those that have failed most first. The outbox is short, so it is sorted in memory.
func (s *Server) deliveries(c echo.Context, about subject) (list store.List[views.Delivery], err error) {
	page, err := pageOf(c)
	if err != nil {
		return list, err
	}
	all, err := store.Read(s.store, func(tx *store.Tx) ([]store.Delivery, error) { return tx.Deliveries(about.project, "") })
	if err != nil {
		return list, err
	}
	slices.SortStableFunc(all, func(a, b store.Delivery) int { return b.Attempts - a.Attempts })
	shown, err := slicePage(all, page)
	return mapList(shown, func(d store.Delivery) views.Delivery {
		return views.Delivery{Title: s.outbox.Title(d), Attempts: d.Attempts, Problem: d.Problem, FailingSince: d.FailingSince, NextAt: d.NextAt}
	}), err
}

func (s *Server) showDeliveries(c echo.Context, about subject) error {
	list, err := s.deliveries(c, about)
	if err != nil {
		return err
	}
	return renderPage(c, http.StatusOK, views.DeliveriesPage(s.viewPage(c, about), list.Items, pagingOf(c, list), s.onGitHub(about)))
}

func (s *Server) postRetry(c echo.Context, about subject) error {
	if err := s.outbox.RetryNow(about.project); err != nil {
		return err
	}
	return c.NoContent(http.StatusNoContent)
}

func (s *Server) submitRetry(c echo.Context, about subject) error {
	if err := s.outbox.RetryNow(about.project); err != nil {
		return err
	}
	return done(c, views.DeliveriesURL(about.project.Name), "All are being tried again.")
}
