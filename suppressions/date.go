package suppressions

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/racedesk/racedesk/internal/text/lazyregexp"
)

// dayLayouts are tried on a date whose parts are parted by single blanks. Text that two of them read
// as different days is ambiguous. None has a year of two digits, which could be taken for the day.
var dayLayouts = []string{
	"2006 1 2", "20060102", "2 1 2006", "1 2 2006",
	"2 Jan 2006", "2 January 2006", "Jan 2 2006", "January 2 2006", "2006 Jan 2", "2006 January 2",
}

var clockLayouts = []string{"15:04:05Z07:00", "15:04:05Z0700", "15:04:05", "15:04:05Z07", "15:04Z07:00", "15:04Z0700", "15:04Z07", "15:04", "3:04PM", "3:04:05PM"}

const (
	monthName = `(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?|(?:nov|dec)(?:ember)?)`
	ordinal   = `(?:st|nd|rd|th)?`
)

var (
	// dateParts are a weekday, the day's three parts, a time, the name of its zone and the rest.
	dateParts = lazyregexp.New(`(?is)^(?:(mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? +)?(?:the )?` +
		`(?:(\d{8})|(\d{1,4}|[a-z]{3,9})` + ordinal + `(?: of| the)?[ ,./年-]+(\d{1,2}|[a-z]{3,9})` + ordinal + `[ ,./月-]+(\d{1,4})日?)` +
		`(?:(?:T|,? +(?:at )?)(\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[AP]M\b)?(?:Z| ?[+-]\d\d(?::?\d\d)?)?)(?: UTC| GMT| ((?-i:[A-Z]{2,4}T))\b)?)?["']?\.?(.*)$`)
	// yearLast is how date and git print a time: Sat Jan 30 00:00:00 UTC 2027.
	yearLast = lazyregexp.New(`^([\pL ,.]*\d\d?[\pL ,.]*) (\d\d?:\d\d(?::\d\d)?(?: [AP]M)?(?: [A-Z]{3,5}| [+-]\d+)?) (\d{4})\b`)
	// joinedMonth is a month with nothing between it and a number: 30Jan2027.
	joinedMonth = lazyregexp.New(`(?i)^(?:(\d+)(` + monthName + `)|(` + monthName + `))(\d| )`)
	// remarkStart tells a remark from more of the date, as in 2027-01-30/31 and 10:00 UTC+2.
	remarkStart = lazyregexp.New(`^(?:$|[#(\[;,!]|//|:(?:\D|$)|\s+(?:[^\s+-]|[+-]+(?:\D|$)))`)
	// aside is a remark that is no part of the value, whatever it holds.
	aside = lazyregexp.New(`^\s*(?:[#(;]|//)`)
	// setOff is a remark that punctuation parts from the date.
	setOff      = lazyregexp.New(`^(?:$|\s*(?:[#(\[;,:!]|//)|\s+-+\s)`)
	anotherDate = lazyregexp.New(`(?i)\b(?:\d{4}[-/.年]\d\d?[-/.月]\d|\d\d?[-.]\d\d?[-.]\d{4}|\d\d?/\d\d?/\d\d|20\d\d[01]\d[0-3]\d\b|` +
		monthName + `[ .-]*\d)|[^#\w]\d\d?` + ordinal + `(?: of)?[ .-]*` + monthName + `(?:\b|\d)`)
	typography = strings.NewReplacer("\u00a0", " ", "\u202f", " ", "\t", " ", "–", "-", "—", "-", "\u2011", "-", "\u2212", "-",
		"“", `"`, "”", `"`, "‘", "'", "’", "'", "`", "'")
)

var errAmbiguous = errors.New("is ambiguous")

// ParseTime reads a day, taken as its start in UTC, or a day with a time. It takes any usual spelling
// that can mean only one day, also in quotes or with a remark after it.
func ParseTime(text string) (time.Time, error) {
	parsed, _, err := parseTime(text)
	return parsed, err
}

// parseTime also reports whether words follow that nothing sets off as a remark.
func parseTime(text string) (parsed time.Time, runsOn bool, err error) {
	notDate := func() (time.Time, bool, error) {
		return time.Time{}, false, fmt.Errorf("%.80q is not a date: write YYYY-MM-DD", text)
	}
	plain := strings.Trim(strings.Join(strings.Fields(typography.Replace(text)), " "), `"' `)
	plain = yearLast.ReplaceAllString(joinedMonth.ReplaceAllString(plain, "$1 $2$3 $4"), "$1 $3 $2")
	m := dateParts.FindStringSubmatch(strings.TrimSpace(plain))
	if m == nil {
		return notDate()
	}
	weekday, clock, zone, rest := m[1], m[6], m[7], m[8]
	days := readDays(m[2:6])
	if len(days) > 1 {
		return time.Time{}, false, fmt.Errorf("%.80q %w: write %s or %s", text, errAmbiguous, dayOf(days[0]), dayOf(days[1]))
	}
	if len(days) == 0 || !remarkStart.MatchString(rest) {
		return notDate()
	}
	if !aside.MatchString(rest) && anotherDate.MatchString(rest) {
		return time.Time{}, false, fmt.Errorf("%.80q %w: write one date, or put the remark after a #", text, errAmbiguous)
	}
	runsOn = !setOff.MatchString(rest)
	if actual := days[0].Weekday().String(); weekday != "" && !strings.EqualFold(weekday, actual[:3]) {
		return time.Time{}, false, fmt.Errorf("%.80q %w: %s is a %s", text, errAmbiguous, dayOf(days[0]), actual)
	}
	// A name such as CST stands for several zones, so only the day is sure.
	if clock == "" || zone != "" {
		return days[0], runsOn, nil
	}
	for _, layout := range clockLayouts {
		parsed, err := time.Parse(time.DateOnly+" "+layout, dayOf(days[0])+" "+strings.ToUpper(strings.ReplaceAll(clock, " ", "")))
		// Its zone may put it in a year that JSON cannot hold, as with 9999-12-31T23:59:59-08:00.
		if parsed = parsed.UTC(); err == nil && parsed.Year() >= 0 && parsed.Year() <= 9999 {
			return parsed, runsOn, nil
		}
	}
	return notDate()
}

func readDays(parts []string) []time.Time {
	text := strings.Replace(strings.ToLower(strings.TrimSpace(strings.Join(parts, " "))), "sept ", "sep ", 1)
	var days []time.Time
	for _, layout := range dayLayouts {
		if parsed, err := time.Parse(layout, text); err == nil && !slices.ContainsFunc(days, parsed.Equal) {
			days = append(days, parsed)
		}
	}
	return days
}

// FormatTime is the reverse of ParseTime. The zero time gives "".
func FormatTime(t time.Time) string {
	switch t = t.UTC(); {
	case t.IsZero():
		return ""
	case t.Equal(t.Truncate(day)):
		return t.Format(time.DateOnly)
	default:
		return t.Format(time.RFC3339)
	}
}
