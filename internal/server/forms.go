package server

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/a-h/templ"
	"github.com/labstack/echo/v4"

	"github.com/racedesk/racedesk/internal/server/forms"
	"github.com/racedesk/racedesk/views"
)

// A request keeps the notice that its handler leaves for the next page, and the one left for its own.
const noticeKey, arrivalKey = "notice", "arrival"

// done answers a form that has acted. The page at address says what happened, once.
func done(c echo.Context, address, format string, args ...any) error {
	return doneWith(c, address, views.Done(fmt.Sprintf(format, args...)))
}

// doneWith is done for a notice that is more than a sentence.
func doneWith(c echo.Context, address string, notice templ.Component) error {
	c.Set(noticeKey, notice)
	return c.Redirect(http.StatusSeeOther, address)
}

// readerOf tells browsers apart by their credentials.
func readerOf(c echo.Context) forms.Digest {
	return sha256.Sum256([]byte(c.Request().Header.Get(echo.HeaderAuthorization) + "\n" + sessionSecret(c)))
}

func parseForm(request *http.Request) error {
	err := request.ParseForm()
	if err == nil {
		err = request.ParseMultipartForm(maxBody)
	}
	if err != nil && !errors.Is(err, http.ErrNotMultipart) {
		return bodyRefusal("the form cannot be read", err)
	}
	return nil
}

// once makes a form act once, however often it is sent. A form has acted when its handler redirects.
func (s *Server) once(handle handler) handler {
	return func(c echo.Context, about subject) error {
		request := c.Request()
		if err := parseForm(request); err != nil {
			return err
		}
		// The second click makes the browser give up the first request, which must not be left half done.
		c.SetRequest(request.WithContext(context.WithoutCancel(request.Context())))
		defer c.SetRequest(request)
		var failure error
		var digest forms.Digest
		act := func() (location string) {
			c.Response().Before(func() { location = s.holdNotice(c, digest) })
			failure = handle(c, about)
			return location
		}
		if forms.Read(request.PostForm) == nil {
			act()
			return failure
		}
		reader := readerOf(c)
		digest, err := forms.DigestOf(request)
		if err != nil {
			return err
		}
		earlier, err := s.forms.Once(request.Context(), digest, act)
		if earlier == "" {
			return errors.Join(err, failure)
		}
		if !s.forms.HoldAgain(reader, digest, s.now()) {
			s.forms.Hold(reader, forms.Outcome{Submission: digest, Location: earlier, Notice: markup(c, views.SentAlready()), At: s.now()})
		}
		return c.Redirect(http.StatusSeeOther, earlier)
	}
}

// holdNotice runs just before an answer is sent, and returns where that redirects to, if it does.
func (s *Server) holdNotice(c echo.Context, submission forms.Digest) (location string) {
	outcome := forms.Outcome{Submission: submission, Location: c.Response().Header().Get(echo.HeaderLocation), At: s.now()}
	if outcome.Location == "" {
		return ""
	}
	if notice, left := c.Get(noticeKey).(templ.Component); left {
		outcome.Notice = markup(c, notice)
	}
	s.forms.Hold(readerOf(c), outcome)
	s.setCookie(c, pageCookie(c), rand.Text(), 0)
	return outcome.Location
}

func markup(c echo.Context, notice templ.Component) string {
	var html strings.Builder
	// A notice is text in memory, so it can only fail when the request has been given up.
	_ = notice.Render(c.Request().Context(), &html)
	return html.String()
}

type arrival struct{ notice, anchor string }

// noticed gives a page the notice that waits for it.
func (s *Server) noticed(handle handler) handler {
	return func(c echo.Context, about subject) error {
		notice, anchor := s.forms.Take(readerOf(c), c.Request().URL.Path, s.now())
		if notice != "" {
			c.Set(arrivalKey, arrival{notice, anchor})
		}
		s.outdatePages(c, notice != "")
		return handle(c, about)
	}
}

func pageCookie(c echo.Context) string { return cookieName(c) + "_page" }

// outdatePages has Back load pages again that would no longer be true. Chromium keeps a page as it was left, in spite
// of no-store, until a cookie changes. So one changes when a form acts, when a page leads to itself, as by a filter, and
// around a notice, which may hold a secret. A page that is left by a link keeps what was typed into it.
func (s *Server) outdatePages(c echo.Context, withNotice bool) {
	const noticeMark = "notice-"
	name := pageCookie(c)
	last, absent := c.Cookie(name)
	from, err := url.Parse(c.Request().Referer())
	switch {
	case withNotice:
		s.setCookie(c, name, noticeMark+rand.Text(), 0)
	case absent == nil && strings.HasPrefix(last.Value, noticeMark), err == nil && from.Path == c.Request().URL.Path:
		s.setCookie(c, name, rand.Text(), 0)
	}
}

// pageHTML renders a page with its forms stamped, and with its notice.
func pageHTML(c echo.Context, page templ.Component) ([]byte, error) {
	var html bytes.Buffer
	if err := page.Render(c.Request().Context(), &html); err != nil {
		return nil, err
	}
	stamped := forms.Stamp(html.Bytes(), pageAddress(c))
	if left, found := c.Get(arrivalKey).(arrival); found {
		return forms.Announce(stamped, left.anchor, left.notice)
	}
	return stamped, nil
}

// pageAddress is the page that the reader is on: for the answer to a form, the one that has the form.
func pageAddress(c echo.Context) string {
	request := c.Request()
	if request.Method == http.MethodGet {
		return request.URL.RequestURI()
	}
	if sent := forms.Read(request.PostForm); sent != nil && !isAPI(sent.Page) && !strings.HasPrefix(sent.Page, "/signin") && isOwnPath(sent.Page) {
		return sent.Page
	}
	return "/"
}
