package suppressions

import (
	"go/token"
	"slices"
	"strings"

	"github.com/racedesk/racedesk/internal/text/lazyregexp"
	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/parsers/syntax"
)

// UnknownVariable stands among a rule's variables for every report in which what raced could not be told.
const UnknownVariable = "(unknown)"

// unnamedEntry matches that, and the entry for one such race, which has the words of its lines: "(unknown:p/limit+q)".
var unnamedEntry = lazyregexp.New(`\(unknown(?::([^\s()]+))?\)`)

// lineWords are the names on each of the two lines of a race. They stand for a race whose variable is not known, since
// a line that is moved keeps them, and one that is split has some of them. A line that is not known has none.
type lineWords [2][]string

func wordsOf(conflict parsers.Conflict) (lines lineWords) {
	for i, access := range conflict.Accesses[:min(len(conflict.Accesses), len(lines))] {
		for _, each := range syntax.Tokens("", access.Code) {
			if identifier.FindString(each.Text) == each.Text && !token.IsKeyword(each.Text) && !slices.Contains(lines[i], each.Text) {
				lines[i] = append(lines[i], each.Text)
			}
		}
	}
	return lines
}

// wordsIn reads one of a rule's variables. It returns false unless that has the words of lines.
func wordsIn(variable string) (lines lineWords, ok bool) {
	match := unnamedEntry.FindStringSubmatch(variable)
	if match == nil || match[1] == "" {
		return lines, false
	}
	first, second, _ := strings.Cut(match[1], "/")
	return lineWords{identifier.FindAllString(first, -1), identifier.FindAllString(second, -1)}, true
}

// unnamedVariable is the entry that approves a race with no name. It is "" if the source was not read, as for a bare
// log, since any name that it then gains may be the right one.
func unnamedVariable(conflict parsers.Conflict) string {
	lines := wordsOf(conflict)
	for i := range lines {
		// A rule must hold no text of a string, and one line does not show on which side of a backquote that is.
		if lines[i] != nil && strings.Contains(conflict.Accesses[i].Code, "`") {
			lines[i] = nil
		}
	}
	first, second := strings.Join(lines[0], "+"), strings.Join(lines[1], "+")
	switch {
	case !conflict.IsOnVariable():
	case first+second != "":
		return "(unknown:" + min(first, second) + "/" + max(first, second) + ")"
	case conflict.Explanation != nil || slices.ContainsFunc(conflict.Accesses, func(a parsers.Access) bool { return a.Locks != nil || a.Code != "" }):
		return UnknownVariable
	}
	return ""
}

// mayBe reports whether a race on a name, at some lines, can be the race of these lines: each of
// its own is a part of one of them, or that one mentions the name or is not known.
func (l lineWords) mayBe(name string, at lineWords) bool {
	fits := func(approved, line []string) bool {
		return len(approved) == 0 || slices.Contains(approved, lastIdentifier(name)) || len(line) > 0 && len(without(line, approved)) == 0
	}
	return fits(l[0], at[0]) && fits(l[1], at[1]) || fits(l[0], at[1]) && fits(l[1], at[0])
}

// mentions reports whether the lines have a word of one of a rule's variables.
func (l lineWords) mentions(variables []string) bool {
	return slices.ContainsFunc(variables, func(variable string) bool {
		wanted := []string{lastIdentifier(variable)}
		if lines, ok := wordsIn(variable); ok {
			wanted = slices.Concat(lines[:]...)
		}
		return variable == UnknownVariable || len(without(wanted, slices.Concat(l[:]...))) < len(wanted)
	})
}

// described gives one of a rule's variables as a reader is told it.
func described(variable string) string {
	if unnamedEntry.MatchString(variable) {
		return "memory with no name"
	}
	return variable
}
