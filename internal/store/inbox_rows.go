package store

import (
	"bytes"
	"slices"
	"strings"

	"github.com/racedesk/racedesk/triage"
)

// A row is all that a filter asks of a cluster, laid out so that bytes.Contains answers it with
// nothing decoded: the shelf's number, a line for each term, a zero byte, and the words to search.
type row []byte

// The tags that start a term.
const (
	stateTag    = 's'
	detectorTag = 'd'
	kindTag     = 'k'
	ownerTag    = 'o'
	branchTag   = 'b'
)

var separators = strings.NewReplacer("\n", " ", "\x00", " ")

func term(tag byte, value string) []byte {
	if tag == ownerTag {
		value = strings.ToLower(value)
	}
	return []byte("\n" + string(tag) + separators.Replace(value) + "\n")
}

func shelfNumber(shelf triage.Shelf) byte { return byte(slices.Index(triage.Shelves, shelf)) }

func newRow(cluster triage.Cluster, words []byte) row {
	r := slices.Concat([]byte{shelfNumber(cluster.Shelf())},
		term(stateTag, string(cluster.State)), term(detectorTag, string(cluster.Detector)), term(kindTag, string(cluster.Kind)))
	for _, owner := range ownersOrNobody(cluster) {
		r = append(r, term(ownerTag, owner)...)
	}
	for _, branch := range sorted(cluster.Branches) {
		r = append(r, term(branchTag, branch)...)
	}
	return append(append(r, 0), words...)
}

func ownersOrNobody(cluster triage.Cluster) []string {
	if len(cluster.Owners) == 0 {
		return []string{""}
	}
	return cluster.Owners
}

func (r row) shelf() triage.Shelf { return triage.Shelves[r[0]] }

func (r row) parts() (terms, words []byte) {
	terms, words, _ = bytes.Cut(r[1:], []byte{0})
	return terms, words
}

// matcher is a filter, without its view, made ready for many rows.
type matcher struct {
	// terms holds sets of terms. A row needs one from each set.
	terms [][][]byte
	words [][]byte
}

func newMatcher(filter triage.Filter) matcher {
	var m matcher
	for tag, value := range map[byte]string{
		stateTag: string(filter.State), detectorTag: string(filter.Detector), kindTag: string(filter.Kind),
		branchTag: filter.Branch, ownerTag: filter.Owner,
	} {
		if tag == ownerTag && value == triage.NoOwner {
			m.terms = append(m.terms, [][]byte{term(tag, "")})
		} else if value != "" {
			m.terms = append(m.terms, [][]byte{term(tag, value)})
		}
	}
	if filter.Mine {
		var mine [][]byte
		for _, handle := range filter.Handles {
			mine = append(mine, term(ownerTag, handle))
		}
		m.terms = append(m.terms, mine)
	}
	m.words = bytes.Fields([]byte(strings.ToLower(filter.Search)))
	return m
}

func (m matcher) takesAll() bool { return len(m.terms)+len(m.words) == 0 }

func (m matcher) matches(r row) bool {
	terms, words := r.parts()
	for _, set := range m.terms {
		if !slices.ContainsFunc(set, func(term []byte) bool { return bytes.Contains(terms, term) }) {
			return false
		}
	}
	for _, word := range m.words {
		if !bytes.Contains(words, word) {
			return false
		}
	}
	return true
}
