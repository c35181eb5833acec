package store

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/klauspost/compress/zstd"
	bolt "go.etcd.io/bbolt"

	"github.com/racedesk/racedesk/triage"
)

// key is built from parts, and sorts as its parts do.
type key []byte

func idKey(id triage.ID) key { return key(nil).id(id) }

func (k key) id(id triage.ID) key {
	return binary.BigEndian.AppendUint64(k[:len(k):len(k)], uint64(id))
}

// text leads with the length, so that one text is never the prefix of another.
func (k key) text(text string) key {
	return append(binary.AppendUvarint(k[:len(k):len(k)], uint64(len(text))), text...)
}

// lastID reads the ID that a key or a value ends with.
func lastID(k []byte) triage.ID { return triage.ID(binary.BigEndian.Uint64(k[len(k)-8:])) }

// bucket is the name of a top-level bucket.
type bucket string

var buckets []bucket

// newBucket declares a bucket, which Open makes. Call it for a package variable.
func newBucket(name string) bucket {
	buckets = append(buckets, bucket(name))
	return bucket(name)
}

var scattered = map[bucket]bool{}

// newScatteredBucket is for many keys that come in no order.
func newScatteredBucket(name string) bucket {
	scattered[bucket(name)] = true
	return newBucket(name)
}

func (b bucket) in(tx *Tx) *bolt.Bucket {
	opened := tx.bolt.Bucket([]byte(b))
	if opened != nil && !scattered[b] {
		// IDs only grow, so keys are mostly appended, and bbolt's half-full pages would stay so.
		opened.FillPercent = 0.9
	}
	return opened
}

func (b bucket) nextID(tx *Tx) (triage.ID, error) {
	n, err := b.in(tx).NextSequence()
	return triage.ID(n), err
}

// mark adds a key to an index.
func (b bucket) mark(tx *Tx, k key) error { return b.in(tx).Put(k, []byte{}) }

// table is a bucket whose values are JSON, or packed if it has a layout. Long ones are compressed.
type table[T any] struct {
	bucket
	layout func(*packer, *T)
}

func newTable[T any](name string) table[T] { return table[T]{bucket: newBucket(name)} }

// newQuickTable takes a layout that shares nothing.
func newQuickTable[T any](name string, layout func(*packer, *T)) table[T] {
	return table[T]{newBucket(name), layout}
}

const (
	compressFrom       = 256
	compressPackedFrom = 4096
	// packedMark starts a packed value, and no JSON.
	packedMark = 1
)

// Neither constructor can fail with these options.
var (
	valueEncoder, _ = zstd.NewWriter(nil, zstd.WithEncoderCRC(false), zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(1<<17))
	valueDecoder, _ = zstd.NewReader(nil)
	zstdMagic       = []byte{0x28, 0xb5, 0x2f, 0xfd}
)

func compress(data []byte) []byte {
	if len(data) < compressFrom && !bytes.HasPrefix(data, zstdMagic) {
		return data
	}
	// The encoder's result has room for the whole of data, which a transaction would hold until its end.
	return bytes.Clone(valueEncoder.EncodeAll(data, nil))
}

func expand(data []byte) ([]byte, error) {
	if !bytes.HasPrefix(data, zstdMagic) {
		return data, nil
	}
	return valueDecoder.DecodeAll(data, nil)
}

func (t table[T]) put(tx *Tx, k key, value T) error {
	if t.layout != nil {
		p := packer{data: append(make([]byte, 0, 256), packedMark)}
		if t.layout(&p, &value); len(p.data) >= compressPackedFrom {
			p.data = compress(p.data)
		}
		return errors.Join(p.err, t.in(tx).Put(k, p.data))
	}
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return t.in(tx).Put(k, compress(data))
}

// find returns the zero value and false for a key that is not there.
func (t table[T]) find(tx *Tx, k key) (value T, found bool, err error) {
	data := t.in(tx).Get(k)
	if data == nil {
		return value, false, nil
	}
	value, err = t.decode(data)
	return value, err == nil, err
}

// first returns the value of the least key under a prefix.
func (t table[T]) first(tx *Tx, prefix key) (value T, found bool, err error) {
	k, data := t.in(tx).Cursor().Seek(prefix)
	if k == nil || !bytes.HasPrefix(k, prefix) {
		return value, false, nil
	}
	value, err = t.decode(data)
	return value, err == nil, err
}

// get is find for a key that should be there. what names the value in the error.
func (t table[T]) get(tx *Tx, k key, what string) (T, error) {
	value, found, err := t.find(tx, k)
	if err == nil && !found {
		err = fmt.Errorf("%s was %w", what, ErrNotFound)
	}
	return value, err
}

// drop reads the whole table, and deletes the values that are unwanted or malformed.
func (t table[T]) drop(tx *Tx, unwanted func(T) bool) error {
	// Deleting under a cursor can skip keys.
	var doomed []key
	for k, data := range t.backwards(tx, nil, nil) {
		if value, err := t.decode(data); err != nil || unwanted(value) {
			doomed = append(doomed, bytes.Clone(k))
		}
	}
	for _, k := range doomed {
		if err := t.in(tx).Delete(k); err != nil {
			return err
		}
	}
	return nil
}

func (t table[T]) decode(data []byte) (value T, err error) {
	if data, err = expand(data); err == nil && t.layout != nil && len(data) > 0 && data[0] == packedMark {
		p := packer{reading: true, data: data[1:]}
		t.layout(&p, &value)
		err = p.err
	} else if err == nil {
		err = json.Unmarshal(data, &value)
	}
	if err != nil {
		err = damaged("a value in %s is malformed: %w", t.bucket, err)
	}
	return value, err
}

var counters = newBucket("counters")

func (tx *Tx) count(k key) int {
	if value := counters.in(tx).Get(k); value != nil {
		return int(lastID(value))
	}
	return 0
}

func (tx *Tx) addCount(k key, delta int) error {
	return counters.in(tx).Put(k, idKey(triage.ID(tx.count(k)+delta)))
}
