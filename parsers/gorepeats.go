package parsers

import (
	"bytes"

	"github.com/racedesk/racedesk/parsers/internal/unwrap"
)

// goRepeats remembers Go stacks by their text. A log that is full of reports holds the same few
// again and again, and a stack is looked up in the time that one of its frames takes to read.
type goRepeats struct {
	stacks map[string]knownStack
	size   int
}

type knownStack struct {
	frames []Frame
	// lines counts up to the last that is not blank, and size is what they add to a report's.
	lines, size int
}

const (
	maxRepeatedStack = 16 << 10
	maxRepeatsSize   = 6 << 20
)

// PlainLines implements unwrap.Sink. It takes one whole stack of a Go report that has no prefix.
func (s *scanner) PlainLines(text []byte, number int) bool {
	if len(s.reports) != 1 || s.stress != nil || len(text) > maxRepeatedStack {
		return false
	}
	r := s.reports[0]
	g, isGo := r.grammar.(*goRace)
	if !isGo || !r.prefix.Empty() || len(r.suffix) > 0 || r.stream.source != "" || !g.awaitsStack() {
		return false
	}
	stack := s.goRepeats.of(text, &s.names)
	if len(stack.frames) == 0 || r.size+stack.size > maxReportBytes || number-r.conflict.Lines.End+stack.lines > maxIdleLines {
		return false
	}
	*g.frames = stack.frames
	g.closed = false
	r.extend(number + stack.lines - 1)
	s.queue.grow(r.entry, stack.size)
	s.releaseConflicts()
	return true
}

func (known *goRepeats) of(text []byte, names *arena) knownStack {
	stack, found := known.stacks[string(text)]
	if found {
		return stack
	}
	if known.stacks == nil || known.size > maxRepeatsSize {
		*known = goRepeats{stacks: map[string]knownStack{}}
	}
	if stack = readWholeStack(text, names); len(stack.frames) > 0 {
		known.stacks[string(text)] = stack
		known.size += len(text) + stack.size
	}
	return stack
}

// readWholeStack gives no frames unless the text is nothing but whole ones.
func readWholeStack(text []byte, names *arena) knownStack {
	var stack knownStack
	g := goStack{names: names, report: &entry{}, frames: &stack.frames, all: make([]Frame, 0, bytes.Count(text, []byte("\n"))/2)}
	number := 0
	for line := range bytes.Lines(text) {
		offered := reportLine{text: unwrap.TrimEnd(line), sure: true, exact: true}
		if number++; len(offered.text) == 0 {
			continue
		}
		if _, ok := g.readFrameLine(offered); !ok {
			return knownStack{}
		}
		stack.lines, stack.size = number, stack.size+len(offered.text)+lineWeight
	}
	if g.damaged || g.function != "" || g.report.cut {
		return knownStack{}
	}
	return stack
}
