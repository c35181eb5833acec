package redact

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"
)

// maxNesting is how many layers of escaping are undone: JUnit inside a JSON log line takes two.
const maxNesting = 3

// finder locates what to redact.
type finder struct {
	*Redactor
	carry
	views      [maxNesting]view
	uncoloured view
	// masks are the secrets that the stream itself has declared.
	masks []secret
}

// carry is what one line leaves for the next.
type carry struct {
	key keyBlock
	// name is a telling name whose declaration goes on in the next line.
	name claim
	// inString is true when a piece of an overlong line ended inside a JSON string.
	inString bool
	// inJSON is true when the next piece continues a JSON line.
	inJSON bool
	// eventTail is the end of a line that go test -json continues in its next event.
	eventTail []byte
}

// find gives the spans of a line in order, none overlapping.
func (f *finder) find(spans []span, line []byte) []span {
	spans = slices.DeleteFunc(f.findInLine(spans, line, 0), func(found span) bool { return string(line[found.start:found.end]) == placeholder })
	if len(spans) < 2 {
		return spans
	}
	slices.SortFunc(spans, func(a, b span) int { return cmp.Or(a.start-b.start, b.end-a.end) })
	merged := spans[:1]
	for _, next := range spans[1:] {
		last := &merged[len(merged)-1]
		switch {
		case next.start >= last.end:
			merged = append(merged, next)
		case last.kind == HomeName || !last.kind.IsCredential() && next.kind != HomeName:
			last.kind = next.kind
			fallthrough
		default:
			last.end = max(last.end, next.end)
		}
	}
	return merged
}

func (f *finder) findInLine(spans []span, line []byte, depth int) []span {
	if depth == maxNesting {
		return f.findInText(spans, line)
	}
	if start := jsonStart(line); depth == 0 && f.inJSON {
		return f.findInJSON(spans, line, 0, depth)
	} else if start >= 0 {
		return f.findInJSON(spans, line, start, depth)
	}
	from := len(spans)
	if hasEntity(line) {
		view := &f.views[depth]
		view.decode(nil, line, '&', decodeEntity)
		spans = f.findInView(spans, view, depth)
	} else {
		spans = f.findInText(spans, line)
	}
	return keepMarkup(spans, from, line)
}

// findInView looks at each line of unescaped text, and gives the spans in the escaped text's offsets.
func (f *finder) findInView(spans []span, v *view, depth int) []span {
	from, offset := len(spans), 0
	for line := range bytes.Lines(v.text) {
		first := len(spans)
		spans = f.findInLine(spans, line, depth+1)
		shift(spans[first:], offset)
		offset += len(line)
	}
	kept := spans[:from]
	for _, found := range spans[from:] {
		found.start, found.end = v.source(found.start), v.source(found.end)
		if found.start < found.end {
			kept = append(kept, found)
		}
	}
	return kept
}

// findInText applies every rule to a line that has no escaping left.
func (f *finder) findInText(spans []span, line []byte) []span {
	text := trimNewline(line)
	if len(text) == 0 {
		return spans
	}
	spans = f.key.find(spans, text, len(text) < len(line))
	spans = f.findBehindColours(findBuiltIn(spans, text), text, len(text) < len(line))
	for _, known := range f.secrets {
		spans = known.find(spans, text)
	}
	for _, masked := range f.masks {
		spans = masked.find(spans, text)
	}
	spans = f.learnMask(spans, text)
	for _, project := range f.patterns {
		spans = project.find(spans, text)
	}
	return spans
}

// findBehindColours applies the rule for literals, and for a coloured line the other built-in rules
// again, to the text as a terminal shows it.
func (f *finder) findBehindColours(spans []span, text []byte, endsLine bool) []span {
	from, plain := len(spans), text
	if lead := colourLead(text); lead != 0 {
		f.uncoloured.decode(nil, text, lead, decodeColour)
		plain = f.uncoloured.text
		spans = findBuiltIn(spans, plain)
	}
	spans, open := findLiterals(spans, plain, f.name, 0)
	if endsLine {
		f.name = open
	}
	for i := from; i < len(spans) && len(plain) < len(text); i++ {
		found := &spans[i]
		found.start, found.end = f.uncoloured.source(found.start), f.uncoloured.source(found.end-1)+1
		if found.kind.IsCredential() {
			found.kind = Literal
		}
	}
	return spans
}

func shift(spans []span, by int) {
	for i := range spans {
		spans[i].start += by
		spans[i].end += by
	}
}

func trimNewline(line []byte) []byte {
	end := len(line)
	for end > 0 && (line[end-1] == '\n' || line[end-1] == '\r') {
		end--
	}
	return line[:end]
}

// triggers marks the pairs of bytes at which a built-in rule can match. One look-up for each
// byte of a line is all that ordinary output costs.
var triggers = func() (pairs [1 << 16]bool) {
	mark := func(pair string) { pairs[binary.LittleEndian.Uint16([]byte(pair))] = true }
	for b := range 256 {
		for _, first := range []byte("=:@") {
			mark(string([]byte{first, byte(b)}))
		}
		if letterBytes[b] {
			mark(string([]byte{'-', byte(b)}))
		}
	}
	for _, pair := range []string{"/h", "/U", `\U`, `\u`, "--", "</", "Be"} {
		mark(pair)
	}
	for _, shape := range tokenShapes {
		mark(shape.prefix)
	}
	return pairs
}()

// nextTrigger gives the offset of the first trigger from i on, or the length of the text.
func nextTrigger(text []byte, i int) int {
	for ; i+1 < len(text); i++ {
		if triggers[binary.LittleEndian.Uint16(text[i:i+2])] {
			return i
		}
	}
	return len(text)
}

func findBuiltIn(spans []span, text []byte) []span {
	for i := nextTrigger(text, 0); i < len(text); i = nextTrigger(text, i+1) {
		if found := matchAt(text, i); found.start < found.end {
			spans = append(spans, found)
			i = max(i, found.end-1)
		}
	}
	return spans
}

// onlyBuiltIn reports whether no rule applies that can match without a trigger.
func (f *finder) onlyBuiltIn() bool {
	return f.key.patience == 0 && len(f.secrets)+len(f.masks)+len(f.patterns) == 0
}

var inertBytes = setOf(alphanumeric + "_-./:+")

// isInert spares the names, times and paths of a JSON event the search for escapes, keys and masks.
// It may say no in error, but never yes.
func isInert(value []byte) bool {
	var room [1]span
	return all(value, &inertBytes) && at(value, 0) != addMask[0] && len(findBuiltIn(room[:0], value)) == 0
}

// matchAt gives an empty span when no rule matches at text[i].
func matchAt(text []byte, i int) span {
	switch text[i] {
	case ':':
		if hasPrefix(text[i:], "://") {
			return urlCredentials(text, i+len("://"))
		}
		return assignedValue(text, i)
	case '=':
		return assignedValue(text, i)
	case '@':
		return aroundAtSign(text, i)
	case '/', '\\':
		return homeName(text, i)
	case '-':
		return flagValue(text, i)
	case '<':
		return elementValue(text, i)
	case 'B':
		return bearerToken(text, i)
	default:
		return prefixedToken(text, i)
	}
}
