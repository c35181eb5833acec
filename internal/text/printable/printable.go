// Package printable keeps text from a log from acting on a terminal or a CI runner.
package printable

import (
	"strings"
	"unicode"
)

var serviceMessages = strings.NewReplacer("##[", "## [", "##vso[", "## vso[", "##teamcity[", "## teamcity[")

// Text replaces control and direction characters, other than newline and tab, and breaks up the
// commands that CI runners read from a log.
func Text(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = Line(line)
	}
	return strings.Join(lines, "\n")
}

// Line is Text for a value that must stay on one line.
func Line(line string) string {
	line = strings.Map(func(r rune) rune {
		if ' ' <= r && r <= '~' {
			return r
		}
		if r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
			return unicode.ReplacementChar
		}
		return r
	}, line)
	if strings.HasPrefix(strings.TrimSpace(line), "::") {
		line = strings.Replace(line, "::", ": :", 1)
	}
	if !strings.Contains(line, "##") {
		return line
	}
	return serviceMessages.Replace(line)
}
