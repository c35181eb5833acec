package unwrap

import (
	"bytes"
	"slices"

	"github.com/racedesk/racedesk/parsers/internal/needles"
)

// Cues are the texts without which a line means nothing to an idle Sink.
type Cues struct{ sieve *needles.Sieve }

// NewCues panics on a text shorter than five bytes.
func NewCues(texts []string) *Cues {
	return &Cues{needles.NewSieve(append(slices.Clone(texts), junitStart))}
}

// spot is a line of a block that cannot be skipped. The lines between spots are plain: they hold
// no cue, and unwrapping them would bring none out.
type spot struct {
	start, end int32
	// cued is true if the line holds a cue as it stands, and dirty if it has bytes to be removed or replaced.
	cued, dirty bool
}

// survey appends the spots of a text of whole lines. Searching a block once for each kind of
// thing is many times faster than searching each line.
func (c *Cues) survey(text []byte, spots []spot) []spot {
	cue, wrapper := lookout{index: c.sieve.Index}, lookout{index: indexWrapper}
	dirt := [...]lookout{{index: indexEscape}, {index: indexNoBreakSpace}, {index: indexPastedReset}, {index: indexLoneReturn}}
	cue.search(text, 0)
	wrapper.search(text, 0)
	nextDirt := -1
	for from := 0; from < len(text); {
		if nextDirt < from {
			nextDirt = len(text)
			for i := range dirt {
				if from == 0 || dirt[i].at < from {
					dirt[i].search(text, from)
				}
				nextDirt = min(nextDirt, dirt[i].at)
			}
		}
		if cue.at < from {
			cue.search(text, from)
		}
		if wrapper.at < from {
			wrapper.search(text, from)
		}
		at := min(cue.at, wrapper.at, nextDirt)
		if at == len(text) {
			break
		}
		start, end := from+bytes.LastIndexByte(text[from:at], '\n')+1, lineEnd(text, at)
		spots = append(spots, spot{start: int32(start), end: int32(end), cued: cue.at < end, dirty: nextDirt < end})
		from = end + 1
	}
	return spots
}

// lookout knows where the next thing of one kind is: at the text's end if there is none.
type lookout struct {
	index func([]byte) int
	at    int
}

func (l *lookout) search(text []byte, from int) {
	if l.at = from + l.index(text[from:]); l.at < from {
		l.at = len(text)
	}
}

func lineEnd(text []byte, from int) int {
	if end := bytes.IndexByte(text[from:], '\n'); end >= 0 {
		return from + end
	}
	return len(text)
}

func indexEscape(text []byte) int { return bytes.IndexByte(text, escape) }

func indexNoBreakSpace(text []byte) int { return indexStarting(text, noBreakSpace) }

func indexPastedReset(text []byte) int { return indexStarting(text, "[0m") }

// indexStarting stays with the first byte, where bytes.Index would fall back on a slow loop.
func indexStarting(text []byte, part string) int {
	for from := 0; ; from++ {
		at := bytes.IndexByte(text[from:], part[0])
		if at < 0 {
			return -1
		}
		if from += at; len(text)-from >= len(part) && text[from+1] == part[1] && string(text[from:from+len(part)]) == part {
			return from
		}
	}
}

func indexLoneReturn(text []byte) int {
	for from := 0; ; from++ {
		at := bytes.IndexByte(text[from:], '\r')
		if at < 0 {
			return -1
		}
		if from += at; from+1 < len(text) && text[from+1] != '\n' {
			return from
		}
	}
}

// indexWrapper finds the first quotation mark of a line that may be JSON, or that has escapes.
func indexWrapper(text []byte) int {
	for from := 0; from < len(text); {
		quote := bytes.IndexByte(text[from:], '"')
		if quote < 0 {
			break
		}
		quote += from
		if quote > 0 && text[quote-1] == '{' {
			return quote
		}
		end := lineEnd(text, quote)
		rest := TrimEnd(text[quote:end])
		if last := rest[len(rest)-1]; last == '}' || last == ']' || leadsLine(text, quote) || bytes.IndexByte(rest, '\\') >= 0 {
			return quote
		}
		from = end + 1
	}
	return -1
}

// leadsLine reports whether only blanks come before a position in its line.
func leadsLine(text []byte, at int) bool {
	for at > 0 && text[at-1] <= ' ' && text[at-1] != '\n' {
		at--
	}
	return at == 0 || text[at-1] == '\n'
}
