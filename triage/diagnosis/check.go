package diagnosis

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/racedesk/racedesk/internal/text/lazyregexp"
)

// checker turns fields into findings, and notes every problem on the way.
type checker struct {
	// basis is nil when the brief is not at hand.
	basis    *basis
	problems Problems
	claims   int
}

func (c *checker) refuse(line int, format string, args ...any) {
	c.problems = append(c.problems, Problem{line, fmt.Sprintf(format, args...)})
}

func (c *checker) answer(fields []field) []Finding {
	findings, none := []Finding{}, false
	var opened []field
	for _, group := range groupByFinding(fields) {
		opened = append(opened, withLabel(group, openedLabel)...)
		group = slices.DeleteFunc(group, func(f field) bool { return f.label == openedLabel })
		switch {
		case len(group) == 0:
		case len(group) == 1 && group[0].label == findingLabel && nothingFound.MatchString(group[0].prose()):
			none = true
		case len(group) == 1 && group[0].label == findingLabel && group[0].prose() == "": // A heading over all findings.
		default:
			findings = append(findings, c.finding(group))
		}
	}
	switch {
	case len(findings) > 0 || none && (c.basis == nil || c.basis.document):
	case none:
		c.refuse(0, "the answer has no finding: if nothing can go wrong, give the schedule that you tried, with the verdict IMPOSSIBLE")
	default:
		c.refuse(0, `the answer is not in the form that the brief asks for: it has no "Finding:" with paths and a schedule`)
	}
	if c.basis != nil && c.basis.earlier > 0 && len(findings) > 0 {
		c.repair(findings, opened)
	}
	return findings
}

var nothingFound = lazyregexp.New(`(?i)^\W*(none|no findings?)\b`)

func groupByFinding(fields []field) [][]field {
	var groups [][]field
	for _, f := range fields {
		if f.label == findingLabel || groups == nil {
			groups = append(groups, nil)
		}
		groups[len(groups)-1] = append(groups[len(groups)-1], f)
	}
	return groups
}

func withLabel(fields []field, want label) []field {
	return slices.DeleteFunc(slices.Clone(fields), func(f field) bool { return f.label != want })
}

func (c *checker) finding(fields []field) Finding {
	start := fields[0].line
	finding := Finding{
		Hazard:   c.choice(c.one(fields, hazardLabel, start), Hazards),
		Severity: c.choice(c.one(fields, severityLabel, start), Severities),
		Paths:    c.paths(withLabel(fields, pathLabel), start),
	}
	if fields[0].label == findingLabel {
		finding.Title = tidy(strings.TrimRight(fields[0].lines[0].text, "# "))
	}
	finding.Title = cmp.Or(finding.Title, finding.Hazard)
	finding.Schedules = c.schedules(fields, finding)
	finding.Quotes = c.quotes(withLabel(fields, quoteLabel), start, finding.stepped())
	if finding.Possible() {
		finding.Test = c.test(c.one(fields, testLabel, start))
	} else if tests := withLabel(fields, testLabel); len(tests) > 0 && len(tests[0].blocks()) > 0 {
		finding.Test = c.test(tests[0])
	}
	return finding
}

// one returns the field that a finding must have exactly once, or else a field with no lines.
func (c *checker) one(fields []field, want label, start int) field {
	found := slices.DeleteFunc(withLabel(fields, want), func(f field) bool { return f.prose() == "" })
	if len(found) == 0 {
		c.refuse(start, `the finding has no "%s:"`, want)
		return field{}
	}
	if len(found) > 1 {
		c.refuse(found[1].line, `"%s:" is there twice: start each finding with "Finding:"`, want)
	}
	return found[0]
}

var notLetters = lazyregexp.New(`[^\pL<]+`)

func plainWords(text string) string {
	return strings.TrimSpace(notLetters.ReplaceAllString(strings.ToLower(text), " ")) + " "
}

// choice returns the option that a field starts with. A remark may follow it, but not another option.
func (c *checker) choice(f field, options []string) string {
	if f.lines == nil {
		return ""
	}
	startsWithOption := func(words string) int {
		return slices.IndexFunc(options, func(option string) bool { return strings.HasPrefix(words, plainWords(option)) })
	}
	words := plainWords(f.prose())
	if at := startsWithOption(words); at >= 0 {
		rest := strings.TrimPrefix(strings.TrimPrefix(words[len(plainWords(options[at])):], "or "), "to ")
		if other := startsWithOption(rest); other < 0 || other == at {
			return options[at]
		}
	}
	c.refuse(f.line, "the %s must be one of %s, and is %q", strings.ToLower(string(f.label)), strings.Join(options, ", "), shortened(f.prose()))
	return ""
}

func shortened(text string) string {
	if runes := []rune(strings.Join(strings.Fields(text), " ")); len(runes) > 70 {
		return string(runes[:70]) + "…"
	}
	return strings.Join(strings.Fields(text), " ")
}

var (
	sleepCall   = lazyregexp.New(`\b(?:[Ss]leep|sleep_for|sleep_until|usleep|nanosleep)\s*\(`)
	lineComment = lazyregexp.New(`//.*|#\s.*|"[^"]*"`)
	placeholder = lazyregexp.New(`^<[^<>]*>$`)
)

// test returns the code blocks of a field. Of a design there is no code yet, so words will do.
func (c *checker) test(f field) string {
	var parts []string
	for _, block := range f.blocks() {
		parts = append(parts, dedented(block))
		for _, line := range block {
			if sleepCall.MatchString(lineComment.ReplaceAllString(line.text, "")) {
				c.refuse(line.number, "the test sleeps: force the schedule with barriers, such as channels, latches or condition variables")
			}
		}
	}
	test := strings.Join(parts, "\n\n")
	if test == "" && (c.basis == nil || c.basis.document) {
		test = f.prose()
	}
	if f.lines != nil && (test == "" || placeholder.MatchString(test)) {
		c.refuse(f.line, "the test has no code: put it in a code block")
	}
	return test
}

// blocks returns the lines of each code block of a field that is not empty.
func (f field) blocks() [][]textLine {
	var blocks [][]textLine
	last := 0
	for _, line := range f.lines {
		if line.block != 0 && line.block != last && strings.TrimSpace(line.text) != "" {
			blocks, last = append(blocks, nil), line.block
		}
		if line.block != 0 && line.block == last {
			blocks[len(blocks)-1] = append(blocks[len(blocks)-1], line)
		}
	}
	return blocks
}

// dedented joins lines without the indent, or the marks of a block quote, that the first one has.
func dedented(lines []textLine) string {
	indent := lines[0].text[:len(lines[0].text)-len(strings.TrimLeft(lines[0].text, "> \t"))]
	texts := make([]string, len(lines))
	for i, line := range lines {
		texts[i] = strings.TrimRight(strings.TrimPrefix(line.text+" ", indent), " \t")
	}
	return strings.TrimSpace(strings.Join(texts, "\n"))
}

// repair checks that both questions about a repair are answered.
func (c *checker) repair(findings []Finding, opened []field) {
	var answered []int
	another := false
	for _, finding := range findings {
		for _, schedule := range finding.Schedules {
			answered = append(answered, schedule.Earlier...)
			another = another || schedule.Earlier == nil && schedule.Verdict == Possible
		}
	}
	for number := 1; number <= c.basis.earlier; number++ {
		if !slices.Contains(answered, number) {
			c.refuse(0, `no schedule says "Earlier: E%d", so it is open whether that one can still happen`, number)
		}
	}
	if len(opened) == 0 {
		c.refuse(0, `the answer has no "Opened another:" with yes or no`)
		return
	}
	last := opened[len(opened)-1]
	last.label = `answer to "Opened another"`
	switch said := c.choice(last, []string{"yes", "no"}); {
	case said == "yes" && !another:
		c.refuse(last.line, `the repair is said to open another schedule, but there is no POSSIBLE one without "Earlier:"`)
	case said == "no" && another:
		c.refuse(last.line, `the repair is said to open no other schedule, but a POSSIBLE one has no "Earlier:"`)
	}
}

// number reads digits that a pattern has matched. Too many of them give a number that nothing has.
func number(digits string) int {
	n, _ := strconv.Atoi(digits)
	return n
}
