package server

import (
	"cmp"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/racedesk/racedesk/internal/api"
	"github.com/racedesk/racedesk/suppressions"
	"github.com/racedesk/racedesk/views"
)

func (s *Server) routeSuppressionPages() {
	s.route(http.MethodGet, "/suppressions", readEvidence, namedProject, s.showRules)
	s.route(http.MethodGet, "/suppressions/new", doTriage, namedProject, s.showNewRule)
	s.route(http.MethodPost, "/suppressions", doTriage, namedProject, withForm(s.submitNewRule))
	s.route(http.MethodGet, "/suppressions/:id", readEvidence, ruleInPath, func(c echo.Context, about subject) error {
		return s.showRule(c, about, http.StatusOK, views.SubmittedForm{})
	})
	s.route(http.MethodPost, "/suppressions/:id", doTriage, ruleInPath, withForm(s.submitChange))
	s.route(http.MethodGet, "/review", readEvidence, namedProject, func(c echo.Context, about subject) error {
		return s.showReview(c, about, http.StatusOK, views.SubmittedForm{})
	})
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

func addRequestOf(form url.Values) api.AddRequest {
	request := api.AddRequest{Cluster: api.ClusterID(form.Get("cluster"))}
	request.Aim, request.Parts = formParts(form)
	return request
}

func (s *Server) showRules(c echo.Context, about subject) error {
	list, err := s.rulePage(c, about)
	if err != nil {
		return err
	}
	return renderPage(c, http.StatusOK, views.RulesPage(s.viewPage(c, about), list.Items, pagingOf(c, list), c.QueryParam("removed") == "true"))
}

func (s *Server) showNewRule(c echo.Context, about subject) error {
	terms, err := s.services.Rules.Terms(about.project)
	if err != nil {
		return err
	}
	form := url.Values{
		"cluster": {c.QueryParam("cluster")}, "expires": {terms.DefaultExpiry().Format(time.DateOnly)},
		"removal": {suppressions.Condition{Kind: suppressions.FixVerified}.String()},
	}
	return s.showRuleForm(c, about, http.StatusOK, views.SubmittedForm{Form: form})
}

// showRuleForm shows the form for a new rule, with what the rule would hide if it has an aim.
func (s *Server) showRuleForm(c echo.Context, about subject, status int, attempt views.SubmittedForm) (err error) {
	form := views.RuleForm{SubmittedForm: attempt}
	if form.Terms, err = s.services.Rules.Terms(about.project); err != nil {
		return err
	}
	if request := addRequestOf(attempt.Form); request.Pattern != "" || request.Cluster != "" {
		preview, err := s.services.Rules.Preview(about.project, request)
		refusedWith, refused := formRefusal(err)
		switch {
		case refused != nil:
			status, form.Refusal = refusedWith, refused
		case err != nil:
			return err
		case preview.Refusal != nil && (preview.Refusal.TooBroad || len(preview.Refusal.Missing) == 0):
			// Parts that are not filled in yet are no cause for alarm in a preview.
			form.Refusal = preview.Refusal
		}
		form.Previewed, form.Hides, form.Narrowest = err == nil, preview.Hides, preview.Narrowest
	}
	return renderPage(c, status, views.NewRulePage(s.viewPage(c, about), form))
}

func (s *Server) submitNewRule(c echo.Context, about subject, form url.Values) error {
	// A pattern is saved only once its author has seen what it hides.
	if form.Has("preview") || form.Get("previewed") != form.Get("pattern") {
		return s.showRuleForm(c, about, http.StatusOK, views.SubmittedForm{Form: form})
	}
	item, err := s.addRule(c, about, addRequestOf(form))
	if status, refused := formRefusal(err); refused != nil {
		return s.showRuleForm(c, about, status, views.SubmittedForm{Form: form, Refusal: refused})
	}
	if err != nil {
		return err
	}
	return c.Redirect(http.StatusSeeOther, item.Path())
}

func (s *Server) showRule(c echo.Context, about subject, status int, attempt views.SubmittedForm) error {
	item, err := s.itemInPath(c, about)
	terms, termsErr := s.services.Rules.Terms(about.project)
	if err := cmp.Or(err, termsErr); err != nil {
		return err
	}
	controls := views.RuleControls{SubmittedForm: attempt, MayAct: about.may(doTriage), Terms: terms}
	return renderPage(c, status, views.RulePage(s.viewPage(c, about), item, controls))
}

func (s *Server) submitChange(c echo.Context, about subject, form url.Values) error {
	request := api.ChangeRequest{
		Action: suppressions.Action(form.Get("action")), Why: form.Get("why"),
		Revision: formNumber(form, "revision"), Meeting: formNumber(form, "meeting"),
	}
	request.Aim, request.Parts = formParts(form)
	for _, id := range form["clusters"] {
		request.Clusters = append(request.Clusters, api.ClusterID(id))
	}
	item, err := s.changeRule(c, about, request)
	show, next := s.showRule, item.Path()
	if request.Meeting != 0 {
		show, next = s.showReview, views.AgendaURL(about.project.Name, form.Get("next"))
	}
	if status, refused := formRefusal(err); refused != nil {
		return show(c, about, status, views.SubmittedForm{Rule: c.Param("id"), Form: form, Refusal: refused})
	}
	if err != nil {
		return err
	}
	return c.Redirect(http.StatusSeeOther, next)
}

func (s *Server) showReview(c echo.Context, about subject, status int, attempt views.SubmittedForm) error {
	agenda, err := s.services.Rules.Agenda(about.project)
	terms, termsErr := s.services.Rules.Terms(about.project)
	if err := cmp.Or(err, termsErr); err != nil {
		return err
	}
	controls := views.RuleControls{SubmittedForm: attempt, MayAct: about.may(doTriage), Terms: terms, Meeting: agenda.Meeting}
	return renderPage(c, status, views.ReviewPage(s.viewPage(c, about), agenda, controls, c.QueryParam("cursor")))
}

func (s *Server) submitClose(c echo.Context, about subject, form url.Values) error {
	meeting, err := s.closeMeeting(c, about, closeRequest{Number: formNumber(form, "meeting"), Notes: form.Get("notes"), By: form.Get("by")})
	if status, refused := formRefusal(err); refused != nil {
		return s.showReview(c, about, status, views.SubmittedForm{Form: form, Refusal: refused})
	}
	if err != nil {
		return err
	}
	return c.Redirect(http.StatusSeeOther, views.MinutesURL(about.project.Name, meeting.Number))
}

func (s *Server) showMinutes(c echo.Context, about subject) error {
	meeting, err := s.meetingInPath(c, about.project)
	if err != nil {
		return err
	}
	if c.QueryParam("format") == "markdown" {
		c.Response().Header().Set(echo.HeaderContentDisposition, `attachment; filename="review-`+strconv.Itoa(meeting.Number)+`.md"`)
		return c.Blob(http.StatusOK, "text/markdown; charset=utf-8", []byte(meeting.Minutes))
	}
	return renderPage(c, http.StatusOK, views.MinutesPage(s.viewPage(c, about), meeting))
}
