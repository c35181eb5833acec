package store

import (
	"cmp"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"errors"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/racedesk/racedesk/triage"
)

// packer writes the fields of a value, or reads them, so that one function states a layout for both.
// Writing takes each field out of the value and leaves it zero. What is left is the template.
type packer struct {
	tx      *Tx
	reading bool
	// known are texts that are stored elsewhere, and cost a byte here.
	known []string
	// shared are the values that are referred to, in order. data is all else.
	shared []triage.ID
	data   []byte
	err    error
}

var errCutShort = errors.New("it is cut short")

func (p *packer) fail(err error) { p.err = cmp.Or(p.err, err) }

func (p *packer) unsigned(n uint64) uint64 {
	if !p.reading {
		p.data = binary.AppendUvarint(p.data, n)
		return 0
	}
	n, size := binary.Uvarint(p.data)
	if size <= 0 {
		p.fail(errCutShort)
		return 0
	}
	p.data = p.data[size:]
	return n
}

func (p *packer) take(length uint64) []byte {
	if length > uint64(len(p.data)) {
		p.fail(errCutShort)
		return nil
	}
	taken := p.data[:length]
	p.data = p.data[length:]
	return taken
}

// packNumber takes ten bytes for a negative number.
func packNumber[T ~int | ~int64 | ~uint64](p *packer, numbers ...*T) {
	for _, n := range numbers {
		*n = T(p.unsigned(uint64(*n)))
	}
}

func (p *packer) flags(flags ...*bool) {
	var bits uint64
	for i, flag := range flags {
		if *flag {
			bits |= 1 << i
		}
	}
	bits = p.unsigned(bits)
	for i, flag := range flags {
		*flag = bits&(1<<i) != 0
	}
}

func (p *packer) time(t *time.Time) {
	_, offset := t.Zone()
	zero, west := t.IsZero(), offset < 0
	if p.flags(&zero, &west); zero || (!p.reading && t.IsZero()) {
		*t = time.Time{}
		return
	}
	seconds, nanoseconds, offset := t.Unix(), int64(t.Nanosecond()), max(offset, -offset)
	packNumber(p, &seconds, &nanoseconds)
	packNumber(p, &offset)
	switch moment := time.Unix(seconds, nanoseconds); {
	case !p.reading:
		*t = time.Time{}
	case offset == 0:
		*t = moment.UTC()
	case west:
		*t = moment.In(time.FixedZone("", -offset))
	default:
		*t = moment.In(time.FixedZone("", offset))
	}
}

// The forms of a text, in the low bits of the varint that leads it. The others hold its length or index.
const (
	plainText = iota
	hexText
	knownText
	textForms
)

// text is for one that few runs share. A hash or a number takes half a byte for each digit.
func (p *packer) text(texts ...*string) {
	for _, text := range texts {
		if p.reading {
			*text = p.readText()
		} else {
			p.writeText(*text)
			*text = ""
		}
	}
}

func (p *packer) writeText(text string) {
	length := uint64(len(text))
	if at := slices.Index(p.known, text); at >= 0 {
		p.unsigned(uint64(at)*textForms + knownText)
	} else if strings.Trim(text, "0123456789abcdef") == "" {
		p.unsigned(length*textForms + hexText)
		p.data, _ = hex.AppendDecode(p.data, []byte(text+"0"[:length%2]))
	} else {
		p.unsigned(length*textForms + plainText)
		p.data = append(p.data, text...)
	}
}

func (p *packer) readText() string {
	lead := p.unsigned(0)
	switch n := lead / textForms; lead % textForms {
	case plainText:
		return string(p.take(n))
	case hexText:
		digits := hex.EncodeToString(p.take((n + 1) / 2))
		return digits[:min(n, uint64(len(digits)))]
	default:
		if n >= uint64(len(p.known)) {
			p.fail(errors.New("it refers to a text that its run lacks"))
			return ""
		}
		return p.known[n]
	}
}

func (p *packer) writeShared(value part) {
	id, err := p.tx.share(value)
	p.shared = append(p.shared, id)
	p.fail(err)
}

func (p *packer) nextShared() (id triage.ID) {
	if len(p.shared) == 0 {
		p.fail(errCutShort)
		return 0
	}
	id, p.shared = p.shared[0], p.shared[1:]
	return id
}

func (p *packer) readShared() []byte {
	data, err := p.tx.sharedValue(p.nextShared())
	p.fail(err)
	return data
}

// sharedText is for one that many runs have.
func (p *packer) sharedText(text *string) {
	if p.reading {
		*text = string(p.readShared())
		return
	}
	p.writeShared(newPart([]byte(*text)))
	*text = ""
}

// sharedTextWith is sharedText for one that is the same in many runs but for a word.
func (p *packer) sharedTextWith(text *string, word string) {
	before, after, found := strings.Cut(*text, word)
	rest, at := before+after, len(before)
	p.flags(&found)
	packNumber(p, &at)
	p.sharedText(&rest)
	if *text = rest; found && at >= 0 && at <= len(rest) {
		*text = rest[:at] + word + rest[at:]
	}
}

// packShared stores a value as JSON, once for all runs that have it.
func packShared[T any](p *packer, value *T) {
	if p.reading {
		if data := p.readShared(); data != nil {
			p.fail(json.Unmarshal(data, value))
		}
		return
	}
	data, err := jsonUnlessZero(value)
	p.fail(err)
	p.writeShared(newPart(data))
	*value = *new(T)
}

func jsonUnlessZero[T any](value *T) ([]byte, error) {
	if reflect.ValueOf(value).Elem().IsZero() {
		return nil, nil
	}
	return json.Marshal(value)
}

// packTemplate shares all of a value that fields does not take out of it.
func packTemplate[T any](p *packer, value *T, fields func()) {
	if p.reading {
		packShared(p, value)
		fields()
		return
	}
	at := len(p.shared)
	fields()
	packShared(p, value)
	last := len(p.shared) - 1
	p.shared = slices.Insert(p.shared[:last], at, p.shared[last])
}

// packRest stores in place, as JSON, all of a value that fields does not take out of it. That is mostly nothing.
func packRest[T any](p *packer, value *T, fields func()) {
	if p.reading {
		if rest := p.take(p.unsigned(0)); len(rest) > 0 {
			p.fail(json.Unmarshal(rest, value))
		}
		fields()
		return
	}
	at := len(p.data)
	fields()
	rest, err := jsonUnlessZero(value)
	p.fail(err)
	p.data = slices.Insert(p.data, at, append(binary.AppendUvarint(nil, uint64(len(rest))), rest...)...)
	*value = *new(T)
}

// packMap is packList for a map, which comes back nil if it is empty.
func packMap[K comparable, V any](p *packer, items *map[K]V, fields func(*K, *V)) {
	var k K
	var value V
	length := p.unsigned(uint64(len(*items)))
	switch {
	case !p.reading:
		for k, value = range *items {
			fields(&k, &value)
		}
		*items = nil
	case length > uint64(len(p.data)):
		p.fail(errCutShort)
	case length > 0:
		*items = make(map[K]V, length)
		for range length {
			fields(&k, &value)
			(*items)[k], value = value, *new(V)
		}
	}
}

// packList takes a list out of the template. fields must store all of an item.
func packList[T any](p *packer, list *[]T, fields func(*T)) {
	if !p.reading {
		p.unsigned(uint64(len(*list)) + bit(*list != nil))
		var item T
		for _, item = range *list {
			fields(&item)
		}
		*list = nil
		return
	}
	length := p.unsigned(0)
	if length > uint64(len(p.data)+len(p.shared))+1 {
		p.fail(errCutShort)
	} else if length > 0 {
		*list = make([]T, length-1)
		for i := range *list {
			fields(&(*list)[i])
		}
	}
}

// packEach takes fields out of each item of a list, whose rest stays in the template.
func packEach[T any](list *[]T, fields func(*T)) {
	*list = slices.Clone(*list)
	for i := range *list {
		fields(&(*list)[i])
	}
}

// packWithin takes fields out of what a pointer leads to, whose rest stays in the template.
func packWithin[T any](pointer **T, fields func(*T)) {
	if *pointer != nil {
		*pointer = new(**pointer)
		fields(*pointer)
	}
}

func bit(set bool) uint64 {
	if set {
		return 1
	}
	return 0
}
