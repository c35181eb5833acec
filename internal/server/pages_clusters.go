package server

import (
	"net/http"

	"github.com/a-h/templ"
	"github.com/labstack/echo/v4"

	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/views"
)

// clusterSections holds the sections that other features add to a cluster's page, below its report.
// A feature adds its own in init, and gives nil when it has nothing to show. No transaction is open.
var clusterSections []func(s *Server, c echo.Context, about subject) (templ.Component, error)

func (s *Server) showCluster(c echo.Context, about subject) error {
	page, err := pageOf(c)
	if err != nil {
		return err
	}
	detail := views.ClusterDetail{Cluster: about.cluster}
	if detail.Rules, err = s.rulesOfCluster(about); err != nil {
		return err
	}
	err = s.store.View(func(tx *store.Tx) (err error) {
		if detail.Sample, err = tx.Sample(about.cluster); err != nil {
			return err
		}
		occurrences, err := tx.ClusterOccurrences(about.cluster, page)
		if err != nil {
			return err
		}
		detail.Paging = pagingOf(c, occurrences)
		for _, occurrence := range occurrences.Items {
			run, err := tx.Run(occurrence.Run)
			if err != nil {
				return err
			}
			detail.Occurrences = append(detail.Occurrences, views.RunOccurrence{Occurrence: occurrence, In: run})
		}
		return nil
	})
	if err != nil {
		return err
	}
	return renderPage(c, http.StatusOK, views.ClusterPage(s.viewPage(c, about), detail))
}
