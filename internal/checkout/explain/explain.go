// Package explain works out from the source what raced, under which locks, and why.
// It names nothing that it is not sure of.
package explain

import (
	"context"
	"fmt"
	"slices"

	"github.com/racedesk/racedesk/internal/checkout/diff"
	"github.com/racedesk/racedesk/internal/checkout/gosource"
	"github.com/racedesk/racedesk/internal/checkout/sources"
	"github.com/racedesk/racedesk/internal/text/redact"
	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/parsers/syntax"
	"github.com/racedesk/racedesk/triage"
)

// maxExamined bounds the work for a log with no end of different stacks. Repeats do not count.
const maxExamined = 5000

// Source is the code that a log was made from.
type Source struct {
	// Root is the checkout on this machine, and Checkout says how the log spells it, if that is known.
	Root     string
	Checkout triage.Checkout
	// MayDiffer is for source that may have been edited since. That always goes for a log with no Checkout.
	MayDiffer bool
	// Change may be nil.
	Change *diff.Change
	// NoCode keeps the lines of the source out of the conflicts.
	NoCode bool
	// Redactor is for those lines. If it is nil, the built-in rules apply.
	Redactor *redact.Redactor
	// Tree and Go may be given by a caller that reads the same source.
	Tree *sources.Tree
	Go   *gosource.Loader
}

// Explainer explains the conflicts of one checkout. It is not for concurrent use.
type Explainer struct {
	Source
	// tree is nil until a conflict needs it, and if the checkout cannot be read.
	tree      *sources.Tree
	opened    bool
	languages map[parsers.Detector]language
	known     map[string]*explained
	parsed    map[string]*syntax.File
	lines     map[string][]string
	// uncommitted is nil until it is needed.
	uncommitted map[string]bool
}

// language reads the source of one family of languages.
type language interface {
	// examine takes a conflict with one or two accesses. It returns nil if it knows nothing.
	examine(ctx context.Context, conflict parsers.Conflict) *facts
	// misfit returns the file of a frame that cannot have been at its line, or "".
	misfit(ctx context.Context, conflict parsers.Conflict) string
}

// languages makes the language whose code a detector watches.
var languages = map[parsers.Detector]func(*Explainer) language{
	parsers.GoRace: newGolang, parsers.TSan: newNative, parsers.Helgrind: newNative, parsers.DRD: newNative,
}

// explained is all that is kept for the repeats of a conflict.
type explained struct {
	*facts
	explanation *parsers.Explanation
}

// New reads nothing yet.
func New(source Source) *Explainer {
	return &Explainer{
		Source: source, tree: source.Tree, opened: source.Tree != nil, languages: map[parsers.Detector]language{}, known: map[string]*explained{},
		parsed: map[string]*syntax.File{}, lines: map[string][]string{},
	}
}

// Explain returns the conflict with its Variable, its Explanation and the locks of its accesses, as far as they are known.
func (e *Explainer) Explain(ctx context.Context, conflict parsers.Conflict) parsers.Conflict {
	conflict.Accesses = slices.Clone(conflict.Accesses)
	found := e.find(ctx, conflict)
	if found == nil {
		for i := range conflict.Accesses[:min(len(conflict.Accesses), 2)] {
			conflict.Accesses[i].Code = e.codeAt(e.siteOf(conflict.Accesses[i]))
		}
		return conflict
	}
	conflict.Variable, conflict.Explanation = found.variable.name, found.explanation
	for i, side := range found.sides {
		access := &conflict.Accesses[i]
		if access.Locks, access.ReadLocks = side.lockNames(); len(side.stack) > 0 {
			access.Code = e.codeAt(side.stack[0])
		}
	}
	return conflict
}

// Declaration says where the variable that raced is declared, and its name there. The file is empty if that is unknown.
func (e *Explainer) Declaration(ctx context.Context, conflict parsers.Conflict) (name, file string, line int) {
	found := e.find(ctx, conflict)
	if found == nil {
		return "", "", 0
	}
	return found.variable.word(), found.variable.declared.file, found.variable.declared.line
}

func (e *Explainer) find(ctx context.Context, conflict parsers.Conflict) *explained {
	detector := conflict.Detector
	if detector == parsers.GoRuntime {
		detector = parsers.GoRace
	}
	if languages[detector] == nil || !conflict.IsOnVariable() {
		return nil
	}
	key := keyOf(conflict)
	if found, seen := e.known[key]; seen || len(e.known) == maxExamined || !e.open() {
		return found
	}
	if e.languages[detector] == nil {
		e.languages[detector] = languages[detector](e)
	}
	var found *explained
	if facts := e.examine(ctx, e.languages[detector], conflict); facts != nil {
		found = &explained{facts, e.conclude(conflict, facts)}
		facts.uses = nil
	}
	e.known[key] = found
	return found
}

// examine gives up on source that the analysis cannot cope with. A run's evidence does not depend on it.
func (e *Explainer) examine(ctx context.Context, l language, conflict parsers.Conflict) (found *facts) {
	defer func() {
		if recover() != nil {
			found = nil
		}
	}()
	if e.MayDiffer || e.Checkout.Root == "" {
		if file := l.misfit(ctx, conflict); file != "" {
			return &facts{outdated: file}
		}
	}
	return l.examine(ctx, conflict)
}

// keyOf adds folders to the key of a record, since two packages may have files of one name.
func keyOf(conflict parsers.Conflict) string {
	key := triage.StacksKey(conflict)
	for _, access := range conflict.Accesses {
		if at := slices.IndexFunc(access.Stack, isOwn); at >= 0 {
			key += fmt.Sprintf(" %s %s", access.Stack[at].File, access.Stack[at].Function)
		}
	}
	return key
}

func (e *Explainer) open() bool {
	if !e.opened {
		e.opened = true
		e.tree, _ = sources.Open(e.Root, e.Checkout.Workdir)
	}
	return e.tree != nil
}

func (e *Explainer) conclude(conflict parsers.Conflict, found *facts) *parsers.Explanation {
	explanation := &parsers.Explanation{
		Scope: found.variable.scope, Container: found.variable.container,
		Shape: shapeOf(conflict, found), Guard: guardOf(found), Edits: e.edits(found), Expanded: found.expanded,
	}
	if explanation.Scope == "" && explanation.Container == "" && explanation.Shape == "" && explanation.Edits == nil && !explanation.Expanded {
		return nil
	}
	return explanation
}
