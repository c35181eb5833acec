package server

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/racedesk/racedesk/internal/service/retention"
	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/internal/text/refusal"
	"github.com/racedesk/racedesk/triage"
)

// tidyEvery is long, because retention reads every run that it keeps.
const tidyEvery = 6 * time.Hour

func (s *Server) startHousekeeping() {
	s.background = append(s.background, func(ctx context.Context) {
		for {
			s.tidy(ctx)
			select {
			case <-time.After(tidyEvery):
			case <-ctx.Done():
				return
			}
		}
	})
}

// tidy leaves what fails for the next time.
func (s *Server) tidy(ctx context.Context) {
	var runs int
	var failure error
	if s.keepCleanRuns > 0 {
		runs, failure = retention.Remove(ctx, s.store, s.now().Add(-s.keepCleanRuns))
	}
	logs, err := s.store.SweepLogs(ctx)
	if runs+logs > 0 {
		s.log.Info("removed old clean runs and unused logs", "runs", runs, "logs", logs)
	}
	if err := errors.Join(failure, err); err != nil && ctx.Err() == nil {
		s.log.Error("cannot remove old clean runs or unused logs", "error", err)
	}
}

// missingRun tells whoever may see the run's project that retention removed it. To others it was not found.
func missingRun(c echo.Context, tx *store.Tx, who caller, notFound error) error {
	id, _ := triage.ParseID(c.Param("id"))
	run, removed, err := tx.RemovedRun(id)
	if err != nil || !removed || !who.reaches(run.Project) {
		return cmp.Or(err, notFound)
	}
	return refusal.Gone.Errorf("run %s passed on %s with no race observed, and has since been removed as an old clean run",
		id, run.ReceivedAt.Format(time.DateOnly))
}
