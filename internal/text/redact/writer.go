package redact

import (
	"bytes"
	"io"
	"slices"
)

const (
	// maxPiece is the most of one line that is held. A longer line is redacted in pieces.
	maxPiece = 256 << 10
	// lookAhead is how far past a cut the text is examined, and so the longest secret that
	// is sure to be recognised there.
	lookAhead = 32 << 10
	// lookBehind covers the longest context that marks a secret, such as a header's name.
	lookBehind = 256
)

// Hit is the first place where one kind of text was redacted.
type Hit struct {
	Kind Kind
	Line int
}

// Writer is a stream being redacted. It holds back the current line until that ends.
type Writer struct {
	out    io.Writer
	finder finder
	held   []byte
	ready  []byte
	again  []byte
	spans  []span
	lines  int
	hits   []Hit
	// inSecret is true while the rest of a secret longer than a piece is being dropped.
	inSecret bool
	err      error
}

// Hits lists the kinds of text that were replaced so far.
func (w *Writer) Hits() []Hit { return w.hits }

func (w *Writer) Write(p []byte) (int, error) {
	w.ready = slices.Grow(w.ready, min(len(w.held)+len(p), maxPiece))
	for rest := p; len(rest) > 0 && w.err == nil; {
		rest = w.take(rest)
		if len(rest) == 0 || len(w.ready) >= maxPiece {
			w.flush()
		}
	}
	if w.err != nil {
		return 0, w.err
	}
	return len(p), nil
}

// Close writes the last line, if that had no newline.
func (w *Writer) Close() error {
	w.emit(w.held)
	w.held = nil
	w.flush()
	return w.err
}

// take consumes text up to the end of a line or of a piece, and returns what is left.
func (w *Writer) take(text []byte) []byte {
	if w.inSecret {
		end := skip(text, 0, &valueBytes)
		w.inSecret = end == len(text)
		return text[end:]
	}
	part := text[:min(len(text), maxPiece-len(w.held))]
	newline := bytes.IndexByte(part, '\n')
	if newline < 0 {
		if w.held = append(w.held, part...); len(w.held) == maxPiece {
			w.emitPiece()
		}
		return text[len(part):]
	}
	line := part[:newline+1]
	if len(w.held) > 0 {
		line = append(w.held, line...)
		w.held = line[:0]
	}
	w.emit(line)
	w.lines++
	return text[newline+1:]
}

// emitPiece writes the start of an overlong line, cut where no secret is parted from its context.
func (w *Writer) emitPiece() {
	cut := len(w.held) - lookAhead
	if space := bytes.LastIndexAny(w.held[cut-lookAhead:cut], " ,;"); space >= 0 {
		cut += space + 1 - lookAhead
	}
	// An odd backslash would be parted from the character that it escapes.
	cut -= (cut - len(bytes.TrimRight(w.held[:cut], `\`))) % 2
	trial := w.finder
	for _, found := range trial.find(nil, w.held) {
		if found.end > cut && found.start < cut+lookBehind {
			cut = found.end
			w.inSecret = cut == len(w.held)
			break
		}
	}
	w.emit(w.held[:cut])
	w.held = w.held[:copy(w.held, w.held[cut:])]
}

// maxPasses bounds the work on one line. A second pass rarely finds anything.
const maxPasses = 4

// emit redacts a line until it stays as it is: a replacement changes the context of what follows
// it, and a later check of the log must find nothing more.
func (w *Writer) emit(line []byte) {
	start, before := len(w.ready), w.finder.carry
	if !w.replace(line) {
		return
	}
	// The hits are what the line held as it came.
	after, hits := w.finder.carry, w.hits
	for pass, changed := 1, true; changed && pass < maxPasses; pass++ {
		w.again = append(w.again[:0], w.ready[start:]...)
		w.ready, w.finder.carry = w.ready[:start], before
		changed = w.replace(w.again)
	}
	// A later check sees the name as the redacted line leaves it.
	after.name = w.finder.name
	w.finder.carry, w.hits = after, hits
}

func (w *Writer) replace(line []byte) (changed bool) {
	w.spans = w.finder.find(w.spans[:0], line)
	done := 0
	for _, found := range w.spans {
		replacement := placeholder
		if found.kind == HomeName {
			replacement = AnyUser
		}
		if string(line[found.start:found.end]) == replacement {
			continue
		}
		w.ready = append(append(w.ready, line[done:found.start]...), replacement...)
		done = found.end
		if !slices.ContainsFunc(w.hits, func(hit Hit) bool { return hit.Kind == found.kind }) {
			w.hits = append(w.hits, Hit{Kind: found.kind, Line: w.lines + 1})
		}
	}
	w.ready = append(w.ready, line[done:]...)
	return done > 0
}

func (w *Writer) flush() {
	if len(w.ready) > 0 && w.err == nil {
		_, w.err = w.out.Write(w.ready)
	}
	w.ready = w.ready[:0]
}
