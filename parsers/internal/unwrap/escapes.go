package unwrap

import (
	"bytes"

	"github.com/racedesk/racedesk/internal/text/lazyregexp"
)

const escape = 0x1b

// withoutEscapes removes terminal control sequences. The result is valid until the next call.
func (r *reader) withoutEscapes(text []byte) []byte {
	at := bytes.IndexByte(text, escape)
	if at < 0 {
		return withoutPastedColours(text)
	}
	r.plain = r.plain[:0]
	for at >= 0 {
		r.plain = append(r.plain, text[:at]...)
		text = afterSequence(text[at+1:])
		at = bytes.IndexByte(text, escape)
	}
	r.plain = append(r.plain, text...)
	return r.plain
}

var (
	// pastedColour is a colour code whose escape byte was lost, or shown as a sign, in copying.
	pastedColour = lazyregexp.New(`(?:\x{fffd}|\x{241b}|\^\[)?\[\d{1,2}(?:;\d{1,3})*m`)
	// pastedReset shows that a line has those, and not a duration such as "[0m12s]" or "[0m]".
	pastedReset = lazyregexp.New(`\[0m(?:$|[^\d\] ]| +\D)`)
)

func withoutPastedColours(text []byte) []byte {
	// In JSON the escape byte is spelt out, and is removed once the string has been read.
	if !bytes.Contains(text, []byte("[0m")) || bytes.Contains(text, []byte(`\u001`)) || !pastedReset.Match(text) {
		return text
	}
	return pastedColour.ReplaceAll(text, nil)
}

// afterSequence skips the sequence whose escape byte came just before text (ECMA-48).
func afterSequence(text []byte) []byte {
	if len(text) == 0 {
		return nil
	}
	i := 0
	switch text[0] {
	case ']', '_', 'P', '^':
		// A control string, such as a hyperlink or a timestamp, ends at a bell or the next escape.
		if end := bytes.IndexAny(text, "\a\x1b"); end >= 0 {
			return bytes.TrimPrefix(text[end:], []byte("\a"))
		}
	case '[':
		for i++; i < len(text) && text[i] >= ' ' && text[i] <= '?'; {
			i++
		}
	default:
		for i < len(text) && text[i] >= ' ' && text[i] <= '/' {
			i++
		}
	}
	return text[min(i+1, len(text)):]
}

const noBreakSpace = "\u00a0"

// withPlainSpaces undoes what a browser does to the indentation of a copied log.
func withPlainSpaces(text []byte) []byte {
	if bytes.IndexByte(text, noBreakSpace[0]) < 0 {
		return text
	}
	return bytes.ReplaceAll(text, []byte(noBreakSpace), []byte(" "))
}
