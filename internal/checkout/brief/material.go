// Package brief gathers the code that bears on a conflict into one Markdown file, masks its names,
// and sends it to an analyst, which is a person or a model.
package brief

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/racedesk/racedesk/internal/checkout/sources"
	"github.com/racedesk/racedesk/internal/text/redact"
	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/parsers/syntax"
	"github.com/racedesk/racedesk/triage"
	"github.com/racedesk/racedesk/triage/diagnosis"
)

// Subject is a conflict and the source to explain it with.
type Subject struct {
	Conflict parsers.Conflict
	Checkout triage.Checkout
	// Root holds the source of Commit, or of the working tree if that is empty. Workdir is below it.
	Root, Workdir, Commit string
	// Extra are files below Root to show whole.
	Extra []string
	// Repaired is true when the source is newer than the conflict. Earlier is what was found before.
	Repaired bool
	Earlier  []diagnosis.Finding
	Redactor *redact.Redactor
}

// Material is what a brief shows.
type Material struct {
	Subject
	// Notes say what is missing or uncertain. They name nothing of the project.
	Notes []string

	tree    *tree
	golang  *goIndex
	indexes map[syntax.Language]index
	threads []thread
	state   []symbol
	pieces  []*piece
	// unshown are places that touch the state, for which there was no room.
	unshown []*unit
}

// thread is one side of the conflict.
type thread struct {
	parsers.Access
	stack, creation []call
}

// call is a frame in the project's code. unit is nil if the source lacks its function.
type call struct {
	frame parsers.Frame
	file  string
	unit  *unit
	// exact is true when the frame's line is still in its function.
	exact bool
}

// role is why a piece is shown, and so its section.
type role int

const (
	onPath role = iota
	starter
	declaration
	bystander
	extra
)

// piece is a unit that is shown. Marks are the lines that must survive if it is cut.
type piece struct {
	*unit
	role  role
	marks []int
}

// Gather finds the code that bears on a conflict.
func Gather(ctx context.Context, subject Subject) (*Material, error) {
	files, err := sources.Open(subject.Root, subject.Workdir)
	if err != nil {
		return nil, err
	}
	t := &tree{files, map[string]*source{}}
	w := &Material{Subject: subject, tree: t, golang: newGoIndex(ctx, t)}
	w.indexes = map[syntax.Language]index{syntax.Go: w.golang}
	for _, language := range []syntax.Language{syntax.C, syntax.Rust} {
		w.indexes[language] = &nameIndex{t, language, map[*source][]use{}}
	}
	sites := w.followStacks()
	test := w.findTest()
	if len(sites) == 0 && test != nil {
		sites = w.followTest(test)
	}
	w.addCallees(sites)
	w.addStarters(test)
	w.findState(ctx)
	w.addBystanders()
	for _, name := range subject.Extra {
		if t.Text(name) == "" {
			return nil, fmt.Errorf("--source %s: the source has no such file, or it is empty or over 2 MiB", name)
		}
		w.add(t.source(name).whole(), extra)
	}
	if len(w.pieces) == 0 {
		return nil, errors.New("none of the report's files or tests is in this source tree: run this in the project's clone, or name the files with --source")
	}
	if w.golang.Untyped {
		w.note("Some dependencies could not be loaded, so fields reached through them are matched by name.")
	}
	return w, ctx.Err()
}

func (w *Material) note(text string) {
	if !slices.Contains(w.Notes, text) {
		w.Notes = append(w.Notes, text)
	}
}

// add shows a unit, in the first role that it is given.
func (w *Material) add(u *unit, why role, marks ...int) {
	if shown := w.pieceOf(u); shown != nil {
		shown.marks = append(shown.marks, marks...)
		return
	}
	w.pieces = append(w.pieces, &piece{u, why, marks})
}

func (w *Material) pieceOf(u *unit) *piece {
	for _, p := range w.pieces {
		if p.source == u.source && p.first <= u.first && u.last <= p.last {
			return p
		}
	}
	return nil
}

func (w *Material) withRole(why role) []*piece {
	return slices.DeleteFunc(slices.Clone(w.pieces), func(p *piece) bool { return p.role != why })
}

func (w *Material) uses(u *unit) []use {
	index := w.indexes[u.Language]
	if index == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(index.uses(u.source)), func(use use) bool { return !u.holds(use.at) })
}

// callees returns the project's functions that a unit names.
func (w *Material) callees(u *unit) (found []*unit) {
	var seen []symbol
	for _, use := range w.uses(u) {
		if use.kind != functionSymbol || slices.Contains(seen, use.symbol) {
			continue
		}
		seen = append(seen, use.symbol)
		for _, callee := range w.indexes[u.Language].definitions(use.symbol, u.source) {
			if callee != u && !slices.Contains(found, callee) {
				found = append(found, callee)
			}
		}
	}
	return found
}
