package diff

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/racedesk/racedesk/internal/checkout/git"
	"github.com/racedesk/racedesk/internal/test/testenv"
)

func TestLoad(t *testing.T) {
	const body = "void f() {\n  one();\n  two();\n  three();\n}\n"
	edit := func(old, now string) string { return strings.Replace(body, old, now, 1) }
	base := map[string]string{".gitattributes": "hidden.c -diff\n", "old name.c": body + strings.Repeat("int unique;\n", 9), "gone.c": "int gone;\n", "a mode.c": body}
	head := map[string]string{
		"comment.c": edit("two();", "two( ); // Why."), "removed.c": edit("  two();\n", ""), "hidden.c": edit("two", "six"),
		"crlf.c": strings.ReplaceAll(body, "\n", "\r\n"), "last line.c": strings.TrimSuffix(edit("one", "é"), "\n"),
		"uncommented.c": body, "emptied.c": "",
	}
	for name := range head {
		base[name] = body
	}
	base["uncommented.c"] = edit("  two();\n", "/*\n  two();\n*/\n")
	repo := testenv.NewRepo(t, base)
	commit := repo.Git(t, "rev-parse", "HEAD")
	repo.Git(t, "mv", "old name.c", "new \"é\".c")
	repo.Git(t, "rm", "--quiet", "gone.c")
	testenv.Command{Dir: repo.Dir}.MustRun(t, "chmod", "+x", "a mode.c")
	head["untracked.c"], head["build/CMakeCache.txt"], head["build/id.c"] = "void g() {}\n", "x", body
	testenv.WriteFiles(t, repo.Dir, head)

	change, err := Load(t.Context(), &git.Repo{Root: repo.Dir}, commit)
	if err != nil {
		t.Fatal(err)
	}
	got := map[string]string{}
	for _, file := range change.Files {
		got[file.Path] = fmt.Sprint(file.Code().Lines, len(file.Code().Functions))
		if string(file.OldText) != base[file.OldPath] {
			t.Errorf("%s on the base: got %q", file.Path, file.OldText)
		}
	}
	want := map[string]string{
		"a mode.c": "[] 0", "comment.c": "[] 0", "crlf.c": "[] 0", "new \"é\".c": "[] 0", "emptied.c": "[] 0", "removed.c": "[] 1",
		"hidden.c": "[3] 1", "last line.c": "[2] 1", "uncommented.c": "[3] 1", "untracked.c": "[1] 1",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}
