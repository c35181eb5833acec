package diff

import (
	"fmt"
	"strings"
	"testing"

	"github.com/racedesk/racedesk/internal/checkout/git"
	"github.com/racedesk/racedesk/internal/test/testenv"
)

func TestTrailFollowsLinesToAnOlderCommit(t *testing.T) {
	long := strings.Repeat("var unique int\n", 9)
	repo := testenv.NewRepo(t, map[string]string{
		"a.go":      "func Take() {\n\tmu.Lock()\n\ts.left--\n\tone()\n\tatomic.Add(&n, 1)\n\ttwo()\n\tcache[key] = load(key)\n}\n",
		"old.go":    long,
		"util.go":   "x\n",
		"short.go":  "func Restock() { stock++ }\n" + long + "\tseen--\n",
		"b/gone.go": "func f() {\n\ttotal += price\n}\n",
	})
	base := repo.Git(t, "rev-parse", "HEAD")
	repo.Git(t, "mv", "old.go", "new.go")
	repo.Git(t, "rm", "--quiet", "b/gone.go")
	head := repo.Commit(t, map[string]string{
		"a.go":      "func Remove() {\n\ts.left--\n\tone()\n\tn++\n\ttwo()\n}\n",
		"c.go":      "// Moved.\n\t\ttotal += price\n\tcache[k] = load(k)\n\ts.hits++\n",
		"b/util.go": "y\n",
		"short.go":  long,
		"d.go":      "func Restock() {\n\tstock++\n}\n\tvisited--\n\tother = 1\n",
	})
	testenv.WriteFiles(t, repo.Dir, map[string]string{"untracked.go": "fresh()\n"})
	for _, from := range []string{head, ""} {
		trail, err := Follow(t.Context(), &git.Repo{Root: repo.Dir}, from, base)
		if err != nil {
			t.Fatal(err)
		}
		for _, test := range []struct {
			file string
			line int
			want string
			fate Fate
		}{
			{"a.go", 2, "a.go:3", Kept}, {"a.go", 4, "a.go:5", Edited}, {"a.go", 6, "a.go:8", Kept}, {"new.go", 4, "old.go:4", Kept},
			{"c.go", 2, "b/gone.go:2", Kept}, {"c.go", 3, "a.go:7", Edited}, {"c.go", 4, ":0", Gone},
			{"util.go", 1, "util.go:1", Kept}, {"b/util.go", 1, ":0", Gone},
			{"d.go", 2, "short.go:1", Edited}, {"d.go", 4, "short.go:11", Edited}, {"d.go", 5, ":0", Gone},
		} {
			name, line, fate := trail.Line(trail.Path("/ci/shop/"+test.file), test.line)
			if got := fmt.Sprintf("%s:%d", name, line); got != test.want || fate != test.fate {
				t.Errorf("from %q, %s:%d led to %s with fate %d", from, test.file, test.line, got, fate)
			}
		}
		if _, _, fate := trail.Line("untracked.go", 1); from == "" && fate != Gone {
			t.Errorf("an untracked file's line has the fate %d", fate)
		}
	}
}
