package parsers

import (
	"bytes"
	"path"
	"slices"
	"strings"

	"github.com/racedesk/racedesk/internal/text/lazyregexp"
)

var (
	helgrindMarkers = []marker{
		{"Possible data race during ", (*scanner).openHelgrindRace},
		{`: lock order "`, (*scanner).openHelgrindInversion},
		{" was created", (*scanner).openHelgrindThread},
		{xmlThread, (*scanner).openHelgrindXMLThread},
		{"<protocoltool>", (*scanner).startValgrindXML},
	}
	drdMarkers = []marker{
		{"Conflicting load by thread ", (*scanner).openDRD},
		{"Conflicting store by thread ", (*scanner).openDRD},
	}
)

var (
	helgrindRace      = lazyregexp.New(`^Possible data race during (read|write) of size (\d+) at 0x\w+ by thread #(\d+)`)
	helgrindInversion = lazyregexp.New(`Thread #(\d+): lock order "(0x\w+) before (0x\w+)" violated`)
	helgrindThread    = lazyregexp.New(`Thread #(\d+) was created`)
	drdRace           = lazyregexp.New(`^Conflicting (load|store) by thread (?:\d+/)?(\d+) at 0x\w+ size (\d+)`)
	// valgrindTag starts each line. It holds the process's id, and with --time-stamp a time before it.
	valgrindTag   = lazyregexp.New(`==(?:[\d:.]+ )?(\d+==) *$`)
	valgrindFrame = lazyregexp.New(`^(?:at|by) (0x[0-9A-Fa-f]+): (.+)`)
)

// valgrindProcesses is what the reports of a log rely on from earlier lines.
type valgrindProcesses struct {
	// created holds where threads were started, by tag and thread. Helgrind says so once, before a thread's first report.
	created  map[[2]string][]Frame
	reported []string
}

// valgrindReport reads a report of Helgrind or DRD, or Helgrind's announcement of a thread.
type valgrindReport struct {
	report   *entry
	conflict *Conflict
	names    *arena
	// line is the scanner's current line, prefix and all.
	line func() []byte
	// tag is the end of valgrindTag, as in "4711==". It is empty in a log that has lost the tags.
	tag string
	// outer is the stream that the process's own output goes to, which has no tags.
	outer *stream
	// frames is the stack being read, and nil between stacks.
	frames *[]Frame
	// announced is the thread whose creation stack this is.
	announced string
	creation  []Frame
	// ending is true once the last section has begun, and closed once a blank line has followed it.
	ending, closed bool
}

func (s *scanner) startValgrind(before, after []byte, conflict Conflict) *valgrindReport {
	v := &valgrindReport{names: &s.names, line: func() []byte { return s.line.Text }}
	lead := xmlLead.FindIndex(before)
	if lead != nil {
		before, after = before[:lead[0]], nil
	}
	own := before
	if at := valgrindTag.FindSubmatchIndex(before); at != nil {
		own, v.tag = before[:at[0]], string(before[at[2]:at[3]])
	}
	if isTestLog(before) {
		v.tag = ""
	}
	v.outer = s.stream(own)
	conflict.Test = v.outer.runningNativeTest()
	r := s.openReport(before, after, conflict)
	r.grammar, r.plausible = v, r.plausible || v.tag != "" && len(after) == 0 && !isProse(own)
	if v.report, v.conflict = r.entry, &r.conflict; lead != nil {
		r.grammar = &valgrindXML{valgrindReport: v}
	}
	return v
}

func (s *scanner) openHelgrindRace(before, _ []byte) bool {
	text := s.rest(before)
	m := helgrindRace.FindSubmatch(text)
	if m == nil {
		return false
	}
	v := s.startValgrind(before, text[len(m[0]):], Conflict{Detector: Helgrind, Kind: DataRace, Message: "Possible data race"})
	v.startAccess(m[1], m[2], m[3])
	return true
}

func (s *scanner) openDRD(before, _ []byte) bool {
	text := s.rest(before)
	m := drdRace.FindSubmatch(text)
	if m == nil {
		return false
	}
	v := s.startValgrind(before, text[len(m[0]):], Conflict{Detector: DRD, Kind: DataRace, Message: "Conflicting " + string(m[1])})
	v.startAccess(m[1], m[3], m[2])
	return true
}

func (s *scanner) openHelgrindInversion(_, _ []byte) bool {
	line, ok := s.matches.find(helgrindInversion, s.line.Text)
	if !ok {
		return false
	}
	v := s.startValgrind(line.text[:line.at[0]], line.text[line.at[1]:], Conflict{Detector: Helgrind, Kind: LockOrderInversion, Message: "lock order violated"})
	first, second := v.names.of(line.get(2)), v.names.of(line.get(3))
	v.conflict.Accesses = []Access{{Op: Lock, Thread: numberedThread(line.get(1)), Acquires: first, Holds: []HeldLock{{Mutex: second}}}}
	// With no history of the locks, the one stack follows the heading.
	v.frames = &v.conflict.Accesses[0].Stack
	return true
}

func (s *scanner) openHelgrindThread(_, _ []byte) bool {
	at := helgrindThread.FindSubmatchIndex(s.line.Text)
	if at == nil {
		return false
	}
	s.startValgrind(s.line.Text[:at[0]], s.line.Text[at[1]:], Conflict{}).announce(numberedThread(s.line.Text[at[2]:at[3]]))
	return true
}

func (v *valgrindReport) announce(thread string) {
	v.announced, v.report.dropped, v.ending, v.frames = thread, true, true, &v.creation
}

// numberedThread names a thread of a tool that counts them from 1.
func numberedThread(number []byte) string {
	if string(number) == "1" {
		return mainThread
	}
	return message(number)
}

var valgrindOps = map[string]Op{"read": Read, "load": Read, "write": Write, "store": Write}

func (v *valgrindReport) startAccess(verb, size, thread []byte) {
	v.conflict.Accesses = append(v.conflict.Accesses, Access{Op: valgrindOps[string(verb)], Size: number(size), Thread: numberedThread(thread)})
	v.frames = &v.lastAccess().Stack
}

func (v *valgrindReport) lastAccess() *Access {
	return &v.conflict.Accesses[len(v.conflict.Accesses)-1]
}

func (v *valgrindReport) read(line reportLine) reading {
	text := line.text
	if v.tag == "" && !line.sure || v.tag != "" && !v.isTagged(v.line()) {
		return reading{}
	}
	if at := bytes.Index(text, []byte(v.tag)); at >= 0 {
		text = text[at+len(v.tag):]
	}
	start := len(line.text) - len(text)
	if text = bytes.TrimSpace(text); len(text) == 0 {
		v.frames, v.closed = nil, v.ending
		return reading{taken: true, start: start, last: v.closed}
	}
	if m := valgrindFrame.FindSubmatch(text); m != nil {
		if v.frames != nil && v.report.hasRoom(*v.frames) {
			*v.frames = append(*v.frames, parseValgrindFrame(m[1], m[2], v.names))
		}
		return takenAt(start)
	}
	if v.announced == "" && v.readSection(text) {
		v.report.stackFull = false
		return takenAt(start)
	}
	// Without a tag, the line may be the program's own.
	if v.tag != "" {
		v.frames = nil
	}
	return reading{}
}

// isTagged reports whether a line is of this process, and not of one whose id ends the same.
func (v *valgrindReport) isTagged(line []byte) bool {
	at := bytes.Index(line, []byte(v.tag))
	return at > 0 && !isDigit(line[at-1])
}

// parseValgrindFrame reads "FUNCTION (FILE:LINE)" or "FUNCTION (in MODULE)".
func parseValgrindFrame(address, text []byte, names *arena) Frame {
	var frame Frame
	if open := matchingOpen(text); bytes.HasSuffix(text, []byte(")")) && open > 0 && text[open-1] == ' ' {
		place := text[open+1 : len(text)-1]
		if module, ok := bytes.CutPrefix(place, []byte("in ")); ok {
			frame.Module, frame.Offset, text = path.Base(names.of(module)), strings.ToLower(names.of(address)), text[:open-1]
		} else if file, line, ok := cutNumber(place); ok {
			frame.File, frame.Line, text = names.of(file), line, text[:open-1]
		}
	}
	// A name from the C library may end in its version.
	if text, _, _ = bytes.Cut(text, []byte("@")); string(text) != "???" {
		printed := names.of(text)
		if frame.Function = demangled(printed); frame.Function != printed {
			frame.Symbol = printed
		}
	}
	return frame
}

func (v *valgrindReport) finish(s *scanner, r *report) {
	known, c := &s.valgrind, v.conflict
	if v.announced != "" {
		if known.created == nil || len(known.created) == maxTracked {
			known.created = map[[2]string][]Frame{}
		}
		known.created[[2]string{v.tag, v.announced}] = v.creation[:min(len(v.creation), maxCreationFrames)]
		return
	}
	if len(c.Accesses[0].Stack) == 0 && !r.plausible {
		r.dropped = true
		return
	}
	for i := range c.Accesses {
		c.Accesses[i].Creation = known.created[[2]string{v.tag, c.Accesses[i].Thread}]
	}
	// Each access is printed whole before anything else begins.
	c.Complete = len(c.Accesses) == 2 && len(c.Accesses[0].Stack) > 0 && len(c.Accesses[1].Stack) > 0 && (v.closed || v.frames != &c.Accesses[1].Stack)
	c.Hint = v.hint()
	if c.First = !slices.Contains(known.reported, v.tag); c.First {
		known.reported = appendRecent(known.reported, v.tag)
	}
	v.outer.noteConflict()
}

// maxCreationFrames bounds what is remembered of a thread. Valgrind prints 12 frames unless it is asked for more.
const maxCreationFrames = 64

func (v *valgrindReport) hint() string {
	c := v.conflict
	stack := c.Accesses[0].Stack
	switch {
	case len(stack) > 0 && stack[0].Line == 0 && isUnsymbolized(stack):
		return "The stacks have no lines. Build with -g, and do not strip."
	case c.Detector == DRD:
		return "DRD does not show the other access. Helgrind and ThreadSanitizer do."
	case !c.Complete && v.closed && c.Kind == DataRace:
		return "Helgrind did not keep the other access. Use --history-level=full, and a larger --conflict-cache-size."
	}
	return ""
}
