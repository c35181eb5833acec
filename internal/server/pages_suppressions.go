package server

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/racedesk/racedesk/internal/api"
	"github.com/racedesk/racedesk/internal/text/refusal"
	"github.com/racedesk/racedesk/suppressions"
	"github.com/racedesk/racedesk/views"
)

func (s *Server) routeSuppressionPages() {
	s.route(http.MethodGet, "/suppressions", readEvidence, namedProject, s.showRules)
	s.route(http.MethodGet, "/suppressions/new", doTriage, namedProject, s.showNewRule)
	s.route(http.MethodPost, "/suppressions", doTriage, namedProject, withForm(s.submitNewRule))
	s.route(http.MethodGet, "/suppressions/import", administer, namedProject, s.showImport)
	s.route(http.MethodPost, "/suppressions/import", administer, namedProject, withForm(s.submitImport))
	s.route(http.MethodGet, "/suppressions/:id", readEvidence, ruleInPath, s.showRule)
	s.route(http.MethodPost, "/suppressions/:id", doTriage, ruleInPath, withForm(s.submitChange))
	s.route(http.MethodGet, "/review", readEvidence, namedProject, s.showReview)
	s.route(http.MethodGet, "/review/notes", doTriage, namedProject, s.showNotes)
	s.route(http.MethodPost, "/review/notes", doTriage, namedProject, withForm(s.submitNotes))
	s.route(http.MethodGet, "/review/close", doTriage, namedProject, s.showClose)
	s.route(http.MethodPost, "/meetings", doTriage, namedProject, withForm(s.submitClose))
	s.route(http.MethodGet, "/meetings/:id", readEvidence, namedProject, s.showMinutes)
}

// formNumber gives 0 for what is not a number, which the registry takes as missing.
func formNumber(form url.Values, name string) int {
	n, _ := strconv.Atoi(form.Get(name))
	return n
}

func formParts(form url.Values) (api.Aim, api.Parts) {
	return api.Aim{Pattern: form.Get("pattern"), Detector: form.Get("detector"), Job: form.Get("job")},
		api.Parts{
			Owner: form.Get("owner"), Reason: form.Get("reason"),
			Removal: suppressions.ParseCondition(form.Get("removal")), ExpiresAt: form.Get("expires"),
		}
}

// inWords spells the API's fields in a refusal as the forms label them.
func inWords(err error) error {
	refused := refusal.From(err)
	if refused == nil {
		return err
	}
	worded := *refused
	worded.Message = suppressions.InWords(worded.Message)
	return &worded
}

func ruleFilterOf(c echo.Context) (suppressions.Filter, error) {
	filter := suppressions.Filter{
		Words: strings.TrimSpace(c.QueryParam("q")), WithRemoved: c.QueryParam("removed") == "true",
		State: suppressions.State(c.QueryParam("state")), Need: suppressions.NeedKind(c.QueryParam("need")),
	}
	switch {
	case filter.State != "" && !slices.Contains(suppressions.States(), filter.State):
		return filter, refusal.Malformed.Errorf("state must be one of %v, and is %q", suppressions.States(), filter.State)
	case filter.Need != "" && !slices.Contains(suppressions.NeedKinds(), filter.Need):
		return filter, refusal.Malformed.Errorf("need must be one of %v, and is %q", suppressions.NeedKinds(), filter.Need)
	}
	return filter, nil
}

func (s *Server) showRules(c echo.Context, about subject) error {
	filter, err := ruleFilterOf(c)
	page, pageErr := pageOf(c)
	if err := cmp.Or(err, pageErr); err != nil {
		return err
	}
	list, err := s.services.Rules.Find(about.project, filter, page)
	jobs, jobsErr := s.services.Rules.ExportJobs(about.project)
	if err := cmp.Or(err, jobsErr); err != nil {
		return err
	}
	shown := views.RuleList{Items: list.Items, Paging: pagingOf(c, list), Filter: filter, Jobs: jobs}
	return renderPage(c, http.StatusOK, views.RulesPage(s.viewPage(c, about), shown))
}

func (s *Server) ruleControls(about subject) (views.RuleControls, error) {
	terms, err := s.services.Rules.Terms(about.project)
	jobs, jobsErr := s.services.Rules.Jobs(about.project)
	return views.RuleControls{Terms: terms, Jobs: jobs, MayAct: about.may(doTriage)}, cmp.Or(err, jobsErr)
}

func (s *Server) showRule(c echo.Context, about subject) error {
	item, err := s.itemInPath(c, about)
	controls, controlsErr := s.ruleControls(about)
	if err := cmp.Or(err, controlsErr); err != nil {
		return err
	}
	return renderPage(c, http.StatusOK, views.RulePage(s.viewPage(c, about), item, controls))
}

func (s *Server) submitChange(c echo.Context, about subject, form url.Values) error {
	request := api.ChangeRequest{
		Action: suppressions.Action(form.Get("action")), Why: form.Get("why"),
		Revision: formNumber(form, "revision"), Meeting: formNumber(form, "meeting"),
	}
	request.Aim, request.Parts = formParts(form)
	for _, choice := range form["clusters"] {
		id, variable, _ := strings.Cut(choice, " ")
		request.Clusters, request.Variables = append(request.Clusters, api.ClusterID(id)), append(request.Variables, strings.Fields(variable)...)
	}
	item, err := s.changeRule(c, about, request)
	switch {
	case err != nil:
		return inWords(err)
	case request.Meeting != 0:
		return s.goOnWithReview(c, about, item, form.Get("next"))
	}
	return doneWith(c, item.Path(), views.RuleChanged(item, ""))
}
