package server

import (
	"errors"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/racedesk/racedesk/internal/api"
	"github.com/racedesk/racedesk/internal/text"
	"github.com/racedesk/racedesk/internal/text/refusal"
	"github.com/racedesk/racedesk/suppressions"
	"github.com/racedesk/racedesk/views"
)

func (s *Server) showImport(c echo.Context, about subject) error {
	return s.showImportForm(c, about, views.RuleImport{})
}

func (s *Server) showImportForm(c echo.Context, about subject, form views.RuleImport) (err error) {
	if form.Terms, err = s.services.Rules.Terms(about.project); err != nil {
		return err
	}
	return renderPage(c, http.StatusOK, views.ImportPage(s.viewPage(c, about), form))
}

// takeFile puts the text of the file that was chosen, if any, in place of the form's. The preview's form
// carries it on as that, since a browser would not send the file again.
func takeFile(c echo.Context, values url.Values) (chosen bool, err error) {
	file, _, err := c.Request().FormFile("file")
	if errors.Is(err, http.ErrMissingFile) || errors.Is(err, http.ErrNotMultipart) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	data, err := io.ReadAll(file)
	values.Set("text", strings.ToValidUTF8(string(text.Bytes(data)), "\ufffd"))
	return true, errors.Join(err, file.Close())
}

// readImport reads the form's text, and fills in what its rules lack.
func readImport(values url.Values) (suppressions.File, error) {
	file, err := suppressions.Read([]byte(values.Get("text")))
	switch {
	case err != nil:
		return file, refusal.Invalid.Errorf("the file cannot be read: %v", err)
	case len(file.Rules) == 0:
		return file, refusal.Invalid.Errorf("there is no rule to import: choose a file that has some, or paste its text")
	}
	_, parts := formParts(values)
	defaults, err := parts.Rule()
	for i := range file.Rules {
		file.Rules[i].FillFrom(defaults)
	}
	return file, err
}

func (s *Server) submitImport(c echo.Context, about subject, sent url.Values) error {
	values := maps.Clone(sent)
	chosen, err := takeFile(c, values)
	if err != nil {
		return err
	}
	file, err := readImport(values)
	if err != nil {
		return inWords(err)
	}
	request := api.ImportRequest{Items: file.Rules, Preview: chosen || values.Has("preview"), By: about.who.name()}
	results, err := s.services.Rules.Import(c.Request().Context(), about.project, request)
	if err != nil {
		return inWords(err)
	}
	if !request.Preview {
		return done(c, views.RulesURL(about.project.Name), "Imported: %s", api.CountOutcomes(results))
	}
	form := views.RuleImport{Values: values, Warnings: file.Warnings, Summary: api.CountOutcomes(results)}
	for _, result := range results {
		form.Rules = append(form.Rules, views.ImportedRule{Rule: result.Rule, Outcome: string(result.Outcome), State: result.State, Problem: result.Problem})
	}
	return s.showImportForm(c, about, form)
}
