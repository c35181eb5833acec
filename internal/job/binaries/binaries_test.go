package binaries_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/racedesk/racedesk/internal/job/binaries"
	"github.com/racedesk/racedesk/internal/test/testenv"
)

var sources = map[string]string{
	"a.c": `int g;
const char *__tsan_default_options(void) { return "report_bugs=0"; }
int main(int argc, char **argv) { g += argc; return 0; }`,
	"chosen.c": `int g;
const char *__tsan_default_options(void) { return g ? "a=1" : "b=2"; }
int main(int argc, char **argv) { g = argc; return 0; }`,
	"built.c": `char text[9];
const char *__tsan_default_options(void) { return text; }
int main(void) { return 0; }`,
	"mentions.c": `#include <stdio.h>
__attribute__((weak)) void __asan_init(void);
int main(void) { puts("ThreadSanitizer"); puts("TSAN_OPTIONS"); return __asan_init != 0; }`,
	"a.rs":    "static mut G: usize = 0; fn main() { unsafe { G += std::env::args().count() } }",
	"main.go": "package main\n\nfunc main() {}\n",
}

// build runs a shell line that must leave a file named out.
func build(t *testing.T, line string) string {
	t.Helper()
	dir := t.TempDir()
	testenv.WriteFiles(t, dir, sources)
	if strings.Contains(line, "clang") {
		line = strings.ReplaceAll(line, "clang", testenv.Tool(t, "clang-19", "clang"))
	} else if strings.Contains(line, "gcc") {
		testenv.Tool(t, "gcc")
	}
	if strings.Contains(line, "+nightly") && (testenv.Command{}).Run(t, testenv.Tool(t, "rustc"), "+nightly", "-V").Status != 0 {
		testenv.Missing(t, "nightly Rust is not installed")
	}
	testenv.Command{Dir: dir}.MustRun(t, "sh", "-ec", line)
	return filepath.Join(dir, "out")
}

func open(t *testing.T, path string) *binaries.File {
	t.Helper()
	file, err := binaries.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(file.Close)
	return file
}

func TestTSanTellsCompiledFromLinked(t *testing.T) {
	const rust = "rustc +nightly -Zsanitizer=thread -Cunsafe-allow-abi-mismatch=sanitizer a.rs -o out"
	for _, c := range []struct {
		line, compiler        string
		runtime, instrumented bool
	}{
		{"gcc a.c -o out", "gcc-", false, false},
		{"gcc -fsanitize=thread a.c -o out", "gcc-", true, true},
		{"gcc -fsanitize=thread -static-libtsan -O2 -fcf-protection a.c -o out", "gcc-", true, true},
		{"gcc -c a.c; gcc -fsanitize=thread a.o -o out", "gcc-", true, false},
		{"gcc -c a.c; gcc -fsanitize=thread -static-libtsan a.o -o out", "gcc-", true, false},
		{"clang -fsanitize=thread a.c -o out", "clang-", true, true},
		{"clang -fsanitize=thread -O2 -no-pie -fno-pie a.c -o out", "clang-", true, true},
		{"clang -fsanitize=thread -shared -fPIC a.c -o out", "clang-", true, true},
		{"clang -c a.c; clang -fsanitize=thread a.o -o out", "clang-", true, false},
		{rust, "rustc-", true, true},
		{rust + " -O", "rustc-", true, true},
	} {
		t.Run(c.line, func(t *testing.T) {
			t.Parallel()
			path := build(t, c.line+"; strip out -o out.stripped")
			for _, path := range []string{path, path + ".stripped"} {
				file := open(t, path)
				if got := file.TSan(); got.Runtime != c.runtime || got.Instrumented != c.instrumented {
					t.Errorf("%s: %+v", filepath.Base(path), got)
				}
				if got := file.Compiler(); !strings.HasPrefix(got, c.compiler) {
					t.Errorf("compiler %q, want %s", got, c.compiler)
				}
			}
		})
	}
}

func TestConstantText(t *testing.T) {
	for _, c := range []struct {
		line, want string
		known      bool
	}{
		{"gcc -fsanitize=thread -s a.c -o out", "report_bugs=0", true},
		{"gcc -fsanitize=thread -O2 -no-pie -fno-pie a.c -o out", "report_bugs=0", true},
		{"clang -fsanitize=thread a.c -o out", "report_bugs=0", true},
		{"clang -fsanitize=thread -s a.c -o out", "", false},
		{"clang -fsanitize=thread -O2 a.c -o out", "report_bugs=0", true},
		{"clang -fsanitize=thread mentions.c -Wl,--unresolved-symbols=ignore-all -o out", "", true},
		{"gcc -fsanitize=thread -static-libtsan mentions.c -o out", "", true},
		{"gcc -fsanitize=thread chosen.c -o out", "", false},
		{"clang -fsanitize=thread -O2 chosen.c -o out", "", false},
		{"gcc -fsanitize=thread built.c -o out", "", false},
	} {
		t.Run(c.line, func(t *testing.T) {
			t.Parallel()
			if text, known := open(t, build(t, c.line)).ConstantText("__tsan_default_options"); text != c.want || known != c.known {
				t.Errorf("got %q, %v; want %q, %v", text, known, c.want, c.known)
			}
		})
	}
}

func TestSanitizers(t *testing.T) {
	for line, want := range map[string]string{
		"gcc mentions.c -o out":                                               "",
		"gcc -s -fsanitize=thread a.c -o out":                                 "ThreadSanitizer",
		"gcc -c a.c; gcc -s -fsanitize=thread a.o -o out":                     "ThreadSanitizer",
		"gcc -s -fsanitize=address -static-libasan a.c -o out":                "AddressSanitizer",
		"gcc -s -fsanitize=leak a.c -o out":                                   "LeakSanitizer",
		"gcc -s -fsanitize=undefined -static-libubsan a.c -o out":             "UndefinedBehaviorSanitizer",
		"clang -s -fsanitize=thread a.c -o out":                               "ThreadSanitizer",
		"clang -s -fsanitize=memory a.c -o out":                               "MemorySanitizer",
		"clang -s -fsanitize=undefined -fsanitize-minimal-runtime a.c -o out": "UndefinedBehaviorSanitizer",
		"clang --target=arm64-apple-macos -fsanitize=thread -c a.c -o out":    "ThreadSanitizer",
		"clang --target=arm64-apple-macos -c a.c -o out":                      "",
		"go build -race -ldflags='-s -w' -o out main.go":                      "Go race detector",
		"go build -o out main.go":                                             "",
		"GOOS=windows CGO_ENABLED=0 go build -ldflags='-s -w' -o out main.go": "",
	} {
		t.Run(line, func(t *testing.T) {
			t.Parallel()
			got, err := binaries.Sanitizers(build(t, line))
			if err != nil || strings.Join(got, ", ") != want {
				t.Errorf("got %q, %v; want %q", got, err, want)
			}
		})
	}
}

func TestSanitizersIgnoresTheNamesInThisPackage(t *testing.T) {
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	got, err := binaries.Sanitizers(self)
	if got = slices.DeleteFunc(got, func(name string) bool { return name == "Go race detector" }); err != nil || len(got) > 0 {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestSanitizersRefusesWhatItCannotExamine(t *testing.T) {
	for line, cause := range map[string]string{
		"true":                             "no such file",
		"mkdir out":                        "not a regular file",
		": >out":                           "not an ELF, Mach-O or PE binary",
		"echo '#!/bin/sh' >out":            "not an ELF, Mach-O or PE binary",
		"echo MZ is how this starts >out":  "damaged",
		"gcc a.c; gzip <a.out >out":        "not an ELF, Mach-O or PE binary",
		"gcc a.c; head -c 9000 a.out >out": "damaged",
		"gcc a.c; objcopy --only-keep-debug a.out out": "only debug information",
	} {
		t.Run(line, func(t *testing.T) {
			t.Parallel()
			if _, err := binaries.Sanitizers(build(t, line)); err == nil || !strings.Contains(err.Error(), cause) {
				t.Errorf("got %v, want an error with %q", err, cause)
			}
		})
	}
}
