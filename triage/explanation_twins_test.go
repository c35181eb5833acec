package triage

import (
	"testing"

	"github.com/racedesk/racedesk/parsers"
)

func TestTwinFilesDoNotLendEachOtherAVariable(t *testing.T) {
	in := func(folder, variable string) parsers.Conflict {
		access := parsers.Access{Op: parsers.Write, Stack: []parsers.Frame{{File: folder + "/cache.go", Line: 9}}}
		return parsers.Conflict{Kind: parsers.DataRace, Variable: variable, Accesses: []parsers.Access{access, access}}
	}
	ints := in("ints", "IntCache.items")
	if got := ExplainedOf([]parsers.Conflict{ints, ints}); len(got) != 1 || got[0].Variable != ints.Variable {
		t.Errorf("a repeat gives %+v", got)
	}
	if got := ExplainedOf([]parsers.Conflict{ints, in("words", "WordCache.items"), ints}); len(got) != 1 || got[0].Variable != "" {
		t.Errorf("twins give %+v", got)
	}
}
