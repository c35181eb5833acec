package parsers

import (
	"cmp"
	"slices"

	"github.com/racedesk/racedesk/parsers/internal/prefix"
)

// maxStreams bounds memory where prefixes never repeat. The streams idle for longest are ended.
const maxStreams = 2048

// stream is one sequence of processes in a log that may interleave several.
type stream struct {
	source   string
	lastLine int
	serial   int
	// junit is the test case being read, in a JUnit file.
	junit *junitCase

	goTest goProcess
	tsan   tsanProcesses
	native nativeTests
	rust   rustProcess
}

// family holds the streams whose prefixes differ only in integers. Those are taken for a counter or
// a clock, and the family for one stream, until they go down: only interleaving does that.
type family struct {
	sole *stream
	// first and latest are the integers of the sole stream's first and latest line.
	first, latest string
	// numbered holds the streams by their integers, once those are known to number them.
	numbered map[string]*stream
}

type streamTable struct {
	families map[string]*family
	count    int
	serial   int
	// end is called for a stream that is about to be forgotten.
	end func(*stream)

	identity prefix.Identity
	key      []byte
}

// stream returns the stream of the current line, given its prefix.
func (s *scanner) stream(before []byte) *stream {
	t := &s.streams
	if t.count >= maxStreams {
		t.forgetIdle()
	}
	st := t.streamIn(t.family(s.line.Source, before), s.line.Source)
	st.lastLine = s.line.Number
	return st
}

// knownStream is stream for a marker that a sentence could end with too. It returns nil unless
// before names nothing, or a stream that has been seen.
func (s *scanner) knownStream(before []byte) *stream {
	t := &s.streams
	if t.readKey(s.line.Source, before); len(t.identity.Names) > 0 && t.families[string(t.key)] == nil {
		return nil
	}
	return s.stream(before)
}

// numberStreams says that the integers in this prefix number streams, as a test runner that
// announces them can tell.
func (s *scanner) numberStreams(before []byte) {
	s.streams.family(s.line.Source, before).split()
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
		f = &family{}
		t.families[string(t.key)] = f
	}
	return f
}

func (t *streamTable) streamIn(f *family, source string) *stream {
	numbers := t.identity.Numbers
	if f.sole != nil && string(numbers) < f.latest {
		f.split()
	}
	if f.numbered != nil {
		if f.numbered[string(numbers)] == nil {
			f.numbered[string(numbers)] = t.newStream(source)
		}
		return f.numbered[string(numbers)]
	}
	if f.sole == nil {
		f.sole, f.first = t.newStream(source), string(numbers)
	}
	if f.latest != string(numbers) {
		f.latest = string(numbers)
	}
	return f.sole
}

func (f *family) split() {
	if f.numbered == nil {
		f.numbered = map[string]*stream{}
	}
	if f.sole != nil {
		f.numbered[f.first], f.sole = f.sole, nil
	}
}

func (t *streamTable) newStream(source string) *stream {
	t.count++
	t.serial++
	return &stream{source: source, serial: t.serial}
}

// all returns the streams, the one idle for longest first.
func (t *streamTable) all() []*stream {
	var streams []*stream
	for _, f := range t.families {
		if f.sole != nil {
			streams = append(streams, f.sole)
		}
		for _, st := range f.numbered {
			streams = append(streams, st)
		}
	}
	slices.SortFunc(streams, func(a, b *stream) int {
		return cmp.Or(cmp.Compare(a.lastLine, b.lastLine), cmp.Compare(a.serial, b.serial))
	})
	return streams
}

func (t *streamTable) forgetIdle() {
	idle := map[*stream]bool{}
	for _, st := range t.all()[:t.count/2] {
		t.end(st)
		idle[st] = true
	}
	t.count -= len(idle)
	for key, f := range t.families {
		for numbers, st := range f.numbered {
			if idle[st] {
				delete(f.numbered, numbers)
			}
		}
		if idle[f.sole] || f.sole == nil && len(f.numbered) == 0 {
			delete(t.families, key)
		}
	}
}
