package diagnosis

import (
	"strings"

	"github.com/racedesk/racedesk/internal/text/lazyregexp"
)

// label names a field of the form.
type label string

const (
	findingLabel  label = "Finding"
	hazardLabel   label = "Hazard"
	severityLabel label = "Severity"
	pathLabel     label = "Path"
	scheduleLabel label = "Schedule"
	badStateLabel label = "Bad state"
	verdictLabel  label = "Verdict"
	ruleLabel     label = "Rule"
	earlierLabel  label = "Earlier"
	quoteLabel    label = "Quote"
	testLabel     label = "Test"
	openedLabel   label = "Opened another"
)

var labels = map[string]label{
	"finding": findingLabel, "findings": findingLabel, "hazard": hazardLabel, "hazard class": hazardLabel, "severity": severityLabel,
	"path": pathLabel, "thread": pathLabel, "goroutine": pathLabel, "schedule": scheduleLabel, "schedules": scheduleLabel,
	"bad state": badStateLabel, "verdict": verdictLabel, "rule": ruleLabel, "deciding rule": ruleLabel,
	"earlier": earlierLabel, "earlier schedule": earlierLabel,
	"quote": quoteLabel, "quotes": quoteLabel, "exact quote": quoteLabel,
	"test": testLabel, "regression test": testLabel, "opened another": openedLabel,
}

// field is a label and everything up to the next one.
type field struct {
	label label
	// name is the letter of a path.
	name  string
	line  int
	lines []textLine
}

type textLine struct {
	number int
	text   string
	// block numbers the code block that holds the line, from 1.
	block int
}

// prose gives the field's text on one line.
func (f field) prose() string {
	var parts []string
	for _, line := range f.lines {
		parts = append(parts, strings.TrimLeft(line.text, "> \t"))
	}
	return tidy(strings.Join(parts, " "))
}

func tidy(text string) string {
	return strings.Trim(strings.Join(strings.Fields(strings.ReplaceAll(text, "**", "")), " "), "| ")
}

var (
	// decoration is what Markdown lets a line start with: headings, quotes, bullets, table cells and emphasis.
	decoration = lazyregexp.New("^(?:[\\s#>*_+•|`-]|\\d+[.)]\\s)*")
	// labelled takes a label, the letter or number after it, a remark in brackets, and the separator.
	labelled = lazyregexp.New("^((?i:hazard[ _-]class|bad[ _-]state|deciding rule|earlier schedule|exact quote|regression test|opened another|[a-z]+))" +
		"(?:\\s+#?([A-Za-z]|\\d+)\\b)?(?:\\s*\\(([^|]*?)\\))?[*_`]*\\s*(?:[:：|=?—–]|[-.]\\s|#*\\s*$)(?:[*_]+(?:\\s|$))?\\s*")
	fenceLine  = lazyregexp.New("^[\\s>]*(`{3,}|~{3,})\\s*([\\w+#.-]*)[^`]*$")
	unrelated  = lazyregexp.New(`^\s*(?:#{1,6}\s|(?:[-*_=]\s*){3,}$)`)
	reasoning  = lazyregexp.New(`(?s)^\s*<think(?:ing)?>.*?</think(?:ing)?>`)
	oddSpacing = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\ufeff", "", "\u200b", "", "\u00a0", " ", "\u202f", " ", "\u2011", "-")
)

// fieldsOf cuts an answer at its labels. Text that belongs to no label is passed over.
func fieldsOf(answer string) []field {
	answer = reasoning.ReplaceAllStringFunc(oddSpacing.Replace(answer), func(thoughts string) string {
		return strings.Repeat("\n", strings.Count(thoughts, "\n"))
	})
	var fields []field
	var fence string
	open, blocks := false, 0
	for i, text := range unwrapped(strings.Split(answer, "\n")) {
		line, mark := textLine{number: i + 1, text: text}, fenceLine.FindStringSubmatch(text)
		if fence == "" && mark != nil {
			fence, blocks = mark[1], blocks+1
			continue
		}
		if fence != "" {
			if line.block = blocks; mark != nil && mark[2] == "" && strings.HasPrefix(mark[1], fence) {
				fence = ""
				continue
			}
		} else if next, ok := startField(line); ok {
			fields, open = append(fields, next), true
			// A block may open on the label's own line.
			if mark = fenceLine.FindStringSubmatch(next.lines[0].text); mark != nil {
				fence, blocks, next.lines[0].text = mark[1], blocks+1, ""
			}
			continue
		} else if unrelated.MatchString(text) {
			open = open && strings.EqualFold(strings.Trim(text, "#*: "), "steps")
			continue
		}
		if open {
			fields[len(fields)-1].lines = append(fields[len(fields)-1].lines, line)
		}
	}
	return fields
}

func startField(line textLine) (field, bool) {
	text := decoration.ReplaceAllString(line.text, "")
	match := labelled.FindStringSubmatch(text)
	if match == nil {
		return field{}, false
	}
	name := strings.ToUpper(match[2])
	found, ok := labels[strings.NewReplacer("_", " ", "-", " ").Replace(strings.ToLower(match[1]))]
	if !ok || found == pathLabel && (name < "A" || name > "Z") {
		return field{}, false
	}
	if line.text = strings.TrimRight(text[len(match[0]):], "| \t"); line.text == "" && found == pathLabel {
		line.text = match[3]
	}
	return field{label: found, name: name, line: line.number, lines: []textLine{line}}, true
}

// unwrapped blanks a code fence around the whole form, which a first label inside a block gives away.
func unwrapped(lines []string) []string {
	first, last := -1, -1
	for i, text := range lines {
		if fenceLine.MatchString(text) {
			if last = i; first < 0 {
				first = i
			}
		} else if _, ok := startField(textLine{text: text}); ok && first < 0 {
			return lines
		}
	}
	if first >= 0 {
		lines[first], lines[last] = "", ""
	}
	return lines
}
