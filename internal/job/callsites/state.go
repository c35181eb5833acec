package callsites

import (
	"slices"
	"strings"

	"github.com/racedesk/racedesk/internal/text/lazyregexp"
)

var (
	identifier = lazyregexp.New(`[A-Za-z_]\w*`)
	// changedBy matches what follows a name that is written, and changing what goes before one.
	changedBy = lazyregexp.New(`^(\[[^\]]*\]+|[ )])*(([-+*/%&|^]|<<|>>)?=([^=]|$)|\+\+|--|` +
		`(\.|->)(push|pop|emplace|insert|erase|clear|assign|append|resize|reserve|reset|swap|splice|remove)\w* ?\()`)
	changing = lazyregexp.New(`(\+\+|--|\bdelete ?(\[\])? |\b(mem(cpy|move|set)|str[nl]?(cpy|cat)|v?sn?printf|free|realloc|f?close|move|swap) ?\()[ (&*]*(\w+(\[[^\]]*\])?(\.|->))*$`)
)

// nameState fills in the globals and members that a site's line names. It goes by their names, not
// by addresses, so that it knows them for lines that no run has reached.
func (b *builder) nameState(s *site) {
	if !s.reads {
		return
	}
	text, _, _ := strings.Cut(s.Statement, " /* after ")
	for _, span := range identifier.FindAllStringIndex(text, -1) {
		before, name, after := text[:span[0]], text[span[0]:span[1]], text[span[1]:]
		if !b.state[name] {
			continue
		}
		isLast := !strings.HasPrefix(after, ".") && !strings.HasPrefix(after, "->")
		list := &s.Reads
		if (s.writes || s.Calls && !s.Sync) && (changedBy.MatchString(after) || isLast && changing.MatchString(before)) {
			list = &s.Writes
		}
		if !slices.Contains(*list, name) {
			*list = append(*list, name)
		}
	}
}
