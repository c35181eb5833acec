package listing

import (
	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/parsers/frames"
	"github.com/racedesk/racedesk/triage"
)

// fingerprints spares working one out again for a Go race with the very stacks of an earlier one,
// which the parser shares between them.
type fingerprints struct {
	known map[sharedStacks]string
	// size is the memory that the keys hold on to.
	size int
}

// sharedStacks tells stacks by where they lie in memory.
type sharedStacks [4]struct {
	first  *parsers.Frame
	length int
}

const maxKnownBytes = 4 << 20

func (f *fingerprints) of(conflict *parsers.Conflict) string {
	if conflict.Detector != parsers.GoRace || len(conflict.Accesses) != 2 {
		return triage.Fingerprint(*conflict)
	}
	var key sharedStacks
	a, b := &conflict.Accesses[0], &conflict.Accesses[1]
	for i, stack := range [...][]parsers.Frame{a.Stack, a.Creation, b.Stack, b.Creation} {
		if len(stack) > 0 {
			key[i].first, key[i].length = &stack[0], len(stack)
		}
	}
	fingerprint, found := f.known[key]
	if !found {
		if f.known == nil || f.size > maxKnownBytes {
			*f = fingerprints{known: map[sharedStacks]string{}}
		}
		fingerprint = triage.Fingerprint(*conflict)
		f.known[key], f.size = fingerprint, f.size+frames.MemorySize(*conflict)
	}
	return fingerprint
}
