package server

import (
	"cmp"
	"context"
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/triage"
	"github.com/racedesk/racedesk/views"
)

func (s *Server) showRuns(c echo.Context, about subject) error {
	page, err := pageOf(c)
	result, invalid := resultParam(c)
	if err := cmp.Or(err, invalid); err != nil {
		return err
	}
	list := views.RunList{Result: result, Counts: map[triage.Result]int{}}
	err = s.store.View(func(tx *store.Tx) error {
		for _, result := range views.RunFilters {
			list.Counts[result] = tx.RunCount(about.project, result)
		}
		runs, err := tx.Runs(about.project, list.Result, page)
		list.Runs, list.Paging = runs.Items, pagingOf(c, runs)
		return err
	})
	if err != nil {
		return err
	}
	return renderPage(c, http.StatusOK, views.RunsPage(s.viewPage(c, about), list))
}

func (s *Server) showRun(c echo.Context, about subject) error {
	page, err := pageOf(c)
	if err != nil {
		return err
	}
	detail, err := s.runDetail(c.Request().Context(), about.project, about.run)
	if err != nil {
		return err
	}
	findings, err := slicePage(views.BlockingFirst(detail.Verdict.Findings), page)
	if err != nil {
		return err
	}
	paging := pagingOf(c, findings)
	if paging.NextURL != "" {
		paging.NextURL += "#conflicts"
	}
	return renderPage(c, http.StatusOK, views.RunPage(s.viewPage(c, about), detail, findings.Items, paging))
}

func (s *Server) runDetail(ctx context.Context, project triage.Project, run triage.Run) (views.RunDetail, error) {
	verdict, err := s.services.Verdicts.OfRun(ctx, run)
	if err != nil {
		return views.RunDetail{}, err
	}
	return store.Read(s.store, func(tx *store.Tx) (views.RunDetail, error) {
		detail := views.RunDetail{Run: run, Verdict: verdict, Clusters: map[string]triage.ID{}}
		for _, finding := range verdict.Findings {
			detail.Clusters[finding.Fingerprint] = tx.ClusterOf(project, finding.Fingerprint)
		}
		return detail, nil
	})
}
