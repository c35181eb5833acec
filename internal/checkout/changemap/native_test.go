package changemap

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/racedesk/racedesk/internal/test/testenv"
	"github.com/racedesk/racedesk/parsers"
)

var cppStory = story{
	"include/ring.h": `#include <atomic>
#include <memory>
#include <mutex>
#define GUARD() std::lock_guard<std::mutex> guard(mu_)
using Counter = std::atomic<int>;
struct Ring {
  void run(bool fail);
  void edited();
  void stripped();
+  template <class T> void unused(T) { mu_.lock(); } // gap: a lock (never entered)
  std::mutex mu_;
  Counter size_{0};
  std::weak_ptr<int> owner_;
  int total = 0;
};
`,
	"src/ring.cc": `#include "ring.h"
static int total, limit = 3;
void Ring::run(bool fail) {
+  std::mutex local;
+  size_.store( // ran
+      1, std::memory_order_relaxed);
  if (fail) {
+    size_++; // gap: an atomic
+    (void)(limit * size_); // gap: an atomic
+    GUARD(); // gap: a lock
+    ::total += 1; // gap: the shared variable total
+    this->total = limit; // missed
+    owner_.lock(); // missed
+    throw "mu_.lock()"; // missed
  }
#ifdef NEVER
+  mu_.lock(); // gap: a lock
#endif
}
void bump(std::atomic<int>& n) {
+  n++; // gap: an atomic (never entered)
}
int shadowed(int total, int size_, int n) {
+  static int* cache = nullptr;
+  return total++ + size_ + n + *cache; // missed
}
void Ring::edited() {
  std::lock_guard<std::mutex> guard(mu_);
+  this->total = 2; // gap: a lock (never entered)
}
void Ring::stripped() {
-  std::lock_guard<std::mutex> guard(mu_);
  this->total = 3; // gap: a lock that this change removes (never entered)
}
`,
	"src/not built.c":     "+void f(void) { pthread_mutex_lock(0); } // gap: a lock (never entered)\n",
	"tests/other_test.cc": "+TEST(A, B) { std::thread t; }\n",
	"main.cc":             "#include \"ring.h\"\nint main() { Ring().run(false); }\n",
}

func TestGCC(t *testing.T) {
	t.Parallel()
	in := cppStory.input(t, parsers.TSan)
	build := testenv.Command{Dir: t.TempDir()}
	build.MustRun(t, testenv.Tool(t, "g++"), "--coverage", "-I"+in.Dir+"/include", in.Dir+"/src/ring.cc", in.Dir+"/main.cc", "-o", "covered")
	build.MustRun(t, "./covered")
	build.MustRun(t, testenv.Tool(t, "lcov"), "--capture", "--directory", ".", "--output-file", "coverage.info")
	in.LCOV = []string{filepath.Join(build.Dir, "coverage.info")}
	cppStory.check(t, Build(t.Context(), in))
}

// exportLCOV runs ./covered, which LLVM instrumented, and returns the path of its LCOV file.
func exportLCOV(t *testing.T, build testenv.Command) string {
	t.Helper()
	build.Env = []string{"LLVM_PROFILE_FILE=raw"}
	build.MustRun(t, "./covered")
	build.MustRun(t, testenv.Tool(t, "llvm-profdata-19", "llvm-profdata"), "merge", "raw", "-o", "merged")
	text := build.MustRun(t, testenv.Tool(t, "llvm-cov-19", "llvm-cov"), "export", "-format=lcov", "-instr-profile=merged", "covered")
	testenv.WriteFiles(t, build.Dir, map[string]string{"coverage.info": text})
	return filepath.Join(build.Dir, "coverage.info")
}

func TestClang(t *testing.T) {
	t.Parallel()
	in := cppStory.input(t, parsers.TSan)
	build := testenv.Command{Dir: t.TempDir()}
	build.MustRun(t, testenv.Clang(t), "-fprofile-instr-generate", "-fcoverage-mapping", "-I"+in.Dir+"/include",
		in.Dir+"/src/ring.cc", in.Dir+"/main.cc", "-o", "covered")
	in.LCOV = []string{exportLCOV(t, build)}
	cppStory.check(t, Build(t.Context(), in))
}

func TestRust(t *testing.T) {
	t.Parallel()
	rust := story{"src/lib.rs": `use std::sync::{atomic::{AtomicUsize, Ordering}, mpsc::Sender, RwLock};
static mut HITS: u32 = 0;
fn run<'a>(n: &'a AtomicUsize, table: &RwLock<u8>, tx: Sender<u8>, fail: bool) {
+    n.fetch_add(1, Ordering::SeqCst); // ran
    if fail {
+        n.store(2, Ordering::Release); // gap: an atomic
+        drop(table.write()); // gap: a lock
+        tx.send(1).unwrap(); // gap: a channel send
+        std::thread::spawn(|| ()); // gap: a thread
+        unsafe { HITS += 1 }; // gap: the shared variable HITS
+        drop((std::io::stdout().lock(), ["a.lock()"].join(","), std::cmp::Ordering::Less)); // missed
    }
}
#[cfg(test)]
mod tests {
+    fn helper() { std::thread::spawn(|| ()); }
}
`}
	in := rust.input(t, parsers.Loom)
	in.LCOV = []string{"lcov.info"}
	testenv.WriteFiles(t, in.Dir, map[string]string{
		"lcov.info": "SF:/elsewhere/crate/src/lib.rs\nDA:3,1\nDA:4,1\nDA:5,1\nDA:6,0\nDA:7,0\nDA:8,0\nDA:9,0\nDA:10,0\nDA:11,0\nDA:12,1\nend_of_record\n",
	})
	rust.check(t, Build(t.Context(), in))
}

func TestLCOVFiles(t *testing.T) {
	t.Parallel()
	in := story{"a.c": "+void f(void) { pthread_mutex_lock(0); }\n", "sub/a.c": "int a;\n"}.input(t, parsers.TSan)
	if got := Build(t.Context(), in); !strings.Contains(got.Missing, "a.c changed, and no LCOV file") {
		t.Errorf("with none named: got %+v", got)
	}
	in.LCOV = []string{"lcov.info"}
	if got := Build(t.Context(), in); !strings.Contains(got.Missing, "no such file") || !strings.Contains(got.Missing, "--lcov") {
		t.Errorf("with none written: got %+v", got)
	}
	const good = "SF:a.c\nDA:1,1\nend_of_record\n"
	for _, c := range []struct {
		text, missing string
		gaps          int
	}{
		{text: "\ufeffSF:C:\\src\\a.c\r\nDA:1,-3,checksum\r\nend_of_record"},
		{text: good + "SF:./a.c\nDA:1,0\nend_of_record\n"},
		{text: "SF:/build/sub/a.c\nDA:1,1\nend_of_record\n", gaps: 1},
		{text: "<coverage/>", missing: "another format"},
		{text: "SF:a.c\nDA:1,1\n", missing: "cut short"},
		{text: "SF:a.c\nDA:1\nend_of_record\n", missing: "line 2 is not of the form"},
		{text: good},
	} {
		testenv.WriteFiles(t, in.Dir, map[string]string{"lcov.info": c.text})
		if got := Build(t.Context(), in); len(got.Gaps) != c.gaps || (got.Missing == "") != (c.missing == "") || !strings.Contains(got.Missing, c.missing) {
			t.Errorf("%q: got %+v", c.text, got)
		}
	}
	if err := os.Chtimes(filepath.Join(in.Dir, "lcov.info"), time.Time{}, time.Now().Add(-time.Hour)); err != nil {
		t.Fatal(err)
	}
	if got := Build(t.Context(), in); !strings.Contains(got.Missing, "older than the last edit of a.c") {
		t.Errorf("with a stale file: got %+v", got)
	}
}
