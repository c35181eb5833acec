package views

import (
	"context"
	"io"
	"strings"

	"github.com/a-h/templ"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"

	"github.com/racedesk/racedesk/suppressions"
)

// minutesMarkdown leaves out raw HTML, as goldmark does unless told otherwise.
var minutesMarkdown = goldmark.New(goldmark.WithExtensions(extension.TaskList))

// minutesHTML renders the minutes below their title, which the page has in its own words.
func minutesHTML(meeting suppressions.Meeting) templ.Component {
	return templ.ComponentFunc(func(_ context.Context, w io.Writer) error {
		_, body, _ := strings.Cut(meeting.Linked(""), "\n")
		return minutesMarkdown.Convert([]byte(visible(body)), w)
	})
}
