package diagnosis

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/racedesk/racedesk/internal/text/lazyregexp"
	"github.com/racedesk/racedesk/triage"
)

// Brief is the question that was put to analysts. Its Markdown is all that an answer is checked against.
type Brief struct {
	ID      triage.ID `json:"id"`
	Cluster triage.ID `json:"cluster"`
	// Commit is the one whose source it shows, and empty for a working tree.
	Commit    string    `json:"commit,omitempty"`
	CreatedAt time.Time `json:"created_at"`
	Text      string    `json:"text"`
}

// DocumentTitle starts the brief of a design document.
const DocumentTitle = "# Concurrency review of a design"

// AsksAgain reports whether the brief is about a repair.
func (b Brief) AsksAgain() bool { return readBrief(b.Text).earlier > 0 }

// HasSource reports whether the brief shows anything that an answer could quote.
func (b Brief) HasSource() bool { return len(readBrief(b.Text).excerpts) > 0 }

// Excerpt is consecutive lines of a file.
type Excerpt struct {
	File  string
	First int
	Lines []string
}

func (e Excerpt) place() Place { return Place{e.File, e.First, e.First + len(e.Lines) - 1} }

// Markdown gives the excerpt as a brief shows it: under a heading, and with numbered lines.
func (e Excerpt) Markdown(caption string) string {
	var body strings.Builder
	for i, line := range e.Lines {
		body.WriteString(strings.TrimRight(fmt.Sprintf("%4d | %s", e.First+i, line), " \t") + "\n")
	}
	return strings.TrimSpace(fmt.Sprintf("### `%s` %s", e.place(), caption)) + "\n\n" + Fenced(body.String())
}

// EarlierHeading introduces a schedule from before a repair. They are numbered from 1.
func EarlierHeading(number int) string { return "### Earlier schedule E" + strconv.Itoa(number) }

// Fenced gives text as a code block that nothing in the text can end.
func Fenced(text string) string {
	fence := "```"
	for strings.Contains(text, fence) {
		fence += "`"
	}
	return fence + "\n" + strings.TrimRight(text, "\n") + "\n" + fence + "\n"
}

// basis is what a brief lets an answer rest on.
type basis struct {
	text     string
	document bool
	excerpts []Excerpt
	earlier  int
	// searchable holds each excerpt as it is written, and again without comments or markup.
	searchable []passage
	compared   int
}

var (
	excerptHeading = lazyregexp.New("^### `(.+?):(\\d+)(?:-\\d+)?`")
	gutter         = lazyregexp.New(`^\s*\d+ \|(?: |$)`)
)

func readBrief(text string) basis {
	b := basis{text: text, document: strings.HasPrefix(text, DocumentTitle)}
	var fence string
	var open *Excerpt
	for line := range strings.Lines(text) {
		line = strings.TrimRight(line, "\r\n")
		switch {
		case fence != "" && line == fence:
			if open != nil && len(open.Lines) > 0 {
				b.excerpts = append(b.excerpts, *open)
			}
			fence, open = "", nil
		case fence != "":
			if open != nil {
				open.Lines = append(open.Lines, gutter.ReplaceAllString(line, ""))
			}
		case strings.HasPrefix(line, "```"):
			fence = line
		case line == EarlierHeading(b.earlier+1):
			b.earlier++
		default:
			if match := excerptHeading.FindStringSubmatch(line); match != nil {
				first, _ := strconv.Atoi(match[2])
				open = &Excerpt{File: match[1], First: first}
			}
		}
	}
	return b
}

// resolve gives a place that the brief shows or names with its whole path. A shortened path will do.
func (b *basis) resolve(place Place) (Place, bool) {
	for _, excerpt := range b.excerpts {
		whole := Place{excerpt.File, place.First, place.Last}
		if strings.HasSuffix("/"+excerpt.File, "/"+place.File) && whole.overlaps(excerpt.place()) {
			return whole, true
		}
	}
	// A frame of a stack is named without being shown.
	return place, strings.Contains(b.text, place.String()+"\n")
}
