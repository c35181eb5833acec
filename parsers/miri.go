package parsers

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/racedesk/racedesk/internal/text/lazyregexp"
)

const miriHeading = "error: Undefined Behavior: "

var miriMarkers = []marker{
	{miriHeading + "Data race detected between ", (*scanner).openMiri},
	{miriHeading + "Race condition detected between ", (*scanner).openMiri},
}

// miriSide is an access in a heading. Over the years its thread has been "Thread(id = 2)", with
// or without a name, and "thread `unnamed-2`".
const miriSide = `(\(\d\) )?(.+?) on (?:thread ` + "`([^`]*)`" + `|Thread\(id = (\d+)(?:, name = "([^"]*)")?\))`

var (
	miriRace = lazyregexp.New(`^` + miriSide + ` and ` + miriSide + `(?: at alloc\d+(?:\+0x[0-9a-f]+)?)?(?:\. \(2\) just happened here| \(current vector clock.*\))?`)
	// A span is "FILE:LINE:COLUMN", and in a backtrace its end follows.
	miriSpan     = lazyregexp.New(`^(?:--> |at )(.+?:\d+:\d+)(?:: \d+:\d+)?$`)
	miriInside   = lazyregexp.New("^(?:= )?note: inside (?:`(.+)`|closure)(?: at (.+?:\\d+:\\d+)(?:: \\d+:\\d+)?)?$")
	miriNumbered = lazyregexp.New(`^\d+: (\S.*)$`)
	// miriDetail is source, its underlining, or a remark.
	miriDetail = lazyregexp.New(`^(?:\d* *\||\.\.\.|::: |= (?:help|note): )`)
)

func (s *scanner) openMiri(before, after []byte) bool {
	m := miriRace.FindSubmatch(after)
	if m == nil {
		return false
	}
	headline, _, _ := bytes.Cut(s.rest(before)[len(miriHeading):], []byte(" between "))
	// The harness has printed "test NAME ... ", and waits for the result.
	test := ""
	if lead, ok := bytes.CutSuffix(before, []byte(" ... ")); ok {
		if at := cargoTestLine.FindSubmatchIndex(lead); at != nil {
			before, test = lead[:at[0]], message(lead[at[2]:at[3]])
		}
	}
	r := s.openReport(before, after[len(m[0]):], Conflict{Detector: Miri, Kind: DataRace, Message: string(headline), First: true})
	process := &r.stream.rust
	r.conflict.Test, r.conflict.Package = cmp.Or(test, process.undecided), process.binary
	// The access that was caught comes first, as with other detectors. Miri numbers it (2), and
	// named it first before it numbered them.
	r.conflict.Accesses = []Access{miriAccess(m[1:6]), miriAccess(m[6:11])}
	if len(m[1]) > 0 {
		slices.Reverse(r.conflict.Accesses)
	}
	g := &miriReport{report: r.entry}
	g.awaited, r.grammar = &g.caught, g
	return true
}

func miriAccess(side [][]byte) Access {
	action, _, _ := strings.Cut(strings.ToLower(string(side[1])), " of type ")
	access := Access{Op: Write, Thread: cmp.Or(message(side[2]), message(side[4]), message(side[3]))}
	access.Atomic = strings.Contains(action, "atomic") && !strings.Contains(action, "non-atomic")
	if strings.HasSuffix(action, "read") || strings.HasSuffix(action, "load") {
		access.Op = Read
	}
	return access
}

// miriReport reads a data race of Miri's. Only the access that was caught has a backtrace.
type miriReport struct {
	report                   *entry
	caught, earlier, spawned Frame
	backtrace                []Frame
	// awaited is the frame whose place comes next.
	awaited     *Frame
	inBacktrace bool
}

func (g *miriReport) read(line reportLine) reading {
	start := skipBlanks(line.text)
	text := line.text[start:]
	switch {
	case !line.sure:
		return reading{}
	case bytes.HasPrefix(text, []byte("error: aborting due to")), bytes.HasPrefix(text, []byte("note: some details are omitted")):
		return reading{taken: true, last: true}
	case bytes.HasPrefix(text, []byte("help: and (1) occurred earlier here")):
		g.awaited = &g.earlier
	case bytes.HasPrefix(text, []byte("note: the last function in that backtrace got called")), bytes.HasPrefix(text, []byte("note: the current function got called")):
		g.awaited, g.inBacktrace = &g.spawned, false
	case bytes.HasSuffix(text, []byte("note: stack backtrace:")):
		g.inBacktrace = true
	case !g.readFrame(text) && !miriDetail.Match(text):
		return reading{}
	}
	return takenAt(0)
}

func (g *miriReport) readFrame(text []byte) bool {
	if m := miriInside.FindSubmatch(text); m != nil {
		g.addFrame(cmp.Or(message(m[1]), "{closure}"))
		g.place(m[2])
	} else if m := miriSpan.FindSubmatch(text); m != nil {
		g.place(m[1])
	} else if m := miriNumbered.FindSubmatch(text); m != nil && g.inBacktrace {
		g.addFrame(message(m[1]))
	} else {
		return false
	}
	return true
}

func (g *miriReport) addFrame(function string) {
	if g.awaited = nil; g.report.hasRoom(g.backtrace) {
		g.backtrace = append(g.backtrace, Frame{Function: function})
		g.awaited = &g.backtrace[len(g.backtrace)-1]
	}
}

func (g *miriReport) place(text []byte) {
	if g.awaited != nil && len(text) > 0 {
		place := rustPlace(text)
		place.Function = g.awaited.Function
		*g.awaited, g.awaited = place, nil
	}
}

func (g *miriReport) finish(_ *scanner, r *report) {
	c, alone := &r.conflict, func(frame Frame) []Frame {
		if frame.File == "" {
			return nil
		}
		return []Frame{frame}
	}
	if g.caught.File == "" && !r.plausible {
		r.dropped = true
		return
	}
	caught, earlier := &c.Accesses[0], &c.Accesses[1]
	caught.Stack, caught.Creation, earlier.Stack = g.backtrace, alone(g.spawned), alone(g.earlier)
	if len(g.backtrace) == 0 {
		caught.Stack = alone(g.caught)
	}
	if c.Complete = len(caught.Stack) > 0 && len(earlier.Stack) > 0; len(caught.Stack) > 0 && !c.Complete {
		c.Hint = "Miri did not say where the earlier access was. Its releases since 2023 do."
	}
	r.stream.rust.failures.explain(c.Test)
	r.stream.noteConflict()
}
