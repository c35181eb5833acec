package server

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/racedesk/racedesk/internal/service/clusters"
	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/triage"
)

func (s *Server) routeClusterChanges() {
	const root = "/api/v1/clusters/:id"
	s.route(http.MethodPost, root+"/changes", doTriage, clusterInPath, withJSON(s.postDecision))
	s.route(http.MethodGet, root+"/history", readEvidence, clusterInPath, s.listHistory)
	s.route(http.MethodGet, root+"/variants", readEvidence, clusterInPath, s.getVariants)
	s.route(http.MethodGet, root+"/related", readEvidence, clusterInPath, s.getRelated)
	s.route(http.MethodPost, "/api/v1/reindex", administer, namedProject, s.postReindex)
	s.route(http.MethodPost, "/clusters/:id", doTriage, clusterInPath, withForm(s.submitDecision))
}

// applyDecision carries a decision out. by is the name that a holder of the admin token gives.
func (s *Server) applyDecision(ctx context.Context, about subject, decision triage.Decision, by string) (triage.Cluster, error) {
	return s.services.Clusters.Apply(ctx, about.project, about.cluster.ID, decision, about.who.signature(by))
}

type decisionRequest struct {
	triage.Decision
	By string `json:"by"`
}

func (s *Server) postDecision(c echo.Context, about subject, request decisionRequest) error {
	cluster, err := s.applyDecision(c.Request().Context(), about, request.Decision, request.By)
	if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, s.clusterJSON(c, cluster))
}

// answerAboutWhole answers for the cluster in the path or, if it was merged, for the one that it is part of.
func answerAboutWhole[T any](s *Server, c echo.Context, about subject, read func(*clusters.Tracker, triage.Cluster) (T, error)) error {
	return answerRead(s, c, func(tx *store.Tx) (value T, err error) {
		tracker := s.tracker(tx, about)
		cluster, err := tracker.Cluster(about.cluster.ID)
		if err != nil {
			return value, err
		}
		return read(tracker, cluster)
	})
}

func (s *Server) listHistory(c echo.Context, about subject) error {
	return answerList(s, c, func(tx *store.Tx, page store.Page) (store.List[triage.Event], error) {
		return s.tracker(tx, about).History(about.cluster, page)
	})
}

func (s *Server) getVariants(c echo.Context, about subject) error {
	type answer struct {
		Lines []triage.VariantGroup `json:"lines"`
		Paths []triage.VariantGroup `json:"paths"`
	}
	return answerAboutWhole(s, c, about, func(tracker *clusters.Tracker, cluster triage.Cluster) (answer, error) {
		variants, err := tracker.Variants(cluster)
		return answer{triage.GroupVariants(variants, triage.ByLines), triage.GroupVariants(variants, triage.ByPath)}, err
	})
}

func (s *Server) getRelated(c echo.Context, about subject) error {
	type item struct {
		Cluster clusterJSON `json:"cluster"`
		Reason  string      `json:"reason"`
	}
	return answerAboutWhole(s, c, about, func(tracker *clusters.Tracker, cluster triage.Cluster) (store.List[item], error) {
		related, err := tracker.Related(cluster)
		return mapList(store.List[triage.Related]{Items: related, Total: len(related)}, func(r triage.Related) item {
			return item{s.clusterJSON(c, r.Cluster), r.Reason}
		}), err
	})
}

func (s *Server) postReindex(c echo.Context, about subject) error {
	// It takes as long as the project's logs take to read. A writer with no deadlines has none to lift.
	control := http.NewResponseController(c.Response())
	_ = cmp.Or(control.SetReadDeadline(time.Time{}), control.SetWriteDeadline(time.Time{}))
	result, err := s.services.Reindexer.Reindex(c.Request().Context(), about.project)
	if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, result)
}
