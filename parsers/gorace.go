package parsers

import (
	"bytes"
)

const goRaceHeading = "WARNING: DATA RACE"

var goRaceMarkers = []marker{
	{goRaceHeading, (*scanner).openGoRace},
	{" by goroutine ", (*scanner).openHeadlessGoRace},
	{" by main goroutine:", (*scanner).openHeadlessGoRace},
	{") created at:", (*scanner).goRaceRemnant},
}

func (s *scanner) openGoRace(before, after []byte) bool {
	if !s.unfold(after) {
		s.startGoRace(before, after)
	}
	return true
}

// openHeadlessGoRace keeps a report whose heading is lost, as at the top of a log that was cut.
func (s *scanner) openHeadlessGoRace(_, _ []byte) bool {
	heading, ok := parseGoAccess(s.line.Text)
	if !ok || !heading.addressed || heading.thread == "" || isProse(s.line.Text[:heading.start]) {
		return false
	}
	g := s.startGoRace(s.line.Text[:heading.start], nil)
	g.damaged = true
	g.addAccess(heading)
	return true
}

func (s *scanner) startGoRace(before, after []byte) *goRace {
	r := s.openReport(before, after, Conflict{Detector: GoRace, Kind: DataRace, Message: "DATA RACE"})
	g := &goRace{conflict: &r.conflict, goStack: goStack{names: &s.names, report: r.entry}, running: string(r.stream.goTest.running)}
	r.grammar = g
	return g
}

// goRace reads a report of Go's race detector.
type goRace struct {
	goStack
	conflict *Conflict
	// running is the test that was running when the report began.
	running string
	closed  bool
	// forgotten is true when the detector could not restore a stack.
	forgotten bool
}

func (g *goRace) read(line reportLine) reading {
	text := line.text
	if len(text) == 0 {
		return reading{}
	}
	if start := ruleAt(text); start >= 0 {
		return g.readRule(line, start)
	}
	if g.frames != nil {
		if start, ok := g.readFrameLine(line); ok {
			// A function alone may be other output, but a whole frame shows that the report goes on.
			g.closed = g.closed && g.function != ""
			return takenAt(start)
		}
	}
	if heading, ok := parseGoAccess(text); ok {
		g.addAccess(heading)
		return takenAt(heading.start)
	}
	if start, thread, ok := parseGoCreation(text); ok {
		g.startCreation(thread)
		return takenAt(start)
	}
	if start := bytes.Index(text, []byte("Heap block of size ")); start >= 0 {
		g.endStack()
		g.conflict.Location = &Location{Kind: "heap", Size: number(text[start+len("Heap block of size "):])}
		g.frames = &g.conflict.Location.Stack
		return takenAt(start)
	}
	if start := bytes.Index(text, []byte("[failed to restore the stack]")); start >= 0 {
		g.forgotten = true
		return takenAt(start)
	}
	return g.readLateThread(text)
}

// readRule ends the report, if the rule is its own. One with another prefix may open another
// stream's report, so it only counts if nothing more of this one follows.
func (g *goRace) readRule(line reportLine, start int) reading {
	if len(g.conflict.Accesses) == 0 {
		return reading{}
	}
	g.closed = true
	return reading{taken: line.exact, start: start, last: true}
}

func (g *goRace) addAccess(heading goAccessHeading) {
	g.endStack()
	accesses := &g.conflict.Accesses
	if heading.previous != (len(*accesses) == 1) {
		g.damaged = true
	}
	if *accesses == nil {
		*accesses = make([]Access, 0, 2)
	}
	*accesses = append(*accesses, Access{Op: heading.op, Atomic: heading.atomic, Thread: heading.thread})
	g.frames, g.closed = &(*accesses)[len(*accesses)-1].Stack, false
}

func (g *goRace) startCreation(thread []byte) {
	g.endStack()
	g.closed = false
	for i := range g.conflict.Accesses {
		if access := &g.conflict.Accesses[i]; access.Thread == string(thread) && access.Creation == nil {
			g.frames = &access.Creation
			return
		}
	}
	g.frames, g.damaged = new([]Frame), true
}

// readLateThread takes the end of an access heading that other output cut in two.
func (g *goRace) readLateThread(text []byte) reading {
	accesses := g.conflict.Accesses
	start := lastIndex(text, "goroutine")
	if len(accesses) == 0 || accesses[len(accesses)-1].Thread != "" || start < 0 {
		return reading{}
	}
	if bytes.HasSuffix(text[:start], []byte("main ")) {
		start -= len("main ")
	}
	thread := parseGoThread(text[start:])
	accesses[len(accesses)-1].Thread = thread
	return reading{taken: thread != "", start: start}
}

func (g *goRace) finish(s *scanner, r *report) {
	g.endStack()
	c := g.conflict
	if len(c.Accesses) == 0 && !r.plausible {
		r.dropped = true
		return
	}
	c.Complete = g.closed && !g.damaged && !g.forgotten && len(c.Accesses) == 2
	for i := range c.Accesses {
		access := &c.Accesses[i]
		if len(access.Stack) == 0 || access.Thread != mainThread && len(access.Creation) == 0 {
			c.Complete = false
		}
		access.Atomic = access.Atomic || len(access.Stack) > 0 && isGoAtomic(access.Stack[0].Function)
	}
	if g.forgotten {
		c.Hint = "Go could not restore a stack. `GORACE=\"$GORACE history_size=7\"` makes it remember more."
	}
	s.addGoConflict(r, g.running)
}

// goAccessHeading is a line such as "Previous write at 0x00c0000a0200 by goroutine 9:".
type goAccessHeading struct {
	start    int
	op       Op
	previous bool
	atomic   bool
	// addressed is false before Go 1.7, which printed no address.
	addressed bool
	// thread is empty when other output cut the line after "by".
	thread string
}

var goOperations = []struct {
	words string
	goAccessHeading
}{
	{"Previous read", goAccessHeading{op: Read, previous: true}},
	{"Previous write", goAccessHeading{op: Write, previous: true}},
	{"Previous atomic read", goAccessHeading{op: Read, previous: true, atomic: true}},
	{"Previous atomic write", goAccessHeading{op: Write, previous: true, atomic: true}},
	{"Atomic read", goAccessHeading{op: Read, atomic: true}},
	{"Atomic write", goAccessHeading{op: Write, atomic: true}},
	{"Read", goAccessHeading{op: Read}},
	{"Write", goAccessHeading{op: Write}},
}

func parseGoAccess(text []byte) (goAccessHeading, bool) {
	for from := 0; ; {
		by := bytes.Index(text[from:], []byte(" by "))
		if by < 0 {
			return goAccessHeading{}, false
		}
		from += by + len(" by ")
		lead := text[:from-len(" by ")]
		lead, addressed := bytes.CutSuffix(trimHex(lead), []byte(" at 0x"))
		if !addressed {
			lead = text[:from-len(" by ")]
		}
		thread := parseGoThread(text[from:])
		for i := range goOperations {
			if known := &goOperations[i]; bytes.HasSuffix(lead, []byte(known.words)) && (addressed || thread != "") {
				heading := known.goAccessHeading
				heading.start, heading.addressed, heading.thread = len(lead)-len(known.words), addressed, thread
				return heading, true
			}
		}
	}
}

func trimHex(text []byte) []byte {
	end := len(text)
	for end > 0 && (isDigit(text[end-1]) || 'a' <= text[end-1] && text[end-1] <= 'f') {
		end--
	}
	return text[:end]
}

const mainThread = "main"

// parseGoThread reads "goroutine 9:" or "main goroutine:" at the start of text.
func parseGoThread(text []byte) string {
	if bytes.HasPrefix(text, []byte("main goroutine:")) {
		return mainThread
	}
	rest, ok := bytes.CutPrefix(text, []byte("goroutine "))
	if _, length := leadingNumber(rest); ok && length > 0 && bytes.HasPrefix(rest[length:], []byte(":")) {
		return string(rest[:length])
	}
	return ""
}

// parseGoCreation reads "Goroutine 9 (running) created at:".
func parseGoCreation(text []byte) (start int, thread []byte, ok bool) {
	lead, ok := bytes.CutSuffix(text, []byte(") created at:"))
	if !ok {
		return 0, nil, false
	}
	if start = lastIndex(lead, "Goroutine "); start < 0 {
		return 0, nil, false
	}
	rest := text[start+len("Goroutine "):]
	_, length := leadingNumber(rest)
	return start, rest[:length], length > 0
}
