package store

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/fnv"
	"io"
	"os"
	"strings"

	bolt "go.etcd.io/bbolt"
)

// The layout of version 2 of bbolt's file. Its own Tx.Check cannot run beside a writer, and follows damaged
// offsets through the memory map in a goroutine of its own, where a fault ends the process.
const (
	pageHeaderSize = 16 // ID, flags, count, overflow
	elementSize    = 16
	branchPage     = 0x01
	leafPage       = 0x02
	freelistPage   = 0x10
	bucketElement  = 0x01
	bucketSize     = 16 // root page, sequence
	// The offsets of the fields of a header, which is what bbolt calls a meta page.
	headerPageSize = 24
	headerRoot     = 32
	headerFreelist = 48
	headerPages    = 56
	headerChecksum = 72
	headerSize     = 80
	noFreelist     = 1<<64 - 1
	maxTreeDepth   = 64
)

const rootOwner = "the list of buckets"

var native = binary.NativeEndian

// checkHeaders finds what bbolt passes over: with one of its two headers damaged it goes by the other.
func checkHeaders(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	header := make([]byte, headerSize)
	for offset, i := int64(0), 0; i < 2; offset, i = int64(native.Uint32(header[headerPageSize:])), i+1 {
		_, err := file.ReadAt(header, offset)
		sum := fnv.New64a()
		_, _ = sum.Write(header[pageHeaderSize:headerChecksum])
		if err != nil || sum.Sum64() != native.Uint64(header[headerChecksum:]) {
			return errors.New("one of its two headers is damaged, so its last change may be lost")
		}
	}
	return nil
}

// headerOf returns the header that a transaction sees, which is the start of what WriteTo writes.
func headerOf(tx *bolt.Tx) []byte {
	var first firstWrite
	_, _ = tx.WriteTo(&first)
	return first
}

type firstWrite []byte

func (w *firstWrite) Write(data []byte) (int, error) {
	*w = bytes.Clone(data)
	return 0, io.EOF
}

// pageWalk finds whether each page is well formed and in order, and either free or used exactly once.
type pageWalk struct {
	ctx    context.Context
	file   io.ReaderAt
	report *Report
	size   uint64
	seen   []bool
	sound  bool
	header []byte
	// shallow leaves out the buckets that have pages of their own.
	shallow bool
}

// checkPages reports whether the pages are sound enough for bbolt to read and write.
func checkPages(ctx context.Context, tx *bolt.Tx, report *Report) (sound bool, err error) {
	file, err := os.Open(tx.DB().Path())
	if err != nil {
		return false, err
	}
	defer func() { _ = file.Close() }()
	w := newPageWalk(ctx, tx, file, report)
	w.root()
	if err := ctx.Err(); err != nil || !w.sound {
		return false, err
	}
	w.freelist()
	for id, seen := range w.seen {
		if !seen && w.sound {
			report.add("database", "page %d is neither used nor free", id)
		}
	}
	return w.sound, ctx.Err()
}

func newPageWalk(ctx context.Context, tx *bolt.Tx, file io.ReaderAt, report *Report) *pageWalk {
	header := headerOf(tx)
	w := &pageWalk{
		ctx: ctx, file: file, report: report, header: header, sound: true,
		size: uint64(len(header)), seen: make([]bool, native.Uint64(header[headerPages:])),
	}
	w.seen[0], w.seen[1] = true, true
	return w
}

// checkRoot checks what can be checked at once: the length of the file, and the list of buckets.
func checkRoot(tx *bolt.Tx) error {
	if info, err := os.Stat(tx.DB().Path()); err == nil && info.Size() < tx.Size() {
		return damaged("it is cut off after %d of its %d bytes", info.Size(), tx.Size())
	}
	return checkShallow(tx, (*pageWalk).root)
}

// checkFreelist keeps bbolt from writing to the pages that a damaged list calls free.
func checkFreelist(tx *bolt.Tx) error { return checkShallow(tx, (*pageWalk).freelist) }

func checkShallow(tx *bolt.Tx, walk func(*pageWalk)) error {
	file, err := os.Open(tx.DB().Path())
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	w := newPageWalk(context.Background(), tx, file, newReport())
	w.shallow = true
	if walk(w); !w.sound {
		return damaged("%s", strings.TrimPrefix(w.report.Problems[0], "database: "))
	}
	return nil
}

func (w *pageWalk) root() {
	w.tree(native.Uint64(w.header[headerRoot:]), rootOwner, nil, nil, 0)
}

func (w *pageWalk) fail(id uint64, owner, problem string) {
	w.sound = false
	w.report.add("database", "page %d, in %s, %s", id, owner, problem)
}

func (w *pageWalk) claim(id uint64, owner string) bool {
	switch {
	case id >= uint64(len(w.seen)):
		w.fail(id, owner, "lies past the end")
	case w.seen[id]:
		w.fail(id, owner, "is used twice")
	default:
		w.seen[id] = true
		return true
	}
	return false
}

// load returns a page with those that it overflows into, and nil for one that is damaged.
func (w *pageWalk) load(id uint64, owner string) []byte {
	if w.ctx.Err() != nil || !w.claim(id, owner) {
		return nil
	}
	page := make([]byte, w.size)
	_, err := w.file.ReadAt(page, int64(id*w.size))
	if err == nil && native.Uint64(page) != id {
		w.fail(id, owner, "was overwritten")
		return nil
	}
	if overflow := uint64(native.Uint32(page[12:])); err == nil && overflow > 0 {
		for i := range overflow {
			if !w.claim(id+1+i, owner) {
				return nil
			}
		}
		page = make([]byte, (1+overflow)*w.size)
		_, err = w.file.ReadAt(page, int64(id*w.size))
	}
	if err != nil {
		w.fail(id, owner, "cannot be read: "+withoutPath(err).Error())
		return nil
	}
	return page
}

// tree walks a page whose keys must be at least low and less than high, either of which may be nil.
func (w *pageWalk) tree(id uint64, owner string, low, high []byte, depth int) {
	if page := w.load(id, owner); page != nil {
		w.node(id, page, owner, low, high, depth)
	}
}

func (w *pageWalk) node(id uint64, page []byte, owner string, low, high []byte, depth int) {
	elements, ok := elementsOf(page)
	if !ok || depth > maxTreeDepth {
		w.fail(id, owner, "is malformed")
		return
	}
	for i, e := range elements {
		next := high
		if i+1 < len(elements) {
			next = elements[i+1].key
		}
		if bytes.Compare(e.key, low) < 0 || next != nil && bytes.Compare(e.key, next) >= 0 {
			w.fail(id, owner, "has keys out of order")
			return
		}
		switch {
		case owner == rootOwner && !e.branch && !e.bucket:
			w.fail(id, owner, "is malformed")
		case e.branch:
			w.tree(e.child, owner, e.key, next, depth+1)
		case e.bucket && e.child != 0 && !w.shallow:
			w.tree(e.child, fmt.Sprintf("%.40q", e.key), nil, nil, depth+1)
		case e.bucket && e.child == 0:
			// A small bucket has its page in its value.
			w.node(id, e.value[bucketSize:], fmt.Sprintf("%.40q", e.key), nil, nil, depth+1)
		}
	}
}

type element struct {
	key, value     []byte
	branch, bucket bool
	child          uint64
}

func elementsOf(page []byte) (elements []element, ok bool) {
	if len(page) < pageHeaderSize {
		return nil, false
	}
	kind, count := native.Uint16(page[8:]), int(native.Uint16(page[10:]))
	if kind != leafPage && (kind != branchPage || count == 0) || pageHeaderSize+count*elementSize > len(page) {
		return nil, false
	}
	elements = make([]element, count)
	for i := range elements {
		raw, e := page[pageHeaderSize+i*elementSize:], &elements[i]
		field := func(n int) uint64 { return uint64(native.Uint32(raw[4*n:])) }
		start, keySize, valueSize := field(1), field(2), field(3)
		if e.branch = kind == branchPage; e.branch {
			start, keySize, valueSize, e.child = field(0), field(1), 0, native.Uint64(raw[8:])
		}
		e.bucket = !e.branch && field(0)&bucketElement != 0
		if keySize == 0 || start+keySize+valueSize > uint64(len(raw)) || e.bucket && valueSize < bucketSize {
			return nil, false
		}
		if e.key, e.value = raw[start:][:keySize], raw[start+keySize:][:valueSize]; e.bucket {
			e.child = native.Uint64(e.value)
		}
	}
	return elements, true
}

func (w *pageWalk) freelist() {
	const owner = "the list of free pages"
	id := native.Uint64(w.header[headerFreelist:])
	if id == noFreelist {
		// bbolt's repair tools leave none, and it then works one out.
		w.seen = nil
		return
	}
	page := w.load(id, owner)
	if page == nil {
		return
	}
	count, ids := uint64(native.Uint16(page[10:])), page[pageHeaderSize:]
	if count == 0xffff {
		count, ids = native.Uint64(ids), ids[8:]
	}
	if native.Uint16(page[8:]) != freelistPage || count > uint64(len(ids)/8) {
		w.fail(id, owner, "is malformed")
		return
	}
	for i := range count {
		w.claim(native.Uint64(ids[8*i:]), owner)
	}
}
