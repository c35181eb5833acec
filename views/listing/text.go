package listing

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/racedesk/racedesk/internal/text/plural"
	"github.com/racedesk/racedesk/internal/text/printable"
	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/parsers/frames"
	"github.com/racedesk/racedesk/triage"
)

// maxShownInFull is more than anybody reads. Further fingerprints are listed with their title and count alone.
const maxShownInFull = 2000

// NewText returns a Writer that shows each distinct fingerprint once, with its count.
func NewText(out io.Writer) Writer {
	return &textWriter{out: bufio.NewWriter(out), byFingerprint: map[string]*group{}}
}

type textWriter struct {
	out           *bufio.Writer
	groups        []*group
	byFingerprint map[string]*group
	fingerprints  fingerprints
	examples      budget
	// unlisted counts those of the conflicts that have no group.
	conflicts, unlisted int
	problems            []problem
}

// group is the conflicts with one fingerprint, shown by the first that is complete.
type group struct {
	fingerprint, title, log string
	count                   int
	example                 *parsers.Conflict
}

func (w *textWriter) Conflict(log string, conflict parsers.Conflict) error {
	w.conflicts++
	fingerprint := w.fingerprints.of(&conflict)
	g := w.byFingerprint[fingerprint]
	if g == nil && len(w.groups) == maxListed {
		w.unlisted++
		return nil
	}
	if g == nil {
		g = &group{fingerprint: fingerprint, title: triage.NamedTitle(conflict)}
		w.groups, w.byFingerprint[fingerprint] = append(w.groups, g), g
	}
	g.count++
	wanted := g.count == 1 && len(w.groups) <= maxShownInFull || g.example != nil && !g.example.Complete && conflict.Complete
	if wanted && w.examples.takes(conflict) {
		g.example, g.log = new(conflict), log
	}
	return nil
}

func (w *textWriter) Summary(log string, summary parsers.Summary) {
	w.problems = appendProblems(w.problems, log, summary)
}

func (w *textWriter) Close() error {
	for _, g := range w.groups {
		w.writeGroup(g)
	}
	for _, p := range w.problems {
		w.line("problem: %s at %s:%d: %s", p.Kind, p.Log, p.Line, p.Message)
	}
	distinct := strconv.Itoa(len(w.groups))
	if w.unlisted > 0 {
		w.line("not listed: %s with other fingerprints, which --format json gives", plural.Count(w.unlisted, "conflict"))
		distinct = "over " + distinct
	}
	w.line("%s, %s distinct; %s", plural.Count(w.conflicts, "conflict"), distinct, plural.Count(len(w.problems), "problem"))
	return w.out.Flush()
}

// line writes one line. A write error stays in the buffer for Flush to return.
func (w *textWriter) line(format string, args ...any) {
	_, _ = w.out.WriteString(printable.Line(fmt.Sprintf(format, args...)) + "\n")
}

func (w *textWriter) writeGroup(g *group) {
	defer w.line("")
	w.line("%s (%s)", g.title, plural.Count(g.count, "time"))
	c := g.example
	if c == nil {
		w.line("  %s", g.fingerprint)
		return
	}
	for _, sentence := range triage.AccountOf(*c).Sentences() {
		w.line("  %s", sentence)
	}
	facts := []string{g.fingerprint, string(c.Detector), c.Package, c.Test, fmt.Sprintf("%s:%d-%d", g.log, c.Lines.Start, c.Lines.End)}
	if !c.Complete {
		facts = append(facts, "incomplete")
	}
	w.line("  %s", strings.Join(slices.DeleteFunc(facts, func(fact string) bool { return fact == "" }), ", "))
	if !strings.EqualFold(c.Message, triage.KindName(c.Kind)) {
		w.line("  %s", c.Message)
	}
	for _, access := range c.Accesses {
		w.writeAccess(c.Detector, access)
	}
	if l := c.Location; l != nil {
		w.line("  memory: %s", strings.TrimSpace(l.Kind+" "+l.Name))
		w.writeStack(l.Stack)
	}
	if c.Hint != "" {
		w.line("  hint: %s", c.Hint)
	}
}

func (w *textWriter) writeAccess(detector parsers.Detector, access parsers.Access) {
	var words []string
	if access.Atomic {
		words = append(words, "atomic")
	}
	if access.Op != "" {
		words = append(words, string(access.Op), access.Acquires)
	}
	if access.Op != "" && access.Thread != "" {
		words = append(words, "by")
	}
	if access.Thread != "" {
		words = append(words, detector.Info().ThreadNoun, access.Thread)
	}
	if access.ThreadName != "" {
		words = append(words, "'"+access.ThreadName+"'")
	}
	for _, held := range access.Holds {
		words = append(words, "holding", held.Mutex)
	}
	if len(words) == 0 {
		words = []string{"at"}
	}
	w.line("  %s:", strings.Join(strings.Fields(strings.Join(words, " ")), " "))
	if access.Code != "" {
		w.line("    > %s", access.Code)
	}
	w.writeStack(access.Stack)
	if site, ok := frames.Site(access.Creation); ok {
		w.line("      started by %s", describe(site))
	}
}

// writeStack folds the runtime's frames, but for the innermost, which says what the access was.
func (w *textWriter) writeStack(stack []parsers.Frame) {
	folded := 0
	for i, frame := range stack {
		if i > 0 && frames.IsRuntime(frame) {
			folded++
		} else {
			w.line("      %s", describe(frame))
		}
	}
	if folded > 0 {
		w.line("      (%s)", plural.Count(folded, "more library frame"))
	}
}

func describe(frame parsers.Frame) string {
	return strings.TrimSpace(frame.Function + "  " + triage.Checkout{}.Place(frame))
}
