package store

import (
	"bytes"
	"encoding/base64"
	"errors"
	"iter"

	bolt "go.etcd.io/bbolt"
)

const defaultLimit = 50

// ErrBadCursor is the error for a cursor that no list gave out.
var ErrBadCursor = errors.New("the cursor is not one that this list gave as next")

// Page asks for part of a list. The zero Page is the start, at the usual length.
type Page struct {
	Limit  int
	Cursor string
}

// List is one page of a list.
type List[T any] struct {
	Items []T `json:"items"`
	// Total counts the items of all pages.
	Total int `json:"total"`
	// Next is the cursor of the next page, and empty on the last.
	Next string `json:"next,omitempty"`
}

// backwards yields the entries under prefix whose key is less than before, greatest first.
// A nil before yields them all.
func (b bucket) backwards(tx *Tx, prefix, before key) iter.Seq2[[]byte, []byte] {
	if before == nil {
		before = prefix.end()
	}
	return func(yield func(k, value []byte) bool) {
		cursor := b.in(tx).Cursor()
		first, _ := cursor.First()
		if first == nil || (before != nil && bytes.Compare(first, before) >= 0) {
			return
		}
		var k, value []byte
		if before == nil || !seek(cursor, before) {
			k, value = cursor.Last()
		}
		for {
			// Prev gives nil for each page that this transaction has emptied, and so cannot tell the start.
			for k == nil {
				k, value = cursor.Prev()
			}
			if !bytes.HasPrefix(k, prefix) || !yield(k, value) || bytes.Compare(k, first) <= 0 {
				return
			}
			k = nil
		}
	}
}

func seek(cursor *bolt.Cursor, k key) (found bool) {
	at, _ := cursor.Seek(k)
	return at != nil
}

// end returns the least key above all that start with k, and nil if there is none.
func (k key) end() key {
	for i := len(k) - 1; i >= 0; i-- {
		if k[i] != 0xff {
			return append(k[:i:i], k[i]+1)
		}
	}
	return nil
}

// sortedMap is a bucket, or a dense one.
type sortedMap interface {
	backwards(tx *Tx, prefix, before key) iter.Seq2[[]byte, []byte]
}

// listing describes a list that comes from an index, greatest key first.
type listing[T any] struct {
	index  sortedMap
	prefix key
	total  int
	load   func(k, value []byte) (T, error)
	// skip, if set, leaves entries out.
	skip func(k, value []byte) bool
}

func (l listing[T]) page(tx *Tx, page Page) (List[T], error) {
	list := List[T]{Items: []T{}, Total: l.total}
	if page.Limit <= 0 {
		page.Limit = defaultLimit
	}
	var before, last key
	if page.Cursor != "" {
		var err error
		before, err = base64.RawURLEncoding.DecodeString(page.Cursor)
		if err != nil || !bytes.HasPrefix(before, l.prefix) {
			return list, ErrBadCursor
		}
	}
	for k, value := range l.index.backwards(tx, l.prefix, before) {
		if l.skip != nil && l.skip(k, value) {
			continue
		}
		if len(list.Items) == page.Limit {
			list.Next = base64.RawURLEncoding.EncodeToString(last)
			break
		}
		item, err := l.load(k, value)
		if err != nil {
			return list, err
		}
		list.Items, last = append(list.Items, item), k
	}
	return list, nil
}

// all returns the values under prefix, greatest key first. It is for sets that stay small.
func (t table[T]) all(tx *Tx, prefix key) ([]T, error) {
	var values []T
	for _, data := range t.backwards(tx, prefix, nil) {
		value, err := t.decode(data)
		if err != nil {
			return nil, err
		}
		values = append(values, value)
	}
	return values, nil
}
