package changemap

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/racedesk/racedesk/internal/test/testenv/fuzzing"
	"github.com/racedesk/racedesk/parsers/syntax"
)

// A working tree may hold code that does not compile, and racedesk must still give its verdict.
func TestBrokenCodeIsRead(t *testing.T) {
	pieces := append(strings.Fields(`{ } ( ) [ ] < > ; , . :: = & * # #if #endif #define _Atomic static mut std::mutex using g f(){ fn lock()`), "\n")
	fuzzing.Property(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 60).Draw(t, "pieces"), " ")
		file := syntax.Parse(rapid.SampledFrom([]syntax.Language{syntax.C, syntax.Rust}).Draw(t, "language"), []byte(text))
		names := declare([]*syntax.File{file})
		for _, function := range file.Functions {
			for i := function.Body; i <= function.Last; i++ {
				names.touch(file, i)
				if (lineCoverage{file: file}).around(i, function) == reached {
					t.Fatalf("token %d ran, with no coverage data", i)
				}
			}
		}
	})
}
