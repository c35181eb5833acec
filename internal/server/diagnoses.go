package server

import (
	"errors"
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/racedesk/racedesk/internal/service/diagnoses"
	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/internal/text/refusal"
	"github.com/racedesk/racedesk/triage/diagnosis"
)

func (s *Server) routeDiagnoses() {
	s.route(http.MethodGet, "/api/v1/clusters/:id/briefs", readEvidence, clusterInPath, s.listBriefs)
	s.route(http.MethodPost, "/api/v1/clusters/:id/briefs", doTriage, clusterInPath, withJSON(s.postBrief))
	s.route(http.MethodGet, "/api/v1/clusters/:id/diagnoses", readEvidence, clusterInPath, s.listDiagnoses)
	s.route(http.MethodPost, "/api/v1/clusters/:id/diagnoses", doTriage, clusterInPath, withJSON(s.postDiagnosis))
	s.route(http.MethodPost, "/api/v1/clusters/:id/reproductions", doTriage, clusterInPath, withJSON(s.postReproduction))
}

type diagnosisJSON struct {
	diagnosis.Diagnosis
	Status string `json:"status"`
}

func diagnosisJSONOf(d diagnosis.Diagnosis) diagnosisJSON { return diagnosisJSON{d, d.Status()} }

func (s *Server) listBriefs(c echo.Context, about subject) error {
	return answerList(s, c, func(tx *store.Tx, page store.Page) (store.List[diagnosis.Brief], error) {
		return tx.Briefs(about.cluster.ID, page)
	})
}

func (s *Server) listDiagnoses(c echo.Context, about subject) error {
	return answerList(s, c, func(tx *store.Tx, page store.Page) (store.List[diagnosisJSON], error) {
		list, err := tx.Diagnoses(about.cluster.ID, page)
		return mapList(list, diagnosisJSONOf), err
	})
}

func statusOfAdding(added bool) int {
	if added {
		return http.StatusCreated
	}
	return http.StatusOK
}

type briefRequest struct{ Text, Commit string }

func (s *Server) postBrief(c echo.Context, about subject, request briefRequest) error {
	brief, added, err := s.services.Diagnoses.AddBrief(about.project, about.cluster.ID, request.Commit, request.Text)
	if err != nil {
		return err
	}
	return c.JSON(statusOfAdding(added), brief)
}

func (s *Server) postDiagnosis(c echo.Context, about subject, request diagnoses.Answer) error {
	d, added, err := s.services.Diagnoses.Add(about.project, about.cluster.ID, request, about.who.name())
	if problems, ok := errors.AsType[diagnosis.Problems](err); ok {
		return refusal.Invalid.Errorf("the answer does not hold up:\n%v", problems)
	}
	if err != nil {
		return err
	}
	return c.JSON(statusOfAdding(added), diagnosisJSONOf(d))
}

func (s *Server) postReproduction(c echo.Context, about subject, request diagnoses.Reproduction) error {
	d, err := s.services.Diagnoses.LinkReproduction(about.project, about.cluster.ID, request, about.who.name())
	if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, diagnosisJSONOf(d))
}
