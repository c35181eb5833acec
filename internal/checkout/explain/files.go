package explain

import (
	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/parsers/frames"
	"github.com/racedesk/racedesk/parsers/syntax"
)

func isOwn(frame parsers.Frame) bool {
	return frame.File != "" && !frames.IsRuntime(frame) && !frames.IsDependency(frame)
}

// fileOf returns the checkout's file for a frame, or "" if there is none or several could be meant.
// A path from another machine is matched by its end, so check that the frame's function is there.
func (e *Explainer) fileOf(frame parsers.Frame) string {
	if !isOwn(frame) {
		return ""
	}
	if file := e.Checkout.RepositoryPath(frame); e.Checkout.Root != "" && e.tree.Has(file) {
		return file
	}
	if matches := e.tree.Matches(frame.File); len(matches) == 1 {
		return matches[0]
	}
	return ""
}

// syntaxOf returns the tokens and functions of a file of the checkout.
func (e *Explainer) syntaxOf(file string) *syntax.File {
	if e.parsed[file] == nil {
		e.parsed[file] = syntax.Parse(syntax.LanguageOf(file), []byte(e.tree.Text(file)))
	}
	return e.parsed[file]
}
