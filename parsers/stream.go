package parsers

import (
	"cmp"
	"maps"
	"slices"

	"github.com/racedesk/racedesk/parsers/internal/prefix"
)

// stream is one sequence of processes in a log that may interleave several.
type stream struct {
	source   string
	lastLine int
	order    int
	// serials are those of the line that the stream is filed by: its latest, until it has a report.
	serials  []string
	reported bool
	// printing is true once the stream has had a test runner's line, or a report of several lines.
	printing bool
	// junit is the test case being read, in a JUnit file.
	junit *junitCase

	goTest goProcess
	tsan   tsanProcesses
	native nativeTests
	rust   rustProcess
}

type streamTable struct {
	families map[string]*family
	count    int
	created  int
	lookups  int
	// end is called for a stream that is about to be forgotten.
	end func(*stream)

	// lastBare is the latest stream whose prefix names and numbers nothing.
	lastBare *stream
	// last is the latest stream that was looked up, and lastShape the prefix that it was found by.
	last      *stream
	lastShape prefix.Shape

	identity prefix.Identity
	key      []byte
}

// stream returns the stream of the current line, given its prefix.
func (s *scanner) stream(before []byte) *stream {
	t := &s.streams
	if st := t.bare(s.line.Source, before); st != nil {
		st.lastLine = s.line.Number
		return st
	}
	t.keepWithinLimits()
	if st := t.last; st != nil && st.source == s.line.Source && t.lastShape.Is(before) {
		st.lastLine = s.line.Number
		return st
	}
	f := t.family(s.line.Source, before)
	f.observe(t.identity.Serials)
	t.key = f.appendKey(t.key[:0], t.identity.Serials)
	st := f.streams[string(t.key)]
	if st == nil {
		t.count++
		t.created++
		st = &stream{source: s.line.Source, order: t.created}
		f.streams[string(t.key)] = st
	}
	if !st.reported {
		st.serials = f.latest(st.serials[:0])
	}
	if len(t.identity.Names) == 0 {
		t.lastBare = st
	}
	if t.last = nil; len(before) <= prefix.MaxLength {
		t.last = st
		t.lastShape.Set(before)
	}
	st.lastLine = s.line.Number
	return st
}

// bare is a short cut to the stream of a line with no prefix. It returns nil where it does not apply.
func (t *streamTable) bare(source string, before []byte) *stream {
	if st := t.lastBare; st != nil && skipBlanks(before) == len(before) && st.source == source {
		return st
	}
	return nil
}

// knownStream is stream for a marker that a sentence could end with too. It returns nil unless
// before names nothing, or a stream that has been seen.
func (s *scanner) knownStream(before []byte) *stream {
	t := &s.streams
	if t.readKey(s.line.Source, before); t.identity.Named && t.families[string(t.key)] == nil {
		return nil
	}
	return s.stream(before)
}

// isSentence is isProse, but for the prefix of a stream that a test runner or a detector is known
// to print to. One such as "host service: " reads like the start of a sentence.
func (s *scanner) isSentence(before []byte) bool {
	if !isProse(before) {
		return false
	}
	if isTestLog(before) || !isBlank(before[len(before)-1]) {
		return true
	}
	return !s.isPrinting(before)
}

// isPrinting reports whether a test runner or a detector has printed with a prefix like before.
func (s *scanner) isPrinting(before []byte) bool {
	t := &s.streams
	if st := t.bare(s.line.Source, before); st != nil {
		return st.printing
	}
	t.readKey(s.line.Source, before)
	if f := t.families[string(t.key)]; f != nil {
		for _, st := range f.streams {
			if st.printing {
				return true
			}
		}
	}
	return false
}

// maxPrefixBlanks bounds the search for the end of a prefix.
const maxPrefixBlanks = 32

// ownPrefix returns before without any output that lacked its newline. It is for lines that never
// start a stream, whose prefix must therefore have been seen.
func (s *scanner) ownPrefix(before []byte) []byte {
	if s.isPrinting(before) {
		return before
	}
	own := before
	for end, blanks := 0, 0; end < len(before) && blanks < maxPrefixBlanks; end++ {
		if end == 0 || isBlank(before[end-1]) && !isBlank(before[end]) {
			if blanks++; s.isPrinting(before[:end]) {
				own = before[:end]
			}
		}
	}
	return own
}

// numberStreams says that the last serial of a prefix numbers streams, as a test runner that
// announces them can tell.
func (s *scanner) numberStreams(before []byte) {
	if f := s.streams.family(s.line.Source, before); len(f.places) > 0 {
		f.identifyBy(len(f.places) - 1)
		s.streams.last = nil
	}
}

func (t *streamTable) readKey(source string, before []byte) {
	t.identity.Read(before)
	t.key = append(append(append(t.key[:0], source...), 0), t.identity.Names...)
}

func (t *streamTable) family(source string, before []byte) *family {
	t.readKey(source, before)
	f := t.families[string(t.key)]
	if f == nil {
		if t.families == nil {
			t.families = map[string]*family{}
		}
		f = &family{places: make([]place, len(t.identity.Serials)), streams: map[string]*stream{}}
		t.families[string(t.key)] = f
	}
	return f
}

// all returns the streams, the one idle for longest first.
func (t *streamTable) all() []*stream {
	var streams []*stream
	for _, f := range t.families {
		streams = slices.AppendSeq(streams, maps.Values(f.streams))
	}
	slices.SortFunc(streams, func(a, b *stream) int {
		return cmp.Or(cmp.Compare(a.lastLine, b.lastLine), cmp.Compare(a.order, b.order))
	})
	return streams
}
