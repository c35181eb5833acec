package owners

import (
	"slices"
	"strings"
	"testing"

	"github.com/racedesk/racedesk/internal/test/testenv/fuzzing"
)

func FuzzWithoutAddressesKeepsHandles(f *testing.F) {
	fuzzing.Run(f, []string{
		"* @acme/all ana@example.com\n/queue/ @acme/queue # the ring\n*.md docs@example.com\ndocs/* @bo\nmy\\ dir/ @cy\n[id].go @di\n/queue/gen\n",
		"* @all\n^[The ring][2] @bo ana@example.com\n/queue/\n/queue/gen/ cy@example.com\n!*.md\n[Docs]\ndocs/ @@maintainer # or @di\n",
	}, func(t *testing.T, text string) {
		whole, stripped := Parse([]byte(text)), WithoutAddresses([]byte(text))
		stored := Parse([]byte(stripped))
		if len(stored.sections) != len(whole.sections) || WithoutAddresses([]byte(stripped)) != stripped {
			t.Fatalf("%d sections are stored as %q", len(whole.sections), stripped)
		}
		for _, path := range append(strings.Fields(text), "a.go", "queue/ring.go", "queue/gen/a.go", "docs/a.md", "my dir/a", "x/[id].go") {
			want := slices.DeleteFunc(slices.Clone(whole.Of(path)), func(owner string) bool { return owner[0] != '@' })
			if got := stored.Of(path); !slices.Equal(got, want) {
				t.Errorf("%q is owned by %q, and before by %q", path, got, want)
			}
		}
	})
}

func TestLinesMayEndInACarriageReturn(t *testing.T) {
	if got := Parse([]byte("* @acme/all\r# the ring\r/queue/ @bo\r")).Owner("queue/ring.go"); got != "@bo" {
		t.Errorf("got %q", got)
	}
}
