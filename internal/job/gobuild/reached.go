package gobuild

import (
	"go/token"
	"strconv"
	"strings"
)

// RanPrefix starts the line with which a mark says that it was reached.
const RanPrefix = "\x16racedesk-ran "

// Reached holds the marks that were reached, by the path of their file.
type Reached map[string]map[string]bool

// Note adds a mark's line, less its prefix.
func (p Plan) Note(reached Reached, line string) {
	number, keys, _ := strings.Cut(line, " ")
	index, err := strconv.Atoi(number)
	if err != nil || index < 0 || index >= len(p.Files) {
		return
	}
	path := p.Files[index].Path
	if reached[path] == nil {
		reached[path] = map[string]bool{}
	}
	for key := range strings.FieldsSeq(keys) {
		reached[path][key] = true
	}
}

// Span is a statement, a body or a case, from its start up to its end.
type Span struct {
	Start, End token.Position
	Ran        bool
}

// Spans says what ran of a file with the given text. Spans nest, and the innermost speaks for a place.
func (r Reached) Spans(path string, text []byte) []Span {
	s, err := parseSource(path, text)
	if err != nil {
		return nil
	}
	// The clauses of a statement, such as the post statement of a for, have no marks and go with it.
	marked := map[string]bool{}
	for _, each := range s.marks([][2]int{{0, len(text)}}) {
		for _, key := range each.keys {
			marked[key] = true
		}
	}
	var spans []Span
	for _, each := range s.points() {
		if marked[each.key] {
			spans = append(spans, Span{s.positions.PositionFor(each.node.Pos(), false), s.positions.PositionFor(each.node.End(), false), r[path][each.key]})
		}
	}
	return spans
}
