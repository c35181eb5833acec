package parsers

import (
	"bytes"
	"slices"
	"strings"

	"github.com/racedesk/racedesk/internal/text/lazyregexp"
)

const (
	causality       = "Causality violation: "
	deadlockMessage = "deadlock; threads = ["
)

// loomMessages are the first words of Loom's findings.
var loomMessages = []struct {
	start string
	kind  Kind
}{
	{causality, DataRace},
	{"currently writing to cell", DataRace},
	{"currently reading from cell", DataRace},
	{deadlockMessage, Deadlock},
	{"Arc leaked", Leak},
	{"Allocation leaked", Leak},
	{"Messages leaked", Leak},
}

// loomLabels say what each access of a causality violation did.
var loomLabels = map[string]Access{
	"read": {Op: Read}, "unsync_load": {Op: Read},
	"write": {Op: Write}, "write one": {Op: Write}, "write two": {Op: Write},
	"with_mut": {Op: Write}, "with_mut one": {Op: Write}, "with_mut two": {Op: Write},
	"load": {Op: Read, Atomic: true}, "atomic load": {Op: Read, Atomic: true},
	"atomic store": {Op: Write, Atomic: true},
}

var (
	loomAccess = lazyregexp.New(
		`((?:atomic |unsync_)?load|atomic store|read|(?:write|with_mut)(?: one| two)?): thread #(\d+) @ (.+)$`)
	loomCreation = lazyregexp.New(`(?:Channel created|created|Allocated): (\S.*:\d+:\d+)$`)
	loomDetail   = lazyregexp.New(`(?:Index|Messages): \d+$`)
	loomThread   = lazyregexp.New(`\(Id\((\d+)\), Blocked(?:\([^"\]]*?file: "([^"]*)", line: (\d+), col(?:umn)?: (\d+))?`)
	branchLimit  = lazyregexp.New(`Model exc?eeded maximum number of branches.*`)
)

// loomMessage reads the message of a panic, in case it is Loom's.
type loomMessage struct {
	conflict *Conflict
	// bounded is true for the branch limit.
	bounded bool
}

func (m *loomMessage) read(line reportLine) reading {
	c, text := m.conflict, line.text
	if c.Kind == "" {
		return m.readFirstLine(line)
	}
	if at := loomAccess.FindSubmatchIndex(text); at != nil && c.Kind == DataRace && len(c.Accesses) < 2 {
		access := loomLabels[string(text[at[2]:at[3]])]
		access.Thread, access.Stack = message(text[at[4]:at[5]]), []Frame{rustPlace(text[at[6]:])}
		c.Accesses = append(c.Accesses, access)
		return takenAt(at[0])
	}
	if at := loomCreation.FindSubmatchIndex(text); at != nil && c.Location == nil {
		c.Location = &Location{Kind: "object", Stack: []Frame{rustPlace(text[at[2]:])}}
		return takenAt(at[0])
	}
	if at := loomDetail.FindIndex(text); at != nil && c.Kind == Leak && line.sure {
		return takenAt(at[0])
	}
	return reading{}
}

func (m *loomMessage) readFirstLine(line reportLine) reading {
	c, text := m.conflict, line.text
	if at := branchLimit.FindIndex(text); at != nil {
		m.bounded, c.Message = true, message(text[at[0]:])
		return takenAt(at[0])
	}
	for _, known := range loomMessages {
		start := bytes.Index(text, []byte(known.start))
		// A test's own message may quote Loom's words, but does not start with them.
		if start < 0 || line.sure && start != skipBlanks(text) {
			continue
		}
		c.Kind, c.Message = known.kind, message(text[start:])
		if known.kind == Deadlock {
			c.Message, c.Accesses = "deadlock", blockedThreads(text[start:])
		}
		return takenAt(start)
	}
	// The line stays free for other readers: it may be the test runner's.
	if c.Message == "" && line.sure {
		c.Message = message(text)
	}
	return reading{}
}

func blockedThreads(text []byte) []Access {
	var threads []Access
	for _, m := range loomThread.FindAllSubmatch(text, maxTracked) {
		thread := Access{Thread: message(m[1])}
		if len(m[2]) > 0 {
			file := strings.ReplaceAll(message(m[2]), `\\`, `\`)
			thread.Stack = []Frame{{File: file, Line: number(m[3]), Column: number(m[4])}}
		}
		threads = append(threads, thread)
	}
	return threads
}

const (
	locationHint  = "Loom printed no source location. Run again with LOOM_LOCATION=1."
	backtraceHint = "Loom prints one location for each access. RUST_BACKTRACE=1 adds the stack of the one that panicked."
)

// complete settles one of Loom's own findings, given the backtrace of its panic if there is one.
func (m *loomMessage) complete(backtrace []Frame) {
	c := m.conflict
	located := 0
	for _, access := range c.Accesses {
		located += min(len(access.Stack), 1)
	}
	switch c.Kind {
	case DataRace:
		c.Complete = located == 2
	case Deadlock:
		c.Complete = located > 0 && located == len(c.Accesses)
	default:
		c.Complete = c.Location != nil
	}
	switch {
	case strings.HasPrefix(c.Message, "currently "):
		c.Hint = "A thread switch inside a cell's closure has no locations. RUST_BACKTRACE=1 shows the access that panicked."
	case located == 0 && c.Location == nil:
		c.Hint = locationHint
	case c.Kind == DataRace && len(backtrace) == 0:
		c.Hint = backtraceHint
	}
	if c.Kind != Leak && len(backtrace) > 0 {
		m.attach(backtrace, located)
	}
}

// attach gives the backtrace to the access that panicked, which is the one whose location it passes through.
func (m *loomMessage) attach(backtrace []Frame, located int) {
	c := m.conflict
	if located == 0 && c.Kind == DataRace {
		c.Accesses = []Access{{Stack: backtrace}}
		return
	}
	order := make([]int, len(c.Accesses))
	for i := range order {
		order[i] = i
	}
	// When both are on one line, the second panicked, except under this wording.
	if c.Message != causality+"Concurrent read and write accesses." {
		slices.Reverse(order)
	}
	for _, i := range order {
		if access := &c.Accesses[i]; len(access.Stack) == 1 && passesThrough(backtrace, access.Stack[0]) {
			access.Stack = backtrace
			return
		}
	}
}

func passesThrough(backtrace []Frame, place Frame) bool {
	return slices.ContainsFunc(backtrace, func(frame Frame) bool {
		// A backtrace's paths start at the package, and a location's at the workspace.
		file := strings.TrimPrefix(frame.File, "./")
		return frame.Line == place.Line && file != "" && (strings.HasSuffix(file, place.File) || strings.HasSuffix(place.File, file))
	})
}

// completeAssertion makes a finding of a test's own panic inside a model.
func (m *loomMessage) completeAssertion(place Frame, backtrace []Frame) {
	c := m.conflict
	if place.File != "" && !passesThrough(backtrace, place) {
		backtrace = slices.Insert(backtrace, 0, place)
	}
	c.Kind, c.Complete, c.Accesses = ModelAssertion, true, []Access{{Stack: backtrace}}
}
