package changemap

import (
	"maps"
	"slices"

	"github.com/racedesk/racedesk/internal/checkout/diff"
	"github.com/racedesk/racedesk/parsers/syntax"
	"github.com/racedesk/racedesk/triage"
)

// reach is what coverage data says of a piece of code.
type reach int

const (
	unmeasured reach = iota
	missed
	reached
)

// coverage answers for one file. Places are indexes of its tokens.
type coverage interface {
	entered(syntax.Function) bool
	// at says what the data holds for a token of a function that was entered.
	at(token int) reach
	// around judges a token for which the data holds nothing by the code around it.
	around(token int, function syntax.Function) reach
}

// touches maps a token to what makes it concurrent.
type touches map[int]string

func (t touches) first(span syntax.Span) (string, bool) {
	for i := span.First; i <= span.Last; i++ {
		if what, ok := t[i]; ok {
			return what, true
		}
	}
	return "", false
}

// mapper maps one file.
type mapper struct {
	path     string
	code     *diff.Code
	coverage coverage
	ignores  func(syntax.Function) bool
	// analyse may be slow, and is only called once some code is known to have been missed.
	analyse  func(old bool) touches
	analysed map[bool]touches

	ran  map[int]bool
	gaps map[int]triage.Gap
}

func (m *mapper) touches(old bool) touches {
	if _, done := m.analysed[old]; !done {
		m.analysed[old] = m.analyse(old)
	}
	return m.analysed[old]
}

func (m *mapper) functions() []syntax.Function {
	if m.ignores == nil {
		return m.code.Functions
	}
	return slices.DeleteFunc(slices.Clone(m.code.Functions), m.ignores)
}

func (m *mapper) addTo(result *triage.ChangeMap) {
	m.analysed, m.ran, m.gaps = map[bool]touches{}, map[int]bool{}, map[int]triage.Gap{}
	neverEntered := syntax.Span{First: -1, Last: -1}
	for _, function := range m.functions() {
		switch {
		case neverEntered.Holds(function.First):
		case m.coverage.entered(function):
			m.mapLines(function)
			m.mapRemovals(function)
		default:
			neverEntered = function.Span
			m.mapNeverEntered(function)
		}
	}
	file := triage.ChangedFile{Path: m.path}
	for _, line := range slices.Sorted(maps.Keys(m.ran)) {
		if m.ran[line] {
			file.Ran = append(file.Ran, line)
		} else {
			file.NotRan = append(file.NotRan, line)
		}
	}
	if len(m.ran) > 0 {
		result.Files = append(result.Files, file)
	}
	for _, line := range slices.Sorted(maps.Keys(m.gaps)) {
		result.Gaps = append(result.Gaps, m.gaps[line])
	}
}

// changed returns the tokens on a function's changed lines, less those that only close or join blocks.
func (m *mapper) changed(function syntax.Function) []int {
	var tokens []int
	for i := function.First; i <= function.Last; i++ {
		token := m.code.New.Tokens[i]
		if _, edited := slices.BinarySearch(m.code.Lines, token.Line); edited && token.Directive == 0 && !slices.Contains(fillers, token.Text) {
			tokens = append(tokens, i)
		}
	}
	return tokens
}

var fillers = []string{"{", "}", "(", ")", "]", ",", ";", "else"}

func (m *mapper) line(token int) int { return m.code.New.Tokens[token].Line }

func (m *mapper) gap(line int, function syntax.Function, what string) {
	if _, known := m.gaps[line]; !known {
		m.gaps[line] = triage.Gap{Path: m.path, Line: line, Function: function.Name, Touches: what}
	}
}

// mapLines lets the first measured token of a line speak for it, unless concurrent code later on
// that line was missed.
func (m *mapper) mapLines(function syntax.Function) {
	for _, token := range m.changed(function) {
		if m.inLiteralNeverEntered(token, function) {
			continue
		}
		line, reach := m.line(token), m.coverage.at(token)
		if token < function.Body {
			reach = reached
		}
		if _, known := m.ran[line]; !known && reach != unmeasured {
			m.ran[line] = reach == reached
		}
		if reach == reached || reach == unmeasured && m.coverage.around(token, function) != missed {
			continue
		}
		if what, ok := m.touches(false)[token]; ok {
			m.ran[line] = false
			m.gap(line, function, what)
		}
	}
}

// inLiteralNeverEntered is true for a token that mapNeverEntered will answer for.
func (m *mapper) inLiteralNeverEntered(token int, outer syntax.Function) bool {
	return slices.ContainsFunc(m.code.Functions, func(inner syntax.Function) bool {
		return inner.First > outer.First && inner.Holds(token) && !m.coverage.entered(inner)
	})
}

// mapRemovals finds concurrent code that was taken out of a branch that never ran.
func (m *mapper) mapRemovals(function syntax.Function) {
	for _, removal := range m.code.Removals {
		token := removal.At
		if !function.Holds(token) || token <= function.Body {
			continue
		}
		// At the end of a block, it is the code before that shares the removed code's fate.
		if slices.Contains([]string{"}", "case", "default"}, m.code.New.Text(token)) {
			token--
		}
		reach := m.coverage.at(token)
		if reach == unmeasured {
			reach = m.coverage.around(token, function)
		}
		if reach != missed {
			continue
		}
		if what, ok := m.touches(true).first(removal.Old); ok {
			m.gap(m.line(removal.At), function, what+" that this change removes")
		}
	}
}

// mapNeverEntered gives one gap for the function, at its first changed line that is concurrent.
func (m *mapper) mapNeverEntered(function syntax.Function) {
	changed := m.changed(function)
	for _, token := range changed {
		if _, known := m.ran[m.line(token)]; !known {
			m.ran[m.line(token)] = false
		}
	}
	const suffix = ", in a function that was never entered"
	for _, token := range changed {
		if what, ok := m.touches(false)[token]; ok {
			m.ran[m.line(token)] = false
			m.gap(m.line(token), function, what+suffix)
			return
		}
	}
	for _, removal := range m.code.Removals {
		if !function.Holds(removal.At) {
			continue
		}
		if what, ok := m.touches(true).first(removal.Old); ok {
			m.gap(m.line(removal.At), function, what+" that this change removes"+suffix)
			return
		}
	}
	if what, ok := m.touches(false).first(function.Span); ok {
		m.gap(m.line(append(changed, function.Body)[0]), function, what+suffix)
	}
}
