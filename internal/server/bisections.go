package server

import (
	"net/http"

	"github.com/a-h/templ"
	"github.com/labstack/echo/v4"

	"github.com/racedesk/racedesk/internal/api"
	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/triage"
	"github.com/racedesk/racedesk/views"
)

func (s *Server) routeBisections() {
	s.route(http.MethodPost, "/api/v1/clusters/:id/bisection", doTriage, clusterInPath, s.postBisection)
	s.route(http.MethodPost, "/api/v1/bisections", uploadRuns, namedProject, s.postBisection)
}

func (s *Server) postBisection(c echo.Context, about subject) error {
	origin := triage.Origin{Trust: triage.Trust(c.QueryParam("trust"))}
	if about.who.job != nil {
		origin = about.who.job.vouch(origin)
	}
	var sent api.Bisection
	if err := c.Bind(&sent); err != nil {
		return err
	}
	found := triage.Introduction{NamedCommit: sent.NamedCommit, Confidence: sent.Confidence, By: about.who.name()}
	cluster, err := s.services.Clusters.Introduce(about.project, about.cluster.ID, sent.Fingerprint, found, origin.Trust)
	if err != nil {
		return err
	}
	return c.JSON(http.StatusCreated, api.BisectionReceipt{Cluster: cluster, URL: s.url(c, triage.Cluster{ID: cluster}.Path())})
}

func (s *Server) introductionSection(c echo.Context, about subject) (templ.Component, error) {
	found, err := store.Read(s.store, func(tx *store.Tx) (*triage.Introduction, error) {
		return s.tracker(tx, about).Introduction(about.cluster)
	})
	if found == nil {
		return nil, err
	}
	return views.IntroductionSection(s.viewPage(c, about), *found), err
}
