package server

import (
	"bytes"
	"net/http"
	"net/url"
	"strings"

	"github.com/a-h/templ"
	"github.com/labstack/echo/v4"

	"github.com/racedesk/racedesk/internal/server/forms"
	"github.com/racedesk/racedesk/views"
)

// maxUnadmittedForm bounds what is read of a form that was turned away before it had a place in a limiter.
const maxUnadmittedForm = 64 << 10

// submissionOf returns what one of this server's own forms sent, or nil.
func (s *Server) submissionOf(c echo.Context) *forms.Submission {
	request := c.Request()
	if request.Method != http.MethodPost || request.Header.Get(echo.HeaderAuthorization) == "" && !s.fromOwnPage(c) {
		return nil
	}
	if request.PostForm == nil && 0 < request.ContentLength && request.ContentLength <= maxUnadmittedForm && request.ParseForm() != nil {
		return nil
	}
	return forms.Read(request.PostForm)
}

// refuseForm answers with the form's own page, the cause and what was typed. If that page cannot be shown, as when the
// session has ended, the page instead has what was typed, to be copied.
func (s *Server) refuseForm(c echo.Context, sent *forms.Submission, status int, message string, instead templ.Component) (err error) {
	var page []byte
	if status != http.StatusServiceUnavailable {
		page = s.loadPage(c, pageAddress(c))
	}
	if page == nil {
		message = ""
		if page, err = pageHTML(c, instead); err != nil {
			return err
		}
	}
	if page, err = sent.Refuse(page, markup(c, views.NotDone(message, nil)), markup(c, views.NotDone(message, sent.Typed()))); err != nil {
		return err
	}
	return c.HTMLBlob(status, page)
}

// loadPage returns a page as the caller would get it now, or nil if they would get anything else.
func (s *Server) loadPage(c echo.Context, address string) []byte {
	// A cluster that was merged leads to its whole.
	for range 3 {
		target, err := url.Parse(address)
		if err != nil || !isOwnPath(address) {
			return nil
		}
		request := c.Request().Clone(c.Request().Context())
		request.Method, request.URL, request.Body, request.ContentLength = http.MethodGet, target, http.NoBody, 0
		request.Form, request.PostForm, request.MultipartForm = nil, nil, nil
		answer := &pageBuffer{header: http.Header{}}
		s.echo.ServeHTTP(answer, request)
		if answer.status == http.StatusOK && strings.HasPrefix(answer.header.Get(echo.HeaderContentType), echo.MIMETextHTML) {
			return answer.Bytes()
		}
		address = answer.header.Get(echo.HeaderLocation)
	}
	return nil
}

// pageBuffer takes an answer in place of a connection.
type pageBuffer struct {
	bytes.Buffer
	header http.Header
	status int
}

func (b *pageBuffer) Header() http.Header    { return b.header }
func (b *pageBuffer) WriteHeader(status int) { b.status = status }
