package parsers

import (
	"bytes"
	"strings"

	"github.com/racedesk/racedesk/internal/text/lazyregexp"
)

var tsanMarkers = []marker{
	{"WARNING: ThreadSanitizer: ", (*scanner).openTSan},
	{"SUMMARY: ThreadSanitizer: ", (*scanner).loneTSanSummary},
	{" by thread T", (*scanner).openHeadlessTSan},
	{" by main thread", (*scanner).openHeadlessTSan},
	{"ThreadSanitizer: reported ", (*scanner).tsanCount},
	{"ThreadSanitizer: Matched ", (*scanner).openSuppressionHits},
}

// tsanTitles maps the start of a title to its kind. A longer start comes before a shorter one.
var tsanTitles = []struct {
	start string
	kind  Kind
}{
	{"data race on vptr", VptrRace},
	{"data race", DataRace},
	{"heap-use-after-free", UseAfterFree},
	{"lock-order-inversion", LockOrderInversion},
	{"thread leak", ThreadLeak},
	{"signal-unsafe call", SignalMisuse},
	{"signal handler spoils errno", SignalMisuse},
	{"unlock of an unlocked mutex", MutexMisuse},
	{"destroy of a locked mutex", MutexMisuse},
	{"double lock of a mutex", MutexMisuse},
	{"use of an invalid mutex", MutexMisuse},
	{"read lock of a write locked mutex", MutexMisuse},
	{"read unlock of a write locked mutex", MutexMisuse},
	{"mutex held in the wrong context", MutexMisuse},
	{"race on external object", ExternalRace},
	{"Swift access race", ExternalRace},
}

// tsanKind gives a title's kind. One that is not known was registered by a library for its objects.
func tsanKind(title []byte) (kind Kind, known string) {
	for _, t := range tsanTitles {
		if bytes.HasPrefix(title, []byte(t.start)) {
			return t.kind, t.start
		}
	}
	return ExternalRace, ""
}

var tsanPID = lazyregexp.New(` \(pid=(\d+)\)`)

func (s *scanner) openTSan(before, after []byte) bool {
	if s.unfold(after) {
		return true
	}
	title, pid, suffix := after, "", []byte(nil)
	match := s.matches.index(tsanPID, after)
	if match != nil {
		title, pid, suffix = after[:match[0]], message(after[match[2]:match[3]]), after[match[1]:]
	}
	r := s.startTSan(before, suffix, title, pid)
	// The runtime's notices, such as "memory layout is incompatible", start alike and have no pid.
	_, known := tsanKind(title)
	r.plausible = r.plausible && (match != nil || known != "" && len(title) == len(known) || s.followsRule())
	return true
}

func (s *scanner) startTSan(before, after, title []byte, pid string) *report {
	kind, _ := tsanKind(title)
	r := s.openReport(before, after, Conflict{Detector: TSan, Kind: kind, Message: message(title)})
	r.conflict.Test = r.stream.runningNativeTest()
	t := &tsanReport{report: r.entry, conflict: &r.conflict, names: &s.names, known: &s.tsanFrames, matches: &s.matches, pid: pid}
	if kind == MutexMisuse || kind == SignalMisuse {
		t.startAccess(Access{})
	}
	r.grammar = t
	return r
}

// openHeadlessTSan keeps a report whose heading is lost, as at the top of a log that was cut.
func (s *scanner) openHeadlessTSan(_, _ []byte) bool {
	at := tsanAccess.FindIndex(s.line.Text)
	if at == nil || isProse(s.line.Text[:at[0]]) {
		return false
	}
	r := s.startTSan(s.line.Text[:at[0]], nil, []byte("data race"), "")
	r.plausible = true
	r.grammar.(*tsanReport).damaged = true
	return s.continueReport()
}

// tsanReport reads a report of ThreadSanitizer.
type tsanReport struct {
	report   *entry
	conflict *Conflict
	names    *arena
	known    *tsanFrames
	matches  *matches
	pid      string
	// frames is the stack being read, and nil between stacks.
	frames *[]Frame
	// next is the number that the next frame should have.
	next int
	// indented is true when the last frame was. Other output that starts with the next number is not.
	indented bool
	// described holds the threads that have had their section.
	described []string
	// edges is the length of an inversion's cycle.
	edges   int
	summary string
	// site is the frame that the summary names.
	site []Frame
	// closed is true once the report's end has been seen.
	closed, damaged, forgotten bool
}

func (t *tsanReport) read(line reportLine) reading {
	text := line.text
	if start := ruleAt(text); start >= 0 {
		if len(t.conflict.Accesses) == 0 {
			return reading{}
		}
		t.closed = true
		return reading{taken: line.exact, start: start, last: true}
	}
	if t.summary != "" {
		return reading{}
	}
	if start, ok := t.readFrame(line); ok {
		t.closed = false
		return takenAt(start)
	}
	if start, ok := t.readHeading(text); ok {
		return takenAt(start)
	}
	if start := bytes.Index(text, []byte("SUMMARY: ThreadSanitizer: ")); start >= 0 {
		summary := text[start+len("SUMMARY: ThreadSanitizer: "):]
		if t.closed, t.summary = true, message(summary); !t.hasFrames() {
			t.site = summarySite(summary, t.names)
		}
		return takenAt(start)
	}
	if start := bytes.Index(text, []byte("[failed to restore the stack]")); start >= 0 {
		t.forgotten = true
		return takenAt(start)
	}
	return reading{}
}

func (t *tsanReport) readFrame(line reportLine) (start int, ok bool) {
	if t.frames == nil {
		return 0, false
	}
	start = skipBlanks(line.text)
	if count := len(*t.frames); count > 0 && line.sure && takeWrappedModule(&(*t.frames)[count-1], line.text[start:], t.names) {
		return start, true
	}
	start, index, rest := findFrameNumber(line.text, t.next)
	if start < 0 {
		return 0, false
	}
	indented := start >= len("  ")
	if t.indented && !indented && !bytes.Contains(rest, []byte("+0x")) {
		return 0, false
	}
	if index != t.next {
		// Other output may start with "#12" too. A frame that follows a lost one names its module.
		if !line.sure || !bytes.Contains(rest, []byte("+0x")) {
			return 0, false
		}
		t.damaged = true
		if index < t.next {
			// The heading of this stack is lost, so nothing says whose it is.
			t.frames = new([]Frame)
		}
	}
	t.indented, t.next = indented, index+1
	if t.report.hasRoom(*t.frames) {
		if *t.frames == nil {
			*t.frames = make([]Frame, 0, 4)
		}
		frame := t.known.of(rest, t.names)
		if *t.frames = append(*t.frames, frame); frame.Symbol != "" {
			t.report.expanded = len(frame.Function)
		}
	}
	return start, true
}

// findFrameNumber finds "#N " in text: the last with the wanted number before the function, or
// else one that starts the text.
func findFrameNumber(text []byte, wanted int) (start, index int, rest []byte) {
	start = -1
	first := skipBlanks(text)
	for at := first; at < len(text); at++ {
		hash := bytes.IndexByte(text[at:], '#')
		if hash < 0 {
			break
		}
		at += hash
		value, length := leadingNumber(text[at+1:])
		end := at + 1 + length
		if length == 0 || end == len(text) || text[end] != ' ' {
			continue
		}
		// Apple's runtime puts a star before the frame that it blames.
		lead := bytes.TrimSuffix(text[:at], []byte("* "))
		if value == wanted && (len(lead) == first || bytes.HasSuffix(lead, []byte("  "))) {
			return len(lead), value, text[end+1:]
		}
		if len(lead) == first {
			start, index, rest = at, value, text[end+1:]
		}
	}
	return start, index, rest
}

func (t *tsanReport) startStack(frames *[]Frame) {
	t.frames, t.next, t.closed, t.report.stackFull = frames, 0, false, false
}

func (t *tsanReport) startAccess(access Access) {
	t.conflict.Accesses = append(t.conflict.Accesses, access)
	t.startStack(&t.conflict.Accesses[len(t.conflict.Accesses)-1].Stack)
}

func (t *tsanReport) finish(_ *scanner, r *report) {
	c := t.conflict
	if len(c.Accesses) == 1 && c.Accesses[0].Thread == "" && len(c.Accesses[0].Stack) == 0 {
		c.Accesses = nil
	}
	if len(c.Accesses) == 0 && !r.plausible {
		r.dropped = true
		return
	}
	c.Complete = t.closed && !t.damaged && !t.forgotten && t.hasEveryStack()
	t.shareCreation()
	t.standOnSummary()
	c.Hint = t.hint()
	c.First = r.stream.tsan.addReport(t.pid, t.summary)
	r.stream.noteConflict()
}

func (t *tsanReport) hasEveryStack() bool {
	c := t.conflict
	switch c.Kind {
	case ThreadLeak:
		return len(c.Accesses) > 0 && len(c.Accesses[0].Creation) > 0
	case MutexMisuse, SignalMisuse:
		return len(c.Accesses) > 0 && len(c.Accesses[0].Stack) > 0
	case LockOrderInversion:
		if len(c.Accesses) < max(t.edges, 2) {
			return false
		}
	default:
		if len(c.Accesses) != 2 {
			return false
		}
	}
	for _, access := range c.Accesses {
		if len(access.Stack) == 0 || c.Kind != LockOrderInversion && !t.hasDescribed(access.Thread) {
			return false
		}
	}
	return true
}

func (t *tsanReport) hint() string {
	c := t.conflict
	switch {
	case t.forgotten:
		return "ThreadSanitizer could not restore a stack. `TSAN_OPTIONS=\"$TSAN_OPTIONS history_size=7\"` makes it remember more."
	case len(c.Accesses) == 0:
		return ""
	case isUnsymbolized(c.Accesses[0].Stack):
		// Debian's clang does not look on PATH.
		return "The stacks have no symbols. Build with -g, and do not strip. With clang, install llvm-symbolizer and set " +
			"`TSAN_OPTIONS=\"$TSAN_OPTIONS symbolize=1 external_symbolizer_path=$(command -v llvm-symbolizer)\"`."
	case c.Kind == LockOrderInversion && len(c.Accesses[0].Holds) > 0 && len(c.Accesses[0].Holds[0].Stack) == 0:
		return "`TSAN_OPTIONS=\"$TSAN_OPTIONS second_deadlock_stack=1\"` also shows where each held mutex was taken."
	}
	return ""
}

func isUnsymbolized(stack []Frame) bool {
	for _, frame := range stack {
		if frame.Line > 0 && !strings.Contains(frame.File, "sanitizer") {
			return false
		}
	}
	return len(stack) > 0
}
