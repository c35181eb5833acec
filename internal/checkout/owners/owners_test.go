package owners

import (
	"path/filepath"
	"testing"
	"testing/fstest"

	"github.com/racedesk/racedesk/internal/test/testenv"
	"github.com/racedesk/racedesk/suppressions"
)

func TestOwner(t *testing.T) {
	file := Parse([]byte("\ufeff* @acme/all\r\n" + `
/            @acme/root
*.go         @acme/go # a comment
docs/*       @acme/docs
apps/        @acme/apps docs@example.com
/apps/free
/build/logs  @acme/logs
**/tmp       @acme/tmp
/a\ b/é.c    @acme/spaces
/[id]/       @acme/brackets
**/**/gen    @acme/gen
/v***        @acme/stars
*.c          not-an-owner
!*.h         @acme/negated
`))
	for path, want := range map[string]string{
		"README": "@acme/all", "x/y.go": "@acme/go", "docs/a.md": "@acme/docs", "docs/deep/a.go": "@acme/go", "x/docs/a.go": "@acme/go",
		"x/apps/a/b.go": "@acme/apps docs@example.com", "apps/free/b.go": "", "build/logs/a/b": "@acme/logs", "x/build/logs/a.go": "@acme/go",
		"x/y/tmp/z": "@acme/tmp", "a b/é.c": "@acme/spaces", "[id]/a.go": "@acme/brackets", "i/a.go": "@acme/go",
		"x/gen/a": "@acme/gen", "v1/a": "@acme/stars", "a b/d.c": "@acme/all", "aidb/[id]/a.go": "@acme/go", "A/B.GO": "@acme/all",
	} {
		if got := file.Owner(path); got != want {
			t.Errorf("%s: got %q, want %q", path, got, want)
		}
	}
}

func TestFindTakesGitHubsOrder(t *testing.T) {
	repository := fstest.MapFS{}
	for _, path := range []string{"docs/CODEOWNERS", "CODEOWNERS", ".github/CODEOWNERS"} {
		repository[path] = &fstest.MapFile{Data: []byte(path)}
		if text, err := Find(repository); err != nil || string(text) != path {
			t.Errorf("got %q (%v), want %q", text, err, path)
		}
	}
}

func TestGitLabsSections(t *testing.T) {
	file := Parse([]byte(`*.c @all
!vendor/

[Core] @ada.b @acme/core/ring
/core/
/core/gen/ @@maintainer and @bo
/core/mail.go ana@example.com
/tools
!/core/**/*_test.go
/core/kept_test.go @cy

^[Docs][2] @di
docs/*.md # the manual
/a\ b/[xy].go
[core]
/edge/ @bo @bo
/core/free/
/flat/** @cy
/{a,b}/ @cy
`))
	for path, want := range map[string]string{
		"core/a/b.go": "@ada.b @acme/core/ring", "core/a.c": "@all @ada.b @acme/core/ring", "core/gen/a.go": "@@maintainer @bo", "x/core/a.go": "",
		"core/mail.go": "ana@example.com", "tools": "@ada.b @acme/core/ring", "tools/a.go": "", "core/kept_test.go": "", "x/vendor/y/a.c": "",
		"x/docs/a.md": "@di", "docs/deep/a.md": "", "a b/y.go": "@di", "a b/z.go": "", "edge/a.go": "@bo", "core/free/a.go": "",
		"flat/a.go": "@cy", "flat/a/b.go": "", "{a,b}/x": "@cy", "a/x": "",
	} {
		if got := file.Owner(path); got != want {
			t.Errorf("%s: got %q, want %q", path, got, want)
		}
	}
}

func TestAFileInGitLabsFolderHasItsSyntaxWithNoSection(t *testing.T) {
	const plain = "* @all\r\nqueue/ring.go @bo\r\n!*.md\r\n"
	wide := []byte{0xff, 0xfe}
	for _, b := range []byte(plain) {
		wide = append(wide, b, 0)
	}
	for _, saved := range [][]byte{[]byte(plain), []byte("\ufeff" + plain), wide} {
		text, err := Find(fstest.MapFS{".gitlab/CODEOWNERS": {Data: saved}})
		if file := Parse([]byte(WithoutAddresses(text))); err != nil || file.Owner("x/queue/ring.go") != "@bo" || file.Owner("a.md") != "" || file.Owner("a.go") != "@all" {
			t.Errorf("%q is read as %+v (%v)", saved, file, err)
		}
	}
}

func TestSuggest(t *testing.T) {
	committed := "race:pump/*.c\nrace:drain_pump\n# owner: @acme/named\nrace:prime_pump\n"
	repo := testenv.NewRepo(t, map[string]string{"CODEOWNERS": "/pump/ @acme/pump\n/ci/ @acme/ci\n", "pump/a.c": "", "ci/tsan.supp": committed})
	edited := committed + "\nrace:uncommitted\n"
	testenv.WriteFiles(t, repo.Dir, map[string]string{"ci/tsan.supp": edited})
	file, err := suppressions.Read([]byte(edited))
	if err != nil {
		t.Fatal(err)
	}
	Suggest(t.Context(), filepath.Join(repo.Dir, "ci", "tsan.supp"), file.Rules)
	for i, want := range []string{"@acme/pump", "tests", "", "@acme/ci"} {
		if rule := file.Rules[i]; rule.SuggestedOwner != want || rule.CreatedAt.IsZero() != (i == 3) {
			t.Errorf("%s: got %q from %v, want %q", rule.Pattern, rule.SuggestedOwner, rule.CreatedAt, want)
		}
	}
}
