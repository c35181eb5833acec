package exclusions

import (
	"bytes"
	"go/ast"
	"go/build/constraint"
	"go/parser"
	"go/token"
	"slices"
	"strings"

	"github.com/racedesk/racedesk/parsers/syntax"
	"github.com/racedesk/racedesk/triage"
)

func goMarks(file source) []mark {
	var marks []mark
	code := file.parsed
	if line := raceConstraint(file.text); line > 0 {
		marks = append(marks, mark{kind: triage.ExcludedByBuildTag, line: line, covers: syntax.Span{Last: len(code.Tokens) - 1}})
	}
	positions := token.NewFileSet()
	tree, _ := parser.ParseFile(positions, "", file.text, parser.ParseComments|parser.SkipObjectResolution)
	for _, group := range tree.Comments {
		for _, comment := range group.List {
			if strings.Fields(comment.Text)[0] != "//go:norace" {
				continue
			}
			// The compiler applies it to the next declaration, even across blank lines.
			line := positions.PositionFor(comment.Pos(), false).Line
			next := code.On(line+1, line).First
			if function, ok := code.FunctionAt(next); ok && function.First == next {
				marks = append(marks, mark{kind: triage.ExcludedByNorace, name: function.Name, line: line, covers: function.Span})
			}
		}
	}
	return marks
}

// raceConstraint returns the line of a build constraint that the race tag turns off, or 0.
func raceConstraint(text []byte) int {
	if !mayConstrainRace(text) {
		return 0
	}
	positions := token.NewFileSet()
	// The go command takes a carriage return for a blank, and the parser would drop it.
	text = bytes.ReplaceAll(text, []byte("\r"), []byte(" "))
	tree, _ := parser.ParseFile(positions, "", text, parser.PackageClauseOnly|parser.ParseComments)
	var comments []*ast.Comment
	for _, group := range tree.Comments {
		if group.Pos() < tree.Package {
			comments = append(comments, group.List...)
		}
	}
	// The old "+build" lines only count where there is no go:build line.
	if i := slices.IndexFunc(comments, func(c *ast.Comment) bool { return constraint.IsGoBuild(c.Text) }); i >= 0 {
		comments = comments[i : i+1]
	}
	for _, comment := range comments {
		if expression, err := constraint.Parse(comment.Text); err == nil && raceTurnsOff(expression) {
			return positions.PositionFor(comment.Pos(), false).Line
		}
	}
	return 0
}

// mayConstrainRace spares nearly every file from being parsed.
func mayConstrainRace(text []byte) bool {
	for _, opening := range []string{"go:build", "+build"} {
		for _, rest, found := bytes.Cut(text, []byte(opening)); found; _, rest, found = bytes.Cut(rest, []byte(opening)) {
			if line, _, _ := bytes.Cut(rest, []byte("\n")); bytes.Contains(line, []byte("race")) {
				return true
			}
		}
	}
	return false
}

// maxTags bounds the settings that are tried. A longer constraint is taken to be turned off.
const maxTags = 16

// raceTurnsOff reports whether some setting of the other tags builds the file only without -race.
func raceTurnsOff(expression constraint.Expr) bool {
	var others []string
	mentionsRace := false
	expression.Eval(func(tag string) bool {
		if tag == "race" {
			mentionsRace = true
		} else if !slices.Contains(others, tag) {
			others = append(others, tag)
		}
		return false
	})
	if len(others) > maxTags {
		return mentionsRace
	}
	for setting := range 1 << len(others) {
		builds := func(race bool) bool {
			return expression.Eval(func(tag string) bool {
				if tag == "race" {
					return race
				}
				return setting>>slices.Index(others, tag)&1 == 1
			})
		}
		if builds(false) && !builds(true) {
			return true
		}
	}
	return false
}
