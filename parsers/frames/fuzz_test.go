package frames_test

import (
	"strings"
	"testing"

	"github.com/racedesk/racedesk/internal/test/testenv/fuzzing"
	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/parsers/frames"
)

func FuzzAFrameIsTheSameOnAnyLine(f *testing.F) {
	fuzzing.Run(f, []string{
		"example.com/shop/v2/queue.(*Ring[go.shape.int]).Push.func1.2\n/build/queue/ring.go",
		"void shop::Ring<std::pair<int, char>>::operator()(int) const::'lambda'(int)::operator()(int) const [clone .cold]\nring.cc",
		"<shop::Ring<T> as core::ops::drop::Drop>::drop::{{closure}}::h0123456789abcdef\nsrc/ring.rs",
		"closure #1 in Shop.Ring.push(_:)\nRing.swift",
	}, func(t *testing.T, text string) {
		function, file, _ := strings.Cut(text, "\n")
		identity := func(line int) string {
			stack := []parsers.Frame{{Function: function, File: file, Line: line}, {Function: function, File: file, Line: line + 5}}
			frames.ShortName(stack[0])
			if at := frames.SiteIndex(stack); at >= 0 {
				return frames.Identity(stack, at, [][]parsers.Frame{stack})
			}
			return ""
		}
		if a, b := identity(10), identity(20); a != b && function != "" {
			t.Errorf("%q, and further down %q", a, b)
		}
	})
}
