package exclusions

import (
	"go/build"
	"go/parser"
	"go/token"
	"io"
	"strings"
	"testing"

	"github.com/racedesk/racedesk/internal/test/testenv"
	"github.com/racedesk/racedesk/internal/test/testenv/fuzzing"
	"github.com/racedesk/racedesk/parsers"
)

// Go's own reading of the constraints is the model.
func FuzzAFileThatTheRaceTagLeavesOutIsFound(f *testing.F) {
	fuzzing.Run(f, []string{
		"//go:build !race && linux\n\npackage a\n", "// Copyright\n\n// +build linux,!race darwin\n\npackage a\n",
		"//+build\r!race\r\n\r\npackage a", "/* x */\n//go:build !(race || js)\n// +build race\n\npackage a\n\nimport \"b\"\n",
	}, func(t *testing.T, text string) {
		builds := func(tags ...string) bool {
			context := build.Context{GOOS: "linux", GOARCH: "amd64", Compiler: "gc", BuildTags: tags}
			context.OpenFile = func(string) (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(text)), nil }
			matches, err := context.MatchFile(".", "a.go")
			return matches && err == nil
		}
		if _, err := parser.ParseFile(token.NewFileSet(), "", text, 0); err == nil && builds() && !builds("race") && raceConstraint([]byte(text)) == 0 {
			t.Error("it is not found")
		}
	})
}

func FuzzExclusionsLieInTheirFile(f *testing.F) {
	seeds := append([]string{
		"#define NO(x) __attribute__((no_sanitize(x)))\n#define QUIET NO(\"thread\")\nQUIET void f();\n[[gnu::no_sanitize_thread]] int g() { return 0; }\n" +
			"#pragma clang attribute push(__attribute__((no_sanitize(\"thread\"))), apply_to = function)\nTEST(A, DISABLED_b) { GTEST_SKIP(); }\n",
		"#![sanitize(thread = \"off\")]\n#[no_sanitize(thread)]\nfn f() {}\n#[test]\n#[ignore]\nfn g() {}\n",
		"[thread]\nfun:*Ring*\nsrc:a.cc=skip\nCFLAGS += -fno-sanitize=thread -fsanitize-ignorelist=$(ROOT)/ignorelist.txt\n",
	}, testenv.Sources...)
	dir := f.TempDir()
	fuzzing.Run(f, seeds, func(t *testing.T, text string) {
		testenv.WriteFiles(t, dir, map[string]string{"a.go": text, "a.cc": text, "a.rs": text, "Makefile": text, "ignorelist.txt": text})
		found, err := Start(t.Context(), Input{Root: dir}).Finish([]parsers.Detector{parsers.GoRace, parsers.TSan}, nil)
		for _, exclusion := range found {
			if exclusion.Name == "" || exclusion.Line < 1 || exclusion.Line > 1+strings.Count(text, "\n") || exclusion.Concern != "" {
				t.Errorf("with no change: %+v", exclusion)
			}
		}
		if err != nil {
			t.Error(err)
		}
	})
}
