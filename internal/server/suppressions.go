package server

import (
	"cmp"
	"net/http"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/racedesk/racedesk/internal/api"
	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/internal/text/refusal"
	"github.com/racedesk/racedesk/suppressions"
	"github.com/racedesk/racedesk/triage"
)

func (s *Server) routeSuppressions() {
	const root = "/api/v1/suppressions"
	s.route(http.MethodGet, root, readVerdicts, namedProject, s.listRules)
	s.route(http.MethodPost, root, doTriage, namedOrNewProject, withJSON(s.postRule))
	s.route(http.MethodPost, root+"/preview", doTriage, namedOrNewProject, withJSON(s.postPreview))
	s.route(http.MethodPost, root+"/import", administer, namedOrNewProject, withJSON(s.postImport))
	s.route(http.MethodPost, root+"/adopt", administer, namedProject, withJSON(s.postAdoption))
	s.route(http.MethodGet, root+"/export", readVerdicts, namedProject, s.exportRules)
	s.route(http.MethodGet, root+"/:id", readVerdicts, ruleInPath, s.getRule)
	s.route(http.MethodPost, root+"/:id/changes", doTriage, ruleInPath, withJSON(s.postChange))
	s.route(http.MethodGet, "/api/v1/review", readVerdicts, namedProject, s.getAgenda)
	s.route(http.MethodPost, "/api/v1/meetings", doTriage, namedProject, withJSON(s.postMeeting))
	s.route(http.MethodGet, "/api/v1/meetings/:id", readEvidence, namedProject, s.getMeeting)
}

// ruleInPath is the scope of a route whose :id is a suppression.
func ruleInPath(c echo.Context, tx *store.Tx, who caller) (subject, error) {
	rule, err := loadByID(c, tx.Rule)
	if err != nil {
		return subject{}, err
	}
	return projectSubject(tx, who, rule.Project)
}

type ruleJSON struct {
	suppressions.Item
	URL string `json:"url"`
}

func (s *Server) ruleJSON(c echo.Context, item suppressions.Item) ruleJSON {
	return ruleJSON{item, s.url(c, item.Path())}
}

func (s *Server) listRules(c echo.Context, about subject) error {
	page, err := pageOf(c)
	if err != nil {
		return err
	}
	list, err := s.services.Rules.List(about.project, c.QueryParam("removed") == "true", page)
	if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, mapList(list, func(item suppressions.Item) ruleJSON { return s.ruleJSON(c, item) }))
}

func (s *Server) itemInPath(c echo.Context, about subject) (suppressions.Item, error) {
	return loadByID(c, func(id triage.ID) (suppressions.Item, error) { return s.services.Rules.Item(about.project, id) })
}

func (s *Server) getRule(c echo.Context, about subject) error {
	item, err := s.itemInPath(c, about)
	if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, s.ruleJSON(c, item))
}

func (s *Server) postPreview(c echo.Context, about subject, request api.AddRequest) error {
	preview, err := s.services.Rules.Preview(about.project, request)
	if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, preview)
}

func (s *Server) postRule(c echo.Context, about subject, request api.AddRequest) error {
	item, err := s.addRule(c, about, request)
	if err != nil {
		return err
	}
	c.Response().Header().Set(echo.HeaderLocation, "/api/v1"+item.Path())
	return c.JSON(http.StatusCreated, s.ruleJSON(c, item))
}

func (s *Server) postChange(c echo.Context, about subject, request api.ChangeRequest) error {
	item, err := s.changeRule(c, about, request)
	if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, s.ruleJSON(c, item))
}

func (s *Server) exportRules(c echo.Context, about subject) error {
	format := cmp.Or(c.QueryParam("format"), "native")
	contentType, known := map[string]string{"native": "text/plain", "json": "application/json", "csv": "text/csv"}[format]
	if !known {
		return refusal.Malformed.Errorf("format must be native, json or csv, and is %q", format)
	}
	file, err := s.services.Rules.Export(about.project, format, c.QueryParam("job"))
	if err != nil {
		return err
	}
	c.Response().Header().Set(echo.HeaderContentDisposition, `attachment; filename="suppressions.`+strings.Replace(format, "native", "supp", 1)+`"`)
	return c.Blob(http.StatusOK, contentType+"; charset=utf-8", file)
}

func (s *Server) addRule(c echo.Context, about subject, request api.AddRequest) (suppressions.Item, error) {
	request.By = about.who.signature(request.By)
	return s.services.Rules.Add(c.Request().Context(), about.project, request)
}

func (s *Server) changeRule(c echo.Context, about subject, request api.ChangeRequest) (suppressions.Item, error) {
	request.By = about.who.signature(request.By)
	return loadByID(c, func(id triage.ID) (suppressions.Item, error) {
		return s.services.Rules.Change(c.Request().Context(), about.project, id, request)
	})
}
