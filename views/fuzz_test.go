package views

import (
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"

	"github.com/racedesk/racedesk/internal/test/testenv/fuzzing"
)

func FuzzAValueIsOnlyTextInMarkdown(f *testing.F) {
	markdown := goldmark.New(goldmark.WithExtensions(extension.GFM))
	own := strings.NewReplacer("<p>", "", "</p>", "", "<code>", "", "</code>", "")
	fuzzing.Run(f, []string{
		"run 'racedesk gate x', (a*b*) `c` ``d <img src=x> [e](f) www.example.com @ana #12 ~~g~~ \\", "# h\n\n- i | j\n(`k), &lt;",
	}, func(t *testing.T, value string) {
		for _, text := range []string{mdText(value), mdCode(value)} {
			var page strings.Builder
			if err := markdown.Convert([]byte("At "+text+" here"), &page); err != nil || strings.Contains(own.Replace(page.String()), "<") {
				t.Errorf("%q gives %s", text, page.String())
			}
		}
	})
}
