package parsers

import "github.com/racedesk/racedesk/internal/text/lazyregexp"

// matches remembers where patterns match, by the text with its numbers and addresses zeroed. The
// headings of reports differ in little else, and a pattern takes longer than the rest of its line.
// No pattern given to it may tell one digit from another, but for the 0 of 0x.
type matches struct {
	known map[*lazyregexp.Regexp]map[string][]int
	size  int
	key   []byte
}

const maxMatchesSize = 1 << 20

// index is FindSubmatchIndex. The result must not be changed.
func (m *matches) index(pattern *lazyregexp.Regexp, text []byte) []int {
	if len(text) > maxKnownLength {
		return pattern.FindSubmatchIndex(text)
	}
	m.key = zeroNumbers(append(m.key[:0], text...))
	at, found := m.known[pattern][string(m.key)]
	if found {
		return at
	}
	if m.known == nil || m.size > maxMatchesSize {
		m.known, m.size = map[*lazyregexp.Regexp]map[string][]int{}, 0
	}
	if m.known[pattern] == nil {
		m.known[pattern] = map[string][]int{}
	}
	at = pattern.FindSubmatchIndex(m.key)
	m.known[pattern][string(m.key)], m.size = at, m.size+len(m.key)+lineWeight
	return at
}

func zeroNumbers(text []byte) []byte {
	for i := 0; i < len(text); i++ {
		switch {
		case !isDigit(text[i]):
		case i+1 == len(text) || text[i+1] != 'x':
			text[i] = '0'
		case text[i] == '0':
			for i++; i+1 < len(text) && isHexDigit(text[i+1]) && (i+2 == len(text) || text[i+2] != 'x'); i++ {
				text[i+1] = '0'
			}
		}
	}
	return text
}

func isHexDigit(b byte) bool { return isDigit(b) || 'a' <= b && b <= 'f' }

// groups holds the groups of a match, as slices of its text.
type groups struct {
	text []byte
	at   []int
}

// maxGroup is more than the longest name of a global, or list of mutexes.
const maxGroup = 4 << 10

func (m *matches) find(pattern *lazyregexp.Regexp, text []byte) (groups, bool) {
	at := m.index(pattern, text)
	return groups{text, at}, at != nil
}

// get is empty for a group that took no part in the match.
func (g groups) get(i int) []byte {
	start, end := g.at[2*i], g.at[2*i+1]
	if start < 0 {
		return nil
	}
	return g.text[start:min(end, start+maxGroup)]
}
