package suppressions

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"golang.org/x/mod/semver"

	"github.com/racedesk/racedesk/internal/text/lazyregexp"
	"github.com/racedesk/racedesk/internal/text/plural"
)

// ConditionKind is a way of telling that a rule can go.
type ConditionKind string

// The kinds of removal condition. racedesk checks all but Manual.
const (
	Manual      ConditionKind = "manual"
	OnDate      ConditionKind = "date"
	NotHit      ConditionKind = "not-hit"
	IssueClosed ConditionKind = "issue-closed"
	Dependency  ConditionKind = "dependency"
	FixVerified ConditionKind = "fix-verified"
)

// Condition says when a rule can be removed. Each kind uses its own fields.
type Condition struct {
	Kind ConditionKind `json:"kind"`
	Text string        `json:"text,omitempty"`
	Date string        `json:"date,omitempty"`
	Runs int           `json:"runs,omitempty"`
	// Issue is a GitHub issue or pull request, as its URL or as OWNER/REPO#NUMBER.
	Issue   string `json:"issue,omitempty"`
	Module  string `json:"module,omitempty"`
	Version string `json:"version,omitempty"`
}

var (
	issueForm      = lazyregexp.New(`^(?:https?://[^/\s]+/)?([\w.-]+/[\w.-]+)(?:#|/issues/|/pull/)(\d+)(?:[/#?]\S*)?$`)
	dateForm       = lazyregexp.New(`(?is)^["']?(?:(date)(?:[:=] *| +)|(?:after|on):? +)?(.*)$`)
	numericDate    = lazyregexp.New(`^["']?(?:\d{4}[-/]\d\d?[-/]\d|\d\d?[-/]\d\d?[-/]\d\d)\S*$`)
	notHitForm     = lazyregexp.New(`(?i)^not[ -]hit(?: in| for)? (\d{1,9})(?: runs?)?$`)
	closedForm     = lazyregexp.New(`(?i)^(?:(?:closed|merged|issue-closed):? +)?(\S+)(?: is)?(?: closed| merged| closed or merged)?$`)
	dependencyForm = lazyregexp.New(`(?i)^(?:dependency:? +)?(\S+?) *>= *(v?\d\S*)$`)
	verifiedForm   = lazyregexp.New(`(?i)^(?:the )?fix[ -](?:is )?verified$`)
)

// ParseCondition reads what String writes. Any other text is a Manual condition, and no text is none.
func ParseCondition(text string) Condition {
	// Text pasted from a page may have no-break spaces.
	text = strings.TrimSpace(strings.ReplaceAll(text, "\u00a0", " "))
	if text == "" {
		return Condition{}
	}
	if rest, found := strings.CutPrefix(text, "manual:"); found {
		return Condition{Kind: Manual, Text: strings.TrimSpace(rest)}
	}
	if date := conditionDate(text); date != "" {
		return Condition{Kind: OnDate, Date: date}
	}
	if m := notHitForm.FindStringSubmatch(text); m != nil {
		runs, _ := strconv.Atoi(m[1])
		return Condition{Kind: NotHit, Runs: runs}
	}
	if m := closedForm.FindStringSubmatch(text); m != nil && issueForm.MatchString(m[1]) {
		return Condition{Kind: IssueClosed, Issue: m[1]}
	}
	if m := dependencyForm.FindStringSubmatch(text); m != nil {
		return Condition{Kind: Dependency, Module: m[1], Version: m[2]}
	}
	if verifiedForm.MatchString(text) {
		return Condition{Kind: FixVerified}
	}
	return Condition{Kind: Manual, Text: text}
}

// conditionDate gives "" for text that is not meant as a date. A date that cannot be read is given as
// it is, to be refused by name: as a manual condition it would never come due.
func conditionDate(text string) string {
	m := dateForm.FindStringSubmatch(text)
	declared, date := m[1] != "", m[2]
	parsed, runsOn, err := parseTime(date)
	switch {
	case err == nil && (declared || !runsOn):
		return FormatTime(parsed)
	case declared, errors.Is(err, errAmbiguous), numericDate.MatchString(date):
		return date
	}
	return ""
}

// String gives the condition in words that follow "remove when".
func (c Condition) String() string {
	switch c.Kind {
	case OnDate:
		return "date " + c.Date
	case NotHit:
		return "not hit in " + plural.Count(c.Runs, "run")
	case IssueClosed:
		if strings.Contains(c.Issue, "/pull/") {
			return c.Issue + " is merged"
		}
		return c.Issue + " is closed"
	case Dependency:
		return c.Module + " >= " + c.Version
	case FixVerified:
		return "fix verified"
	}
	if text := strings.TrimSpace(c.Text); text != "" && ParseCondition(text) != (Condition{Kind: Manual, Text: text}) {
		return "manual: " + text
	}
	return c.Text
}

// UnmarshalJSON takes the object, or a string in the words of ParseCondition.
func (c *Condition) UnmarshalJSON(data []byte) error {
	var text string
	if json.Unmarshal(data, &text) == nil {
		*c = ParseCondition(text)
		return nil
	}
	type fields Condition
	return json.Unmarshal(data, (*fields)(c))
}

// IssueKey names the issue or pull request of an IssueClosed condition as "owner/repo#12".
func (c Condition) IssueKey() string {
	m := issueForm.FindStringSubmatch(c.Issue)
	if m == nil {
		return ""
	}
	return strings.ToLower(m[1]) + "#" + m[2]
}

func (c Condition) validate() error {
	var need string
	switch c.Kind {
	case Manual:
		if strings.TrimSpace(c.Text) == "" {
			need = "a text"
		}
	case OnDate:
		if _, err := ParseTime(c.Date); err != nil {
			return fmt.Errorf("in the removal condition, %w (a condition in words starts with manual:)", err)
		}
	case NotHit:
		if c.Runs < 1 {
			need = "runs, of 1 or more"
		}
	case IssueClosed:
		if c.IssueKey() == "" {
			need = "an issue: the URL of an issue or pull request, or OWNER/REPO#NUMBER"
		}
	case Dependency:
		if len(strings.Fields(c.Module)) != 1 || !semver.IsValid(asSemver(c.Version)) {
			need = "a module, and a version such as 1.4.2"
		}
	case FixVerified:
	default:
		return errors.New("the kind of removal_condition must be manual, date, not-hit, issue-closed, dependency or fix-verified")
	}
	if need != "" {
		return fmt.Errorf("a removal condition of kind %s needs %s", c.Kind, need)
	}
	return nil
}

func asSemver(version string) string { return "v" + strings.TrimPrefix(version, "v") }
