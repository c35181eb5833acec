package server

import (
	"cmp"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/internal/text/redact"
	"github.com/racedesk/racedesk/internal/text/refusal"
	"github.com/racedesk/racedesk/triage"
	"github.com/racedesk/racedesk/triage/diagnosis"
)

func (s *Server) routeDiagnoses() {
	s.route(http.MethodGet, "/api/v1/clusters/:id/briefs", readEvidence, clusterInPath, s.listBriefs)
	s.route(http.MethodPost, "/api/v1/clusters/:id/briefs", doTriage, clusterInPath, s.postBrief)
	s.route(http.MethodGet, "/api/v1/clusters/:id/diagnoses", readEvidence, clusterInPath, s.listDiagnoses)
	s.route(http.MethodPost, "/api/v1/clusters/:id/diagnoses", doTriage, clusterInPath, s.postDiagnosis)
	s.route(http.MethodPost, "/api/v1/clusters/:id/reproductions", doTriage, clusterInPath, s.postReproduction)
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

func (s *Server) postBrief(c echo.Context, about subject) error {
	var request struct{ Text, Commit string }
	if err := readJSON(c, &request); err != nil {
		return err
	}
	text, err := redactedCode(about.project, request.Text)
	if err != nil {
		return err
	}
	brief := diagnosis.Brief{Cluster: about.cluster.ID, Commit: request.Commit, CreatedAt: s.now(), Text: text}
	if !brief.HasSource() {
		return refusal.Invalid.Errorf("the text shows no source: send what 'racedesk brief' writes")
	}
	var added bool
	if err := s.store.Update(func(tx *store.Tx) (err error) { added, err = tx.AddBrief(&brief); return err }); err != nil {
		return err
	}
	return c.JSON(statusOfAdding(added), brief)
}

func redactedCode(project triage.Project, text string) (string, error) {
	redactor, err := redact.New(project.Redact, nil)
	if err != nil {
		return "", err
	}
	return redactor.String(text), nil
}

type answerRequest struct {
	Brief           triage.ID
	Analyst, Answer string
}

func (s *Server) postDiagnosis(c echo.Context, about subject) error {
	var request answerRequest
	if err := readJSON(c, &request); err != nil {
		return err
	}
	d, added, err := s.addDiagnosis(about, request)
	if problems, ok := errors.AsType[diagnosis.Problems](err); ok {
		return refusal.Invalid.Errorf("the answer does not hold up:\n%v", problems)
	}
	if err != nil {
		return err
	}
	return c.JSON(statusOfAdding(added), diagnosisJSONOf(d))
}

// addDiagnosis checks an answer against the stored brief, whatever its sender has checked.
func (s *Server) addDiagnosis(about subject, request answerRequest) (d diagnosis.Diagnosis, added bool, err error) {
	if request.Brief == 0 {
		return d, false, refusal.Invalid.Errorf("the brief is missing: give the id of the one that is answered")
	}
	brief, err := store.Read(s.store, func(tx *store.Tx) (diagnosis.Brief, error) { return tx.Brief(request.Brief) })
	if errors.Is(err, store.ErrNotFound) || err == nil && brief.Cluster != about.cluster.ID {
		return d, false, refusal.NotFound.Errorf("cluster %s has no brief %s", about.cluster.ID, request.Brief)
	}
	answer, redactErr := redactedCode(about.project, request.Answer)
	if err = cmp.Or(err, redactErr); err != nil {
		return d, false, err
	}
	if d, err = diagnosis.New(brief, cmp.Or(strings.TrimSpace(request.Analyst), about.who.name()), answer, s.now()); err != nil {
		return d, false, err
	}
	d.By = about.who.name()
	err = s.store.Update(func(tx *store.Tx) (err error) { added, err = tx.AddDiagnosis(&d); return err })
	return d, added, err
}

type reproductionRequest struct{ Diagnosis, Run triage.ID }

func (s *Server) postReproduction(c echo.Context, about subject) error {
	var request reproductionRequest
	if err := readJSON(c, &request); err != nil {
		return err
	}
	d, err := s.linkReproduction(about, request)
	if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, diagnosisJSONOf(d))
}

func (s *Server) linkReproduction(about subject, request reproductionRequest) (d diagnosis.Diagnosis, err error) {
	if request.Diagnosis == 0 || request.Run == 0 {
		return d, refusal.Invalid.Errorf("give the id of a diagnosis and the id of a run")
	}
	err = s.store.Update(func(tx *store.Tx) (err error) {
		parts, err := s.clusterParts(tx, about)
		if err != nil {
			return err
		}
		if d, err = tx.Diagnosis(request.Diagnosis); errors.Is(err, store.ErrNotFound) || err == nil && !slices.Contains(parts, d.Cluster) {
			return refusal.NotFound.Errorf("cluster %s has no diagnosis %s", about.cluster.ID, request.Diagnosis)
		} else if err != nil {
			return err
		}
		diagnosed, err := tx.Cluster(d.Cluster)
		if err != nil {
			return err
		}
		switch reported, err := tx.RunReported(request.Run, parts); {
		case err != nil:
			return err
		case !d.Possible():
			return refusal.Invalid.Errorf("diagnosis %s has no POSSIBLE schedule, so there is nothing to reproduce", d.ID)
		case !reported:
			return refusal.Invalid.Errorf("run %s did not report cluster %s, so it reproduces nothing", request.Run, about.cluster.ID)
		case request.Run == diagnosed.FirstSeen.Run:
			return refusal.Invalid.Errorf("run %s is the report that the diagnosis explains: link a run of its regression test", request.Run)
		}
		d.Reproduction = &diagnosis.Reproduction{Run: request.Run, By: about.who.name(), At: s.now()}
		return tx.SaveDiagnosis(d)
	})
	return d, err
}

// clusterParts returns the cluster and those merged with it.
func (s *Server) clusterParts(tx *store.Tx, about subject) ([]triage.ID, error) {
	tracker := s.tracker(tx, about)
	whole, err := tracker.Cluster(about.cluster.ID)
	if err != nil {
		return nil, err
	}
	return tracker.Parts(whole)
}
