package server

import (
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/racedesk/racedesk/internal/service/clusters"
	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/internal/text/redact"
	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/triage"
)

func (s *Server) routeClusters() {
	s.route(http.MethodGet, "/api/v1/clusters/:id", readEvidence, clusterInPath, s.getCluster)
	s.route(http.MethodGet, "/api/v1/clusters/:id/occurrences", readEvidence, clusterInPath, s.listOccurrences)
}

type clusterJSON struct {
	triage.Cluster
	URL      string            `json:"url"`
	Conflict *parsers.Conflict `json:"conflict,omitempty"`
	Source   triage.Source     `json:"source,omitempty"`
	// SampleCommit is the commit of the run that reported Conflict.
	SampleCommit string               `json:"sample_commit,omitempty"`
	Rate         *triage.Rate         `json:"rate,omitempty"`
	Activity     []int                `json:"activity,omitempty"`
	IntroducedBy *triage.Introduction `json:"introduced_by,omitempty"`
	Workings     withheld             `json:"workings,omitzero"`
}

func (s *Server) clusterJSON(c echo.Context, cluster triage.Cluster) clusterJSON {
	return clusterJSON{Cluster: cluster, URL: s.url(c, cluster.Path())}
}

func (s *Server) tracker(tx *store.Tx, about subject) *clusters.Tracker {
	return clusters.Open(tx, about.project, s.now())
}

func (s *Server) getCluster(c echo.Context, about subject) error {
	return answerRead(s, c, func(tx *store.Tx) (clusterJSON, error) {
		sample, err := tx.Sample(about.cluster)
		answer := s.clusterJSON(c, about.cluster)
		answer.Conflict, answer.Source = &sample.Conflict, sample.Source
		for i, excerpt := range answer.Source {
			answer.Source[i].Text = redact.Stored(excerpt.Text)
		}
		if run, err := tx.Run(sample.Run); err == nil {
			answer.SampleCommit = run.Commit
		}
		if about.cluster.MergedInto == 0 {
			answer.Rate = new(s.tracker(tx, about).Rate(about.cluster))
			answer.Activity = about.cluster.Activity(s.now())
		}
		if err == nil {
			answer.IntroducedBy, err = s.tracker(tx, about).Introduction(about.cluster)
		}
		return answer, err
	})
}

func (s *Server) listOccurrences(c echo.Context, about subject) error {
	return answerList(s, c, func(tx *store.Tx, page store.Page) (store.List[triage.Occurrence], error) {
		cluster, err := s.tracker(tx, about).Cluster(about.cluster.ID)
		if err != nil {
			return store.List[triage.Occurrence]{}, err
		}
		return tx.ClusterOccurrences(cluster, page)
	})
}
