package views

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/racedesk/racedesk/internal/text/lazyregexp"
	"github.com/racedesk/racedesk/internal/text/printable"
)

// markdown is a document being written. Text that racedesk did not write goes through mdText,
// mdCode or fence, so that it cannot mention people, link, or break out of its place.
type markdown struct{ strings.Builder }

func (m *markdown) paragraph(format string, args ...any) {
	fmt.Fprintf(&m.Builder, format+"\n\n", args...)
}

// mdMaxItems is where a list ends with a count of the rest.
const mdMaxItems = 100

// list writes items that are Markdown already.
func (m *markdown) list(items []string) {
	for _, item := range items[:min(len(items), mdMaxItems)] {
		m.WriteString("- " + item + "\n")
	}
	if more := len(items) - mdMaxItems; more > 0 {
		fmt.Fprintf(&m.Builder, "- and %s more\n", grouped(more))
	}
	if len(items) > 0 {
		m.WriteString("\n")
	}
}

// section writes a list under a heading, or nothing for an empty list.
func (m *markdown) section(heading string, items []string) {
	if len(items) > 0 {
		m.paragraph("## %s", heading)
		m.list(items)
	}
}

// fence writes text as a code block whose fence is longer than any run of backticks in it.
func (m *markdown) fence(language, text string) {
	fence := strings.Repeat("`", max(3, mdLongestTicks(text)+1))
	m.paragraph("%s%s\n%s\n%s", fence, language, printable.Text(visible(strings.TrimRight(text, "\n"))), fence)
}

func mdLongestTicks(text string) (longest int) {
	for run := range strings.FieldsFuncSeq(text, func(r rune) bool { return r != '`' }) {
		longest = max(longest, len(run))
	}
	return longest
}

// mdMaxValue is the most bytes of one value that are shown. Template names run to many thousands.
const mdMaxValue = 1000

// mdLine gives a value as one line of bounded length.
func mdLine(text string) string {
	if len(text) > mdMaxValue {
		end := mdMaxValue
		for end > 0 && !utf8.RuneStart(text[end]) {
			end--
		}
		text = text[:end] + "…"
	}
	return printable.Line(strings.Join(strings.Fields(visible(text)), " "))
}

// mdCode gives a code span.
func mdCode(text string) string {
	if text = mdLine(text); text == "" {
		return ""
	}
	ticks := strings.Repeat("`", mdLongestTicks(text)+1)
	if len(ticks) > 1 {
		text = " " + text + " "
	}
	return ticks + text + ticks
}

// mdPlainWord matches a word that means nothing to Markdown or to GitHub's autolinks.
var mdPlainWord = lazyregexp.New(`^[("']*[\pL\pN]+(?:['-]\pL+)*[)"',.;:?]*$`)

// mdWord takes as one word a command that a remedy quotes, and whatever stands between backticks.
var mdWord = lazyregexp.New(`'racedesk [^']*'[,.;:]*(?: |$)|` + "\\(?`[^` ][^`]*`\\)?[,.;:]*(?: |$)|" + `\S+`)

var mdQuoted = lazyregexp.New("^(\\(?)`([^`]+)`(\\)?[,.;:]*) ?$")

// mdText gives prose in which each word that is not plain is a code span. A backslash would not stop a mention.
func mdText(text string) string {
	words := mdWord.FindAllString(mdLine(text), -1)
	for i, word := range words {
		if mdPlainWord.MatchString(word) {
			continue
		}
		if quoted := mdQuoted.FindStringSubmatch(word); quoted != nil {
			words[i] = quoted[1] + mdCode(quoted[2]) + quoted[3]
			continue
		}
		if command, quoted := strings.CutPrefix(word, "'"); quoted && strings.Contains(word, " ") {
			command, punctuation, _ := strings.Cut(command, "'")
			words[i] = mdCode(command) + strings.TrimSpace(punctuation)
			continue
		}
		core := strings.TrimRight(word, ",.;:")
		start := 0
		if strings.Count(core, "(") > strings.Count(core, ")") && core[0] == '(' {
			start = 1
		} else if strings.Count(core, ")") > strings.Count(core, "(") {
			core = strings.TrimSuffix(core, ")")
		}
		words[i] = word[:start] + mdCode(core[start:]) + word[len(core):]
	}
	return strings.Join(words, " ")
}

func mdEach[T any](values []T, item func(T) string) []string {
	var items []string
	for _, value := range values {
		if text := item(value); text != "" {
			items = append(items, text)
		}
	}
	return items
}
