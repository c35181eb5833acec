package server

import (
	"errors"
	"mime"
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/racedesk/racedesk/internal/api"
	"github.com/racedesk/racedesk/internal/evidence"
	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/internal/text/refusal"
	"github.com/racedesk/racedesk/triage"
)

func (s *Server) routePlans() {
	s.route(http.MethodGet, "/api/v1/clusters/:id/plan", readEvidence, clusterInPath, s.getPlan)
	s.route(http.MethodPost, "/api/v1/clusters/:id/plan", doTriage, clusterInPath, s.postPlan)
	// CI may do this, since a run that it uploads can bring a plan too.
	s.route(http.MethodPost, "/api/v1/plans", uploadRuns, namedProject, s.postPlan)
}

func (s *Server) getPlan(c echo.Context, about subject) error {
	stored, err := store.Read(s.store, func(tx *store.Tx) (*triage.StoredPlan, error) {
		tracker := s.tracker(tx, about)
		cluster, err := tracker.Cluster(about.cluster.ID)
		variants, variantsErr := tracker.Variants(cluster)
		plan, planErr := tracker.Plan(variants)
		return plan, errors.Join(err, variantsErr, planErr)
	})
	if err != nil {
		return err
	}
	if stored == nil {
		return refusal.NotFound.Errorf("cluster %s has no plan: search for one with 'racedesk reproduce --cluster %[1]s -- COMMAND'", about.cluster.ID)
	}
	c.Response().Header().Set(echo.HeaderContentDisposition, mime.FormatMediaType("attachment", map[string]string{"filename": stored.Plan.FileName()}))
	return c.Blob(http.StatusOK, echo.MIMEApplicationJSON, evidence.PlanText(stored.Plan))
}

func (s *Server) postPlan(c echo.Context, about subject) error {
	origin := triage.Origin{Trust: triage.Trust(c.QueryParam("trust"))}
	if about.who.job != nil {
		origin = about.who.job.vouch(origin)
	}
	var plan triage.Plan
	if err := c.Bind(&plan); err != nil {
		return err
	}
	cluster, kept, err := s.services.Clusters.AddPlan(about.project, about.cluster.ID, plan, origin.Trust, about.who.name())
	if err != nil {
		return err
	}
	return c.JSON(statusOfAdding(kept), api.PlanReceipt{Cluster: cluster, URL: s.url(c, triage.Cluster{ID: cluster}.Path()), Kept: kept})
}
