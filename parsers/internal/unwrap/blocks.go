package unwrap

import (
	"bytes"
	"io"
	"sync"
)

const (
	firstRead = 32 << 10
	// blockSize fits a core's own cache.
	blockSize = 256 << 10
	// A block of worthSharing bytes takes longer to survey than another core takes to wake.
	worthSharing = 48 << 10
	blocksAhead  = 4
)

// block is a part of a log: whole lines, or a piece of a line that is longer than maxLine.
type block struct {
	buffer, text []byte
	piece        bool
	// spots may be read once surveyed is done.
	spots    []spot
	surveyed sync.WaitGroup
}

type ring [blocksAhead]block

// rings spare a server that reads many short logs from allocating several times their size for each.
var rings = sync.Pool{New: func() any { return new(ring) }}

func (r *ring) release() {
	for i := range r {
		r[i].surveyed.Wait()
	}
	rings.Put(r)
}

// blockReader reads ahead, so that other cores survey the next blocks while one is being parsed.
// Only the caller's goroutine ever reads from the source.
type blockReader struct {
	from io.Reader
	cues *Cues
	ring *ring
	// filled and taken count blocks.
	filled, taken int
	// plentiful is true while the source fills large blocks.
	plentiful bool
	size      int
	// rest is the start of a line that the last block did not hold.
	rest []byte
	err  error
}

// next returns nil at the end, where err says why. The block is valid until the next call.
func (r *blockReader) next() *block {
	for r.err == nil && (r.filled == r.taken || r.plentiful && r.filled-r.taken < blocksAhead) {
		b := &r.ring[r.filled%blocksAhead]
		r.fill(b)
		r.filled++
		if r.plentiful = len(b.text) >= worthSharing; b.piece {
			continue
		}
		if r.plentiful {
			b.surveyed.Go(func() { b.spots = r.cues.survey(b.text, b.spots[:0]) })
		} else {
			b.spots = r.cues.survey(b.text, b.spots[:0])
		}
	}
	if r.filled == r.taken {
		return nil
	}
	b := &r.ring[r.taken%blocksAhead]
	r.taken++
	b.surveyed.Wait()
	return b
}

// fill reads until a line ends. Where a long line is cut does not depend on how the reads fall.
func (r *blockReader) fill(b *block) {
	b.buffer = append(b.buffer[:0], r.rest...)
	text, end := b.buffer, 0
	for end == 0 && r.err == nil && len(text) < maxLine {
		seen, limit := len(text), min(len(text)+r.size, maxLine)
		if cap(text) < limit {
			text = append(make([]byte, 0, min(limit+max(seen, lineTail), maxLine)), text...)
		}
		var n int
		if n, r.err = r.from.Read(text[seen:limit]); n == r.size {
			r.size = min(2*r.size, blockSize)
		}
		if text = text[:seen+n]; bytes.IndexByte(text[seen:], '\n') >= 0 {
			end = bytes.LastIndexByte(text, '\n') + 1
		}
	}
	if b.piece = end == 0 && len(text) == maxLine && r.err == nil; b.piece {
		end = maxLine - lineTail
	} else if r.err != nil {
		end = len(text)
	}
	b.buffer, b.text, r.rest = text, text[:end], text[end:]
}
