package views

import (
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/racedesk/racedesk/internal/text/lazyregexp"
	"github.com/racedesk/racedesk/internal/text/plural"
)

// terminalCodes matches colour and cursor sequences, titles and links, and character set switches.
var terminalCodes = lazyregexp.New(`\x1b(\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(\x07|\x1b\\)|[()][0-9A-Z])`)

// visible drops terminal codes from a log's text, and replaces what would hide or reorder the rest.
func visible(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == '\t', r == '\n':
			return r
		case r == '\r':
			return ' '
		case unicode.IsControl(r), unicode.Is(unicode.Bidi_Control, r):
			return unicode.ReplacementChar
		}
		return r
	}, terminalCodes.ReplaceAllString(text, ""))
}

// plainStart matches text that starts with an ordinary word, and not with a path, an address or an identifier.
var plainStart = lazyregexp.New(`^\p{Ll}[\p{Ll}'-]*[,:;.]?(\s|$)`)

// capitalised starts a sentence or a label. It leaves a name as it is.
func capitalised(text string) string {
	if !plainStart.MatchString(text) {
		return text
	}
	first, size := utf8.DecodeRuneInString(text)
	return string(unicode.ToUpper(first)) + text[size:]
}

func grouped(n int) string {
	if -1000 < n && n < 1000 {
		return strconv.Itoa(n)
	}
	return message.NewPrinter(language.English).Sprint(n)
}

// counted is plural.Count with the digits in groups.
func counted(n int, noun string) string { return grouped(n) + " " + plural.Noun(n, noun) }

// ago words a time relative to now, and gives the date once that is the more useful.
func ago(then, now time.Time) string {
	const day = 24 * time.Hour
	switch age := now.Sub(then); {
	case age < time.Minute:
		return "just now"
	case age < time.Hour:
		return counted(int(age/time.Minute), "minute") + " ago"
	case age < day:
		return counted(int(age/time.Hour), "hour") + " ago"
	case age < 30*day:
		return counted(int(age/day), "day") + " ago"
	}
	return then.UTC().Format("2 Jan 2006")
}

var fullCommitHash = lazyregexp.New(`^[0-9a-f]{40,64}$`)

func abbreviatedCommit(commit string) string {
	if fullCommitHash.MatchString(commit) {
		return commit[:7]
	}
	return visible(commit)
}

func byteSize(size int64) string {
	switch {
	case size < 1e3:
		return counted(int(size), "byte")
	case size < 1e6:
		return fmt.Sprintf("%.1f kB", float64(size)/1e3)
	}
	return fmt.Sprintf("%.1f MB", float64(size)/1e6)
}
