package parsers

import (
	"bytes"
	"slices"

	"github.com/racedesk/racedesk/internal/text/lazyregexp"
)

const goFatalHeading = "fatal error: "

var goFatalMarkers = []marker{
	{goFatalHeading, (*scanner).goFatalError},
	{"panic: ", (*scanner).goPanic},
	{"SIGSEGV: ", (*scanner).goPanic},
	{"SIGABRT: ", (*scanner).goPanic},
	{"SIGQUIT: ", (*scanner).goPanic},
	{"SIGBUS: ", (*scanner).goPanic},
	{"SIGILL: ", (*scanner).goPanic},
	{"runtime/debug.Stack(", (*scanner).goRecovered},
	{"goroutine ", (*scanner).confirmGoCrash},
}

// goFatalErrors are the runtime's failures that are conflicts, with what the goroutine that noticed was doing.
var goFatalErrors = []struct {
	message string
	kind    Kind
	op      Op
}{
	{"concurrent map writes", ConcurrentMap, Write},
	{"concurrent map read and map write", ConcurrentMap, Read},
	{"concurrent map iteration and map write", ConcurrentMap, Read},
	{"concurrent map clone and map write", ConcurrentMap, Read},
	{"all goroutines are asleep - deadlock!", Deadlock, ""},
}

func (s *scanner) goFatalError(before, after []byte) bool {
	// Goroutines that fail at once print over each other.
	for bytes.HasPrefix(after, []byte(goFatalHeading)) {
		after = after[len(goFatalHeading):]
	}
	for _, known := range goFatalErrors {
		rest, ok := bytes.CutPrefix(after, []byte(known.message))
		if !ok {
			continue
		}
		if s.unfold(rest) || s.repeatsGoFatal(before) {
			return true
		}
		r := s.openReport(before, rest, Conflict{Detector: GoRuntime, Kind: known.kind, Message: known.message})
		r.grammar = &goTraceback{
			conflict: &r.conflict, goStack: goStack{names: &s.names, report: r.entry},
			op: known.op, running: string(r.stream.goTest.running),
		}
		return true
	}
	return s.goPanic(before, after)
}

// bubbleDeadlock is the panic of a testing/synctest bubble in which nothing can run.
var bubbleDeadlock = lazyregexp.New(
	`^(deadlock: (?:all goroutines in bubble are blocked|main bubble goroutine has exited but blocked goroutines remain))(?: \[recovered(?:, repanicked)?\])?`)

func (s *scanner) openBubbleDeadlock(before, after []byte) bool {
	m := bubbleDeadlock.FindSubmatch(after)
	if m == nil {
		return false
	}
	// Before Go 1.25, a panic that was recovered and raised again is printed twice.
	if rest := after[len(m[0]):]; !s.unfold(rest) && !s.repeatsGoFatal(before) {
		r := s.openReport(before, rest, Conflict{Detector: GoRuntime, Kind: Deadlock, Message: string(m[1])})
		r.grammar = &goTraceback{
			conflict: &r.conflict, goStack: goStack{names: &s.names, report: r.entry},
			running: string(r.stream.goTest.running), outside: map[string]bool{},
		}
	}
	return true
}

// repeatsGoFatal reports whether a second goroutine is printing the failure that another just did.
func (s *scanner) repeatsGoFatal(before []byte) bool {
	st := s.stream(before)
	for _, r := range s.reports {
		_, distance := r.prefix.Match(s.line.Text)
		if r.stream == st && distance == 0 && r.conflict.Detector == GoRuntime && !r.continued && r.plausible {
			return true
		}
	}
	return false
}

// goPanic notes what may be a crash. Programs log these words too, so it takes a traceback with
// the same prefix to confirm it.
func (s *scanner) goPanic(before, after []byte) bool {
	if isTestLog(before) {
		return false
	}
	if s.openBubbleDeadlock(before, after) {
		return true
	}
	st := s.stream(before)
	if bytes.HasPrefix(after, []byte("test timed out after")) {
		s.problem(Timeout, s.rest(before))
		st.goTest.stopped = true
	} else if st.goTest.crash == nil {
		st.goTest.crash = &Problem{Kind: Crashed, Message: message(s.rest(before)), Line: s.line.Number}
	}
	return true
}

var goroutineHeading = lazyregexp.New(`goroutine (\d+)(?: \w+=\w+)* \[.*\].*:$`)

func (s *scanner) confirmGoCrash(before, _ []byte) bool {
	if !bytes.HasSuffix(s.line.Text, []byte(":")) || !goroutineHeading.Match(s.rest(before)) {
		return false
	}
	st := s.stream(before)
	if process := &st.goTest; process.crash != nil && !process.stopped {
		s.closeReports(st)
		process.traced, process.tracedAt = process.crash, s.line.Number
		process.crash, process.stopped = nil, true
	}
	return true
}

// maxTraceGap allows for other streams' lines between a traceback's heading and its first frame.
const maxTraceGap = 2

// goRecovered takes back a crash whose traceback the program printed itself.
func (s *scanner) goRecovered(before, _ []byte) bool {
	if st := s.knownStream(before); st != nil && st.goTest.traced != nil && s.line.Number-st.goTest.tracedAt <= maxTraceGap {
		st.goTest.traced, st.goTest.stopped = nil, false
	}
	return true
}

func (s *scanner) settleGoCrash(process *goProcess) {
	if process.traced != nil {
		s.summary.addProblem(*process.traced)
	}
}

// goTraceback reads the goroutines that follow a fatal error.
type goTraceback struct {
	goStack
	conflict *Conflict
	op       Op
	running  string
	// passed is true once a goroutine has begun that is not part of the conflict.
	passed bool
	// outside is nil but for the deadlock of a synctest bubble. It holds the goroutines of other
	// tests, which GOTRACEBACK=all prints too.
	outside map[string]bool
}

func (g *goTraceback) read(line reportLine) reading {
	text, accesses := line.text, &g.conflict.Accesses
	if bytes.HasSuffix(text, []byte(":")) && (line.sure || len(*accesses) == 0) {
		if match := goroutineHeading.FindSubmatchIndex(text); match != nil {
			if g.outside != nil && !bytes.Contains(text, []byte("synctest")) && len(*accesses) > 0 {
				g.outside[numberedThread(text[match[2]:match[3]])] = true
			}
			return g.startGoroutine(numberedThread(text[match[2]:match[3]]), match[0])
		}
	}
	if g.frames == nil || !line.sure {
		return reading{}
	}
	if function, place, joined := cutJoinedFrame(line); joined {
		if answer := g.readFunction(function.text); answer.taken {
			g.readFile(place)
			return answer
		}
	}
	if start, ok := g.readFile(line); ok {
		return takenAt(start)
	}
	return g.readFunction(text)
}

func (g *goTraceback) readFunction(text []byte) reading {
	start, accesses := skipBlanks(text), &g.conflict.Accesses
	if creator, ok := bytes.CutPrefix(text[start:], []byte("created by ")); ok {
		creator, _, _ = bytes.Cut(creator, []byte(" in goroutine "))
		g.frames = &(*accesses)[len(*accesses)-1].Creation
		g.setFunction(creator, false)
		return takenAt(start)
	}
	arguments := bytes.LastIndexByte(text, '(')
	if arguments > start && text[len(text)-1] == ')' && goNameStart(text[:arguments]) == start {
		g.setFunction(text[start:arguments], false)
		return takenAt(start)
	}
	return reading{}
}

func (g *goTraceback) startGoroutine(id string, start int) reading {
	g.endStack()
	accesses := &g.conflict.Accesses
	// Only the goroutine that noticed is known to have touched the map.
	if g.conflict.Kind == ConcurrentMap && len(*accesses) == 1 {
		g.passed = true
		return reading{taken: true, start: start, last: true}
	}
	*accesses = append(*accesses, Access{Op: g.op, Thread: id})
	g.frames = &(*accesses)[len(*accesses)-1].Stack
	return takenAt(start)
}

func (g *goTraceback) finish(s *scanner, r *report) {
	g.endStack()
	c := g.conflict
	if len(c.Accesses) == 0 && !r.plausible {
		r.dropped = true
		return
	}
	if count := len(c.Accesses); count > 0 {
		c.Complete = !g.damaged && len(c.Accesses[0].Stack) > 0 && (g.passed || reachesItsStart(c.Accesses[count-1]))
	}
	if c.Kind == ConcurrentMap {
		c.Hint = "The runtime shows only the goroutine that noticed. Run with -race to see the other access."
	}
	heading := goFatalHeading
	if g.outside != nil {
		heading = "panic: "
	}
	s.summary.addProblem(Problem{Kind: Crashed, Message: heading + c.Message, Line: c.Lines.Start})
	r.stream.goTest.stopped = true
	if g.outside != nil && len(c.Accesses) > 1 {
		// The first goroutine only waited for the bubble. It goes last, so that a blocked one gives the place.
		c.Accesses = slices.DeleteFunc(slices.Concat(c.Accesses[1:], c.Accesses[:1]), func(a Access) bool { return g.outside[a.Thread] })
	}
	s.addGoConflict(r, g.running)
}

// reachesItsStart reports whether a goroutine's traceback is whole.
func reachesItsStart(goroutine Access) bool {
	if len(goroutine.Creation) > 0 {
		return true
	}
	return goroutine.Thread == mainThread && len(goroutine.Stack) > 0
}
