package server

import (
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/racedesk/racedesk/internal/api"
	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/suppressions"
	"github.com/racedesk/racedesk/triage"
)

func (s *Server) postImport(c echo.Context, about subject, request api.ImportRequest) error {
	request.By = about.who.signature(request.By)
	results, err := s.services.Rules.Import(c.Request().Context(), about.project, request)
	if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, store.List[api.Imported]{Items: results, Total: len(results)})
}

func (s *Server) postAdoption(c echo.Context, about subject, request api.AdoptRequest) error {
	request.By = about.who.signature(request.By)
	plan, err := s.services.Rules.Adopt(c.Request().Context(), about.project, request)
	if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, store.List[suppressions.Adoption]{Items: plan, Total: len(plan)})
}

func (s *Server) getAgenda(c echo.Context, about subject) error {
	agenda, err := s.services.Rules.Agenda(about.project)
	if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, agenda)
}

type meetingJSON struct {
	suppressions.Meeting
	Hits withheld `json:"hits,omitzero"`
}

type closeRequest struct {
	Number int    `json:"number"`
	Notes  string `json:"notes"`
	By     string `json:"by"`
}

func (s *Server) closeMeeting(c echo.Context, about subject, request closeRequest) (suppressions.Meeting, error) {
	return s.services.Rules.CloseMeeting(c.Request().Context(), about.project, request.Number, about.who.signature(request.By), request.Notes)
}

func (s *Server) postMeeting(c echo.Context, about subject, request closeRequest) error {
	meeting, err := s.closeMeeting(c, about, request)
	if err != nil {
		return err
	}
	return c.JSON(http.StatusCreated, meetingJSON{Meeting: meeting})
}

func (s *Server) meetingInPath(c echo.Context, project triage.Project) (suppressions.Meeting, error) {
	return store.Read(s.store, func(tx *store.Tx) (suppressions.Meeting, error) {
		return loadByID(c, func(number triage.ID) (suppressions.Meeting, error) { return tx.Meeting(project, number) })
	})
}

func (s *Server) getMeeting(c echo.Context, about subject) error {
	meeting, err := s.meetingInPath(c, about.project)
	if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, meetingJSON{Meeting: meeting})
}
