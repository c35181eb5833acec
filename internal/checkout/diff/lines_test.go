package diff

import (
	"slices"
	"testing"

	"github.com/racedesk/racedesk/internal/checkout/git"
	"github.com/racedesk/racedesk/internal/test/testenv"
)

func TestOldLineFollowsAdditionsAndRemovals(t *testing.T) {
	repo := testenv.NewRepo(t, map[string]string{"a.txt": "1\n2\n3\n4\n5\n6\n"})
	testenv.WriteFiles(t, repo.Dir, map[string]string{"a.txt": "new\nnew\n1\n2\n4\nfive\n6\n"})
	change, err := Load(t.Context(), &git.Repo{Root: repo.Dir}, "HEAD")
	if err != nil {
		t.Fatal(err)
	}
	var got []int
	for line := 1; line <= 7; line++ {
		got = append(got, change.File("a.txt").OldLine(line))
	}
	if !slices.Equal(got, []int{0, 0, 1, 2, 4, 0, 6}) || change.File("other").OldLine(9) != 9 {
		t.Errorf("got %v", got)
	}
}
