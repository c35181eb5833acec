package parsers

import (
	"strings"
	"unicode/utf8"
)

// arena makes the strings of frames, many to an allocation. That is quicker than looking each up
// to share it, which misses the processor's caches.
type arena struct{ chunk strings.Builder }

// arenaChunk is small, because one string that is kept keeps its whole chunk.
const arenaChunk = 1024

func (a *arena) of(text []byte) string {
	if len(text) > arenaChunk/4 || !utf8.Valid(text) {
		return validText(text)
	}
	if a.chunk.Cap()-a.chunk.Len() < len(text) {
		a.chunk.Reset()
		a.chunk.Grow(arenaChunk)
	}
	a.chunk.Write(text)
	return a.chunk.String()[a.chunk.Len()-len(text):]
}

func validText(text []byte) string {
	if utf8.Valid(text) {
		return string(text)
	}
	return strings.ToValidUTF8(string(text), "\ufffd")
}
