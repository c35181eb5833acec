package diff

import (
	"strings"
	"testing"

	"github.com/bluekeyes/go-gitdiff/gitdiff"

	"github.com/racedesk/racedesk/internal/test/testenv"
	"github.com/racedesk/racedesk/internal/test/testenv/fuzzing"
)

var fuzzNames = []string{"a.go", "a.cc", "a.rs"}

func FuzzWholeFileIsAddedOrUnchanged(f *testing.F) {
	fuzzing.Run(f, append([]string{"import time\ndef f():\n    time.sleep(1) # wait\n"}, testenv.Sources...), func(t *testing.T, source string) {
		text := []byte(source)
		lines := countLines(text)
		for _, name := range append([]string{"a.py", "A.java"}, fuzzNames...) {
			same := &File{Path: name, OldPath: name, Text: text, OldText: text, hunks: []hunk{{1, lines, 1, lines}}}
			if sleeps, more := same.Classify(); sleeps || more {
				t.Errorf("%s differs from itself", name)
			}
		}
		for _, name := range fuzzNames {
			added := &File{Path: name, Text: text, hunks: []hunk{{1, 0, 1, lines}}}
			if code := added.Code(); len(code.Functions) != len(code.New.Functions) {
				t.Errorf("%s: %d of %d functions are new", name, len(code.Functions), len(code.New.Functions))
			}
			if without, found := added.WithoutAddedSleeps(); found != (len(without) > len(text)) || countLines(without) != lines {
				t.Errorf("%s without its sleeps: %q", name, without)
			}
		}
	})
}

func FuzzAPatchGivesLinesThatTheBaseHad(f *testing.F) {
	const header = "diff --git a/a.go b/a.go\n--- a/a.go\n+++ b/a.go\n"
	const text = "package a\n\nfunc f() {\n\tlock()\n\tn++\n}\n\nfunc g() {}\n"
	fuzzing.Run(f, []string{
		"@@ -3,0 +4 @@\n+\tlock()\n@@ -6,2 +6,0 @@\n-\n-func h() {}\n", "@@ -9 +4 @@\n-a\n+\tlock()\n", "@@ -1 +1 @@\n-package b\n+package a\n@@ -8 +8 @@\n-func g()\n\\ No newline at end of file\n+func g() {}\n",
	}, func(t *testing.T, hunks string) {
		patched, _, err := gitdiff.Parse(strings.NewReader(header + hunks))
		file := &File{Path: "a.go", OldPath: "a.go", Text: []byte(text)}
		if err != nil || len(patched) != 1 || !file.undo(patched[0].TextFragments) {
			return
		}
		if file.Code(); strings.Contains(hunks, `\`) || !strings.HasSuffix(hunks, "\n") {
			return // Only git's own patches are sure to have a line without its end in the right place.
		}
		old := strings.Split(string(file.OldText), "\n")
		for i, line := range strings.Split(strings.TrimSuffix(text, "\n"), "\n") {
			if was := file.OldLine(i + 1); was < 0 || was > len(old) || was > 0 && old[was-1] != line {
				t.Fatalf("line %d was line %d of %q", i+1, was, file.OldText)
			}
		}
	})
}
