package server

import (
	"cmp"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/a-h/templ"
	"github.com/labstack/echo/v4"

	"github.com/racedesk/racedesk/internal/service/diagnoses"
	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/internal/text/refusal"
	"github.com/racedesk/racedesk/triage"
	"github.com/racedesk/racedesk/triage/diagnosis"
	"github.com/racedesk/racedesk/views"
)

func (s *Server) routeDiagnosisPages() {
	s.route(http.MethodPost, "/clusters/:id/diagnoses", doTriage, clusterInPath, withForm(s.submitDiagnosis))
	s.route(http.MethodPost, "/clusters/:id/reproductions", doTriage, clusterInPath, withForm(s.submitReproduction))
}

func (s *Server) diagnoses(about subject) (views.Diagnoses, error) {
	all := views.Diagnoses{Cluster: about.cluster, MayTriage: about.may(doTriage)}
	err := s.store.View(func(tx *store.Tx) error {
		briefs, err := tx.Briefs(about.cluster.ID, store.Page{Limit: 5})
		parts, partsErr := s.tracker(tx, about).MergedWith(about.cluster.ID)
		all.Briefs, err = briefs.Items, errors.Join(err, partsErr)
		for _, part := range parts {
			list, listErr := tx.Diagnoses(part, store.Page{})
			all.Items, all.Total, err = append(all.Items, list.Items...), all.Total+list.Total, errors.Join(err, listErr)
		}
		return err
	})
	slices.SortFunc(all.Items, func(a, b diagnosis.Diagnosis) int { return cmp.Compare(a.ID, b.ID) })
	return all, err
}

func (s *Server) diagnosisSection(_ echo.Context, about subject) (templ.Component, error) {
	all, err := s.diagnoses(about)
	return views.DiagnosisSection(all), err
}

func (s *Server) submitDiagnosis(c echo.Context, about subject, form url.Values) error {
	brief, _ := triage.ParseID(form.Get("brief"))
	_, _, err := s.services.Diagnoses.Add(about.project, about.cluster.ID, diagnoses.Answer{Brief: brief, Analyst: form.Get("analyst"), Answer: views.AnswerOf(form)}, about.who.name())
	if problems, ok := errors.AsType[diagnosis.Problems](err); ok {
		all, err := s.diagnoses(about)
		if err != nil {
			return err
		}
		all.Form, all.Problems = form, problems
		return renderPage(c, http.StatusUnprocessableEntity, views.RefusedAnswerPage(s.viewPage(c, about), all))
	}
	if err != nil {
		return err
	}
	return c.Redirect(http.StatusSeeOther, about.cluster.Path()+"#diagnoses")
}

func (s *Server) submitReproduction(c echo.Context, about subject, form url.Values) error {
	var request diagnoses.Reproduction
	request.Diagnosis, _ = triage.ParseID(form.Get("diagnosis"))
	var err error
	if request.Run, err = triage.ParseID(strings.TrimSpace(form.Get("run"))); err != nil {
		return refusal.Invalid.Errorf("%.40q is not a run's number", form.Get("run"))
	}
	if _, err := s.services.Diagnoses.LinkReproduction(about.project, about.cluster.ID, request, about.who.name()); err != nil {
		return err
	}
	return c.Redirect(http.StatusSeeOther, about.cluster.Path()+"#diagnoses")
}
