package server

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/racedesk/racedesk/internal/api"
	"github.com/racedesk/racedesk/internal/text/refusal"
	"github.com/racedesk/racedesk/suppressions"
	"github.com/racedesk/racedesk/views"
)

func addRequestOf(form url.Values) api.AddRequest {
	request := api.AddRequest{Cluster: api.ClusterID(form.Get("cluster"))}
	request.Aim, request.Parts = formParts(form)
	return request
}

// ruleForm gives the form for a new rule, with what the rule would hide if it has an aim.
func (s *Server) ruleForm(about subject, values url.Values) (form views.RuleForm, err error) {
	form.Values = values
	request := addRequestOf(values)
	if form.RuleControls, err = s.ruleControls(about); err != nil || request.Pattern == "" && request.Cluster == "" {
		return form, err
	}
	preview, err := s.services.Rules.Preview(about.project, request)
	if refusal.Is(err, refusal.Invalid) {
		form.Refusal = refusal.From(err)
		return form, nil
	}
	if err != nil {
		return form, err
	}
	// Parts that are not filled in yet are no cause for alarm in a preview.
	if preview.Refusal != nil && (preview.Refusal.TooBroad || len(preview.Refusal.Missing) == 0) {
		form.Refusal = preview.Refusal
	}
	form.Previewed, form.Hides, form.Narrowest, form.Approved = true, preview.Hides, preview.Narrowest, preview.Rule.Fingerprints
	form.JobDoubt, err = s.services.Rules.DoubtJob(about.project, preview.Rule)
	return form, err
}

// showNewRule takes the form's values from the query, so that a preview can be reloaded and gone back to.
func (s *Server) showNewRule(c echo.Context, about subject) error {
	terms, err := s.services.Rules.Terms(about.project)
	if err != nil {
		return err
	}
	values := c.Request().URL.Query()
	values.Set("expires", cmp.Or(values.Get("expires"), terms.DefaultExpiry().Format(time.DateOnly)))
	values.Set("removal", cmp.Or(values.Get("removal"), suppressions.Condition{Kind: suppressions.FixVerified}.String()))
	form, err := s.ruleForm(about, values)
	if err != nil {
		return err
	}
	return renderPage(c, http.StatusOK, views.NewRulePage(s.viewPage(c, about), form))
}

func (s *Server) submitNewRule(c echo.Context, about subject, values url.Values) error {
	if values.Has("preview") {
		return c.Redirect(http.StatusSeeOther, views.RulePreviewURL(about.project.Name, values))
	}
	form, err := s.ruleForm(about, values)
	if err != nil {
		return err
	}
	if form.Refusal != nil {
		// The page that the form came from may show what another pattern hides.
		return renderPage(c, http.StatusUnprocessableEntity, views.NewRulePage(s.viewPage(c, about), form))
	}
	if cause := holdBack(form); cause != "" {
		return doneWith(c, views.RulePreviewURL(about.project.Name, values), views.NotSavedYet(cause))
	}
	item, err := s.addRule(c, about, addRequestOf(values))
	if err != nil {
		return inWords(err)
	}
	return done(c, item.Path(), "Rule %s is saved.", item.ID)
}

// holdBack says what the author has yet to see of a rule, or gives "".
func holdBack(form views.RuleForm) string {
	seen := strings.Fields(form.Values.Get("previewed"))
	switch {
	case slices.ContainsFunc(form.Approved, func(fingerprint string) bool { return !slices.Contains(seen, fingerprint) }):
		return "The rule would hide clusters that were not shown before. Look them over, and save it again."
	case form.JobDoubt != "" && form.Values.Get("meant-job") != form.Values.Get("job"):
		return "Check the name of the job."
	}
	return ""
}
