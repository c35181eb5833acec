package loom

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestFilterShowsOnlyWhatTheUserAskedFor(t *testing.T) {
	const (
		info   = "\x1b[32m INFO\x1b[0m \x1b[2mloom::model\x1b[0m\x1b[2m:\x1b[0m "
		before = "running 3 tests\ntest a ... ok\ntest b ... ok\ntest c ... FAILED\n\n"
		hidden = "successes:\n\n---- a stdout ----\n" +
			info + " ================== Iteration 5 ==================\n" + info + "Completed in 7 iterations\n" +
			"---- b stdout ----\n" + info + " ================== Iteration 5 ==================\n" +
			"\nsuccesses:\n    a\n    b\n\n"
		failure = "failures:\n\n---- c stdout ----\n"
		after   = "    indented\nit broke\n\nfailures:\n    c\n\ntest result: FAILED."
	)
	want := transcript{
		Passed: []string{"a", "b"}, Failed: []string{"c"}, Listed: true,
		Models: []explored{{"a", 7, true}, {"b", 4, false}, {"c", 2, true}},
	}
	input := []byte(before + hidden + failure + info + "Completed in 2 iterations\n" + after)
	for _, size := range []int{1, 7, len(input)} {
		var shown strings.Builder
		filter := outputFilter{out: &shown, hideSuccesses: true}
		for chunk := range slices.Chunk(input, size) {
			if _, err := filter.Write(chunk); err != nil {
				t.Fatal(err)
			}
		}
		if diff := cmp.Diff(want, filter.finish()) + cmp.Diff(before+failure+after, shown.String()); diff != "" {
			t.Errorf("in pieces of %d: %s", size, diff)
		}
	}
}
