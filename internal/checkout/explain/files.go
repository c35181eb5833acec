package explain

import (
	"slices"
	"strings"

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
	if matches := e.matches(frame); len(matches) == 1 {
		return matches[0]
	}
	return ""
}

// matches returns the files whose paths end most like a frame's. One whose whole path is that ending wins.
func (e *Explainer) matches(frame parsers.Frame) []string {
	matches := e.tree.Matches(frame.File)
	for _, file := range matches {
		if strings.HasSuffix(frames.ToSlash(frame.File), "/"+file) {
			return []string{file}
		}
	}
	return matches
}

// syntaxOf returns the tokens and functions of a file of the checkout.
func (e *Explainer) syntaxOf(file string) *syntax.File {
	if e.parsed[file] == nil {
		e.parsed[file] = syntax.Parse(syntax.LanguageOf(file), []byte(e.tree.Text(file)))
	}
	return e.parsed[file]
}

// siteOf finds an access's line where no language has checked it, and so only in the checkout that made the log.
func (e *Explainer) siteOf(access parsers.Access) place {
	at := slices.IndexFunc(access.Stack, isOwn)
	if at < 0 || e.Checkout.Root == "" || !e.open() {
		return place{}
	}
	return place{e.Checkout.RepositoryPath(access.Stack[at]), access.Stack[at].Line}
}

// maxCode leaves a longer line out.
const maxCode = 300

func (e *Explainer) codeAt(at place) string {
	if e.NoCode || at.file == "" || !e.tree.Has(at.file) {
		return ""
	}
	if e.lines[at.file] == nil {
		e.lines[at.file] = strings.Split(e.Redactor.Source(e.tree.Text(at.file)), "\n")
	}
	if lines := e.lines[at.file]; at.line > 0 && at.line <= len(lines) && len(lines[at.line-1]) <= maxCode {
		return strings.TrimSpace(lines[at.line-1])
	}
	return ""
}
