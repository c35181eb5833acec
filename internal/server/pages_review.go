package server

import (
	"cmp"
	"math"
	"net/http"
	"net/url"
	"slices"
	"strconv"

	"github.com/labstack/echo/v4"

	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/suppressions"
	"github.com/racedesk/racedesk/triage"
	"github.com/racedesk/racedesk/views"
)

func (s *Server) showReview(c echo.Context, about subject) error {
	review, err := s.services.Rules.Review(about.project)
	controls, controlsErr := s.ruleControls(about)
	if err := cmp.Or(err, controlsErr); err != nil {
		return err
	}
	return renderPage(c, http.StatusOK, views.ReviewPage(s.viewPage(c, about), review.Agenda, review.Notes, controls, c.QueryParam("cursor")))
}

// goOnWithReview follows a change in the meeting: it stays with the rule while that has a need to decide.
func (s *Server) goOnWithReview(c echo.Context, about subject, changed suppressions.Item, next string) error {
	agenda, err := s.services.Rules.Agenda(about.project)
	if err != nil {
		return err
	}
	card := views.AgendaURL(about.project.Name, views.RuleAnchor(changed))
	if next == views.RuleAnchor(changed) || slices.ContainsFunc(agenda.Waiting(), func(item suppressions.Item) bool { return item.ID == changed.ID }) {
		return doneWith(c, card, views.RuleChanged(changed, ""))
	}
	return doneWith(c, views.AgendaURL(about.project.Name, next), views.RuleChanged(changed, card))
}

func (s *Server) showNotes(c echo.Context, about subject) error {
	review, err := s.services.Rules.Review(about.project)
	if err != nil {
		return err
	}
	return renderPage(c, http.StatusOK, views.NotesPage(s.viewPage(c, about), review.Agenda.Meeting, review.Notes))
}

func (s *Server) submitNotes(c echo.Context, about subject, form url.Values) error {
	meeting := formNumber(form, "meeting")
	edit := suppressions.NotesEdit{
		Editor: form.Get("editor"), Number: formNumber(form, "edit"),
		Seen:  suppressions.Notes{Text: form.Get("seen-notes"), Chair: form.Get("seen-chair")},
		Typed: suppressions.Notes{Text: form.Get("notes"), Chair: form.Get("chair")},
	}
	if err := s.services.Rules.EditNotes(about.project, meeting, edit); err != nil {
		return err
	}
	switch form.Get("then") {
	case "close":
		return c.Redirect(http.StatusSeeOther, views.CloseURL(about.project.Name, meeting))
	case "return":
		return done(c, views.AgendaURL(about.project.Name, "notes"), "The notes are saved.")
	}
	// The script, which saves as one types, presses no button.
	return c.NoContent(http.StatusNoContent)
}

func (s *Server) showClose(c echo.Context, about subject) error {
	number, err := numberParam(c, "meeting", 1, math.MaxInt)
	review, reviewErr := s.services.Rules.Review(about.project)
	if err := cmp.Or(err, reviewErr); err != nil {
		return err
	}
	if number == 0 || number == review.Agenda.Meeting {
		return renderPage(c, http.StatusOK, views.ClosePage(s.viewPage(c, about), review.Agenda, review.Notes))
	}
	meeting, err := store.Read(s.store, func(tx *store.Tx) (suppressions.Meeting, error) { return tx.Meeting(about.project, triage.ID(number)) })
	if err != nil {
		return err
	}
	return renderPage(c, http.StatusOK, views.ClosedPage(s.viewPage(c, about), meeting))
}

func (s *Server) submitClose(c echo.Context, about subject, form url.Values) error {
	meeting, err := s.closeMeeting(c, about, closeRequest{Number: formNumber(form, "meeting")})
	if err != nil {
		return err
	}
	return done(c, views.MinutesURL(about.project.Name, meeting.Number), "Review %d is closed.", meeting.Number)
}

func (s *Server) showMinutes(c echo.Context, about subject) error {
	meeting, err := s.meetingInPath(c, about.project)
	if err != nil {
		return err
	}
	if c.QueryParam("format") == "markdown" {
		c.Response().Header().Set(echo.HeaderContentDisposition, `attachment; filename="review-`+strconv.Itoa(meeting.Number)+`.md"`)
		return c.Blob(http.StatusOK, "text/markdown; charset=utf-8", []byte(meeting.Linked(s.url(c, ""))))
	}
	return renderPage(c, http.StatusOK, views.MinutesPage(s.viewPage(c, about), meeting))
}
