package exclusions

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/racedesk/racedesk/internal/checkout/diff"
	"github.com/racedesk/racedesk/internal/checkout/git"
	"github.com/racedesk/racedesk/internal/test/testenv"
	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/triage"
)

// check scans a change, written as files in which a line that starts with + is added and one that
// starts with - is removed.
func check(t *testing.T, detector parsers.Detector, files map[string]string, reported []triage.Exclusion, want string) {
	t.Helper()
	base, head := map[string]string{}, map[string]string{}
	for name, text := range files {
		for line := range strings.Lines(text) {
			if line[0] != '+' {
				base[name] += strings.TrimPrefix(line, "-")
			}
			if line[0] != '-' {
				head[name] += strings.TrimPrefix(line, "+")
			}
		}
	}
	repo := &git.Repo{Root: testenv.NewRepo(t, base).Dir}
	testenv.WriteFiles(t, repo.Root, head)
	change, err := diff.Load(t.Context(), repo, "HEAD")
	if err != nil {
		t.Fatal(err)
	}
	found, err := Start(t.Context(), Input{Root: repo.Root, Repo: repo, Change: change}).Finish([]parsers.Detector{detector}, reported)
	if err != nil {
		t.Fatal(err)
	}
	got := "\n"
	for _, e := range found {
		got += strings.TrimSpace(fmt.Sprintf("%s:%d %s %s | %s", e.Path, e.Line, e.Kind, e.Name, e.Concern)) + "\n"
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func skipped(dir string, names ...string) []triage.Exclusion {
	var list []triage.Exclusion
	for _, name := range names {
		list = append(list, triage.Exclusion{Kind: triage.ExcludedBySkip, Name: name, Path: dir})
	}
	return list
}

func TestGoSource(t *testing.T) {
	check(t, parsers.GoRace, map[string]string{
		"added.go":     "+//go:build linux && !(race || msan)\n\npackage p\n",
		"commented.go": "//go:build !race\n\npackage p\n+// Words.\n",
		"edited.go":    "// +build !race\n\npackage p\n+var x int\n",
		"harmless.go":  "+//go:build race || !trace\n\npackage p\n+//go:build !race\n+const s = `\n+//go:norace\n+`\n+func f() {}\n",
		"norace.go":    "package p\n//go:norace\nfunc old() {}\n+//go:norace\n\nfunc (*T) now() {}\n//go:norace\nfunc edited() {\n-\told()\n}\n",
		"vendor/v.go":  "+//go:build !race\n+\n+package v\n",
		"other.c":      "+__attribute__((no_sanitize_thread)) void f() {}\n",
	}, nil, `
added.go:1 build-tag added.go | this change adds it
commented.go:1 build-tag commented.go |
edited.go:1 build-tag edited.go | it covers changed code
norace.go:2 norace old |
norace.go:4 norace (*T).now | this change adds it
norace.go:7 norace edited | it covers changed code
`)
}

func TestGoSkips(t *testing.T) {
	check(t, parsers.GoRace, map[string]string{
		"p/p.go":      "package p\nfunc Put() {\n+\tprintln()\n}\n",
		"q/q_test.go": "package q\nfunc TestOld(t *T) {\n+\tt.Skip()\n}\n",
		"p/p_test.go": `package p
func TestOld(t *T) { t.Skip() }
func TestAdded(t *T) {
+	t.Run("a", func(t *T) { t.SkipNow() })
}
func TestPut(t *T) { t.Skip(); Put() }
func TestHelped(t *T) { setUp(t) }
func setUp(t *T) {
+	t.Skip()
}
`,
	}, skipped("p", "TestOld", "TestAdded/a", "TestPut", "TestHelped", "TestUnknown"), `
p/p_test.go:2 skipped-test TestOld |
p/p_test.go:3 skipped-test TestAdded/a | this change adds it
p/p_test.go:6 skipped-test TestPut | it covers changed code: Put
p/p_test.go:7 skipped-test TestHelped | it covers changed code: setUp
p:0 skipped-test TestUnknown |
`)
}

func TestAttributes(t *testing.T) {
	check(t, parsers.TSan, map[string]string{
		"base.h": `#if __has_attribute(no_sanitize_thread)
#define RAW __attribute__((no_sanitize("thread")))
#endif
#define WITHOUT(x) __attribute__((no_sanitize(x)))
-#define HOT
+#define HOT __attribute__((disable_sanitizer_instrumentation))
int declared(void) RAW;
`,
		"wrap.h": "#define FAST inline RAW\n",
		"use.cc": `FAST int old() { return 1; }
+FAST
int now() { return 1; }
HOT void hot() {}
WITHOUT("thread") void edited() {
+  old();
}
+WITHOUT("address") void other() { "no_sanitize_thread"; } // RAW
int declared(void) {
+  return 2;
}
#pragma clang attribute push(__attribute__((no_sanitize("thread"))), apply_to = function)
void inside() {}
#pragma clang attribute pop
+void outside() {}
`,
		"lib.rs": "+#[cfg_attr(tsan, sanitize(thread = \"off\"))]\nfn a() {}\n#[no_sanitize(thread)]\nmod m {\n+fn b() {}\n}\n+#[no_sanitize(address)]\nfn c() {}\n",
	}, nil, `
base.h:6 no-sanitize declared | it covers changed code
lib.rs:1 no-sanitize a | this change adds it
lib.rs:3 no-sanitize lib.rs | it covers changed code
use.cc:1 no-sanitize old |
use.cc:2 no-sanitize now | this change adds it
use.cc:4 no-sanitize hot | this change adds it
use.cc:5 no-sanitize edited | it covers changed code
use.cc:12 no-sanitize use.cc |
`)
}

func TestIgnoreLists(t *testing.T) {
	check(t, parsers.TSan, map[string]string{
		"CMakeLists.txt": `add_compile_options(-fsanitize-ignorelist=${CMAKE_SOURCE_DIR}/ci/quiet.txt)
+add_compile_options("-fsanitize-blacklist=$(ROOT)/late.txt")
+set_source_files_properties(a.cc PROPERTIES COMPILE_OPTIONS -fno-sanitize=thread)
+# -fno-sanitize=all
`,
		"ci/quiet.txt": "# fun:comment\nsrc:third_party/*\nsrc:*/ring.cc\nfun:_ZN4Ring4pushEi\nfun:*pop*\n+fun:peek\n[address]\n+fun:*\n",
		"late.txt":     "fun:late\n",
		"src/ring.cc":  "void Ring::push(int) {\n+  grow();\n}\nvoid Ring::pop() {}\n",
	}, nil, `
CMakeLists.txt:3 no-sanitize -fno-sanitize=thread | this change adds it
ci/quiet.txt:2 ignore-list src:third_party/* |
ci/quiet.txt:3 ignore-list src:*/ring.cc | it covers changed code
ci/quiet.txt:4 ignore-list fun:_ZN4Ring4pushEi | it covers changed code
ci/quiet.txt:5 ignore-list fun:*pop* |
ci/quiet.txt:6 ignore-list fun:peek | this change adds it
late.txt:1 ignore-list fun:late | this change adds it
`)
}

func TestNativeSkips(t *testing.T) {
	check(t, parsers.TSan, map[string]string{
		"a_test.cc": "TEST_P(Ring, Old) { GTEST_SKIP(); }\nTEST(Ring, Now) {\n+  GTEST_SKIP();\n}\n-TEST(Ring, Off) {}\n+TEST(Ring, DISABLED_Off) {}\n",
		"lib.rs":    "mod tests {\n#[test]\n#[ignore]\nfn old() {}\n#[test]\n+#[ignore]\nfn now() {}\n}\n",
	}, skipped("", "Sizes/Ring.Old/0", "Ring.Now", "ring::tests::old", "tests::now"), `
a_test.cc:1 skipped-test Sizes/Ring.Old/0 |
a_test.cc:2 skipped-test Ring.Now | this change adds it
lib.rs:4 skipped-test ring::tests::old |
lib.rs:7 skipped-test tests::now | this change adds it
a_test.cc:5 skipped-test Ring.DISABLED_Off | this change adds it
`)
}

func TestExclusionsAreListedWithoutARepository(t *testing.T) {
	dir := t.TempDir()
	testenv.WriteFiles(t, dir, map[string]string{"a.go": "//go:build !race\n\npackage a\n"})
	option := triage.Exclusion{Kind: triage.ExcludedByOption, Name: "io_sync=2", Concern: "it hides races"}
	got, err := Start(t.Context(), Input{Root: dir}).Finish([]parsers.Detector{parsers.GoRace}, []triage.Exclusion{option})
	want := []triage.Exclusion{option, {Kind: triage.ExcludedByBuildTag, Name: "a.go", Path: "a.go", Line: 1}}
	if diff := cmp.Diff(want, got); diff != "" || err != nil {
		t.Error(diff, err)
	}
}
