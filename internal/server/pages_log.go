package server

import (
	"errors"
	"math"
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/racedesk/racedesk/internal/text/refusal"
	"github.com/racedesk/racedesk/triage"
	"github.com/racedesk/racedesk/views"
)

func (s *Server) showLog(c echo.Context, about subject) error {
	place, err := logViewOf(c, about.run)
	if err != nil {
		return err
	}
	log, err := s.store.OpenLog(about.run.Logs[place.Log].SHA256)
	if err != nil {
		return err
	}
	excerpt, err := views.ReadLogExcerpt(log, place.FirstLine())
	if err := errors.Join(err, log.Close()); err != nil {
		return err
	}
	return renderPage(c, http.StatusOK, views.LogPage(s.viewPage(c, about), about.run, place, excerpt))
}

func logViewOf(c echo.Context, run triage.Run) (place views.LogView, err error) {
	place.Run = run.ID
	for name, into := range map[string]*int{
		"file": &place.Log, "start": &place.Start, "from": &place.Marked.Start, "to": &place.Marked.End,
	} {
		if *into, err = numberParam(c, name, 0, math.MaxInt32); err != nil {
			return place, err
		}
	}
	if place.Log >= len(run.Logs) {
		return place, refusal.NotFound.Errorf("run %s has no such log", run.ID)
	}
	return place, nil
}
