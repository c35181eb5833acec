package listing

import (
	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/parsers/frames"
)

// These bound the memory of a format that groups conflicts, and so can write nothing before the end.
const (
	maxExampleBytes = 12 << 20
	maxListed       = 20_000
)

// budget is the memory that a Writer's examples take.
type budget struct{ spent int }

// takes reports whether there is room for another example, and counts it if so.
func (b *budget) takes(conflict parsers.Conflict) bool {
	if b.spent >= maxExampleBytes {
		return false
	}
	b.spent += frames.MemorySize(conflict)
	return true
}
