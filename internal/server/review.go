package server

import (
	"errors"
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/racedesk/racedesk/internal/api"
	"github.com/racedesk/racedesk/internal/service/registry"
	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/suppressions"
	"github.com/racedesk/racedesk/triage"
)

// errPreviewed undoes the transaction of an import that was only to be shown.
var errPreviewed = errors.New("only a preview")

func (s *Server) postImport(c echo.Context, about subject) error {
	var request api.ImportRequest
	if err := readJSON(c, &request); err != nil {
		return err
	}
	results, err := writeRegistry(s, c, about.project, true,
		func(_ *store.Tx, rules *registry.Registry, known suppressions.Known) ([]api.Imported, error) {
			results, err := rules.Import(request.Items, known, about.who.signature(request.By))
			if err == nil && request.Preview {
				err = errPreviewed
			}
			return results, err
		})
	if err != nil && !errors.Is(err, errPreviewed) {
		return err
	}
	return c.JSON(http.StatusOK, store.List[api.Imported]{Items: results, Total: len(results)})
}

func (s *Server) postAdoption(c echo.Context, about subject) error {
	var request api.AdoptRequest
	if err := readJSON(c, &request); err != nil {
		return err
	}
	request.By = about.who.signature(request.By)
	plan, err := writeRegistry(s, c, about.project, true,
		func(_ *store.Tx, rules *registry.Registry, known suppressions.Known) ([]suppressions.Adoption, error) {
			return rules.Adopt(request, known)
		})
	if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, store.List[suppressions.Adoption]{Items: plan, Total: len(plan)})
}

func (s *Server) getAgenda(c echo.Context, about subject) error {
	agenda, err := readRegistry(s, about.project, func(_ *store.Tx, rules *registry.Registry) (suppressions.Agenda, error) {
		return rules.Agenda()
	})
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
	return writeRegistry(s, c, about.project, false, func(_ *store.Tx, rules *registry.Registry, _ suppressions.Known) (suppressions.Meeting, error) {
		return rules.CloseMeeting(request.Number, about.who.signature(request.By), request.Notes)
	})
}

func (s *Server) postMeeting(c echo.Context, about subject) error {
	var request closeRequest
	if err := readJSON(c, &request); err != nil {
		return err
	}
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
