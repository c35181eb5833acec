package diff

import (
	"strings"
	"testing"
)

func TestClassify(t *testing.T) {
	bases := map[string]string{
		"a.go":   "package a\n\nTOP\nfunc Put() {\n\tBODY\n\tn++\n}\n",
		"a.cpp":  "TOP\nvoid put() {\n  BODY\n  n++;\n}\n",
		"a.rs":   "TOP\nfn put() {\n    BODY\n    n += 1;\n}\n",
		"A.java": "TOP\nclass A {\n  void put() {\n    BODY\n    n++;\n  }\n}\n",
		"a.py":   "TOP\ndef put():\n    BODY\n    n += 1\n",
	}
	for _, test := range []struct {
		path, old, top, body string
		sleeps, more         bool
	}{
		{"a.go", "", "", "// a remark", false, false},
		{"a.go", "", `import "time"`, "time.Sleep(time.Second)", true, false},
		{"a.go", "time.Sleep(1)", "", "time.Sleep(9)", true, false},
		{"a.go", "time.Sleep(1)", "", "", false, true},
		{"a.go", "", "import (\n\t\"time\"\n)\nconst pause = 5 * time.Second", "<-time.After(pause)", true, false},
		{"a.go", "", "func settle() { time.Sleep(5) }", "settle()", true, false},
		{"a.go", "", "", "for i := 0; i < 9; i++ {\n\t\truntime.Gosched()\n\t}", true, false},
		{"a.go", "", "", "for !ready.Load() {\n\t\ttime.Sleep(1)\n\t}", true, true},
		{"a.go", "", "", "time.Sleep(1)\n\tmu.Lock()", true, true},
		{"a.go", "time.Sleep(1)", "", "time.Sleep(1)\n\tmu.Lock()", false, true},
		{"a.go", "mu.Unlock()\n\tyield(n)", "", "yield(n)\n\tmu.Unlock()", false, true},
		{"a.cpp", "", "#include <chrono>", "std::this_thread::sleep_for(std::chrono::milliseconds(5));", true, false},
		{"a.cpp", "", "#include <mutex>", "std::lock_guard lock(m);", false, true},
		{"a.rs", "", "use std::time::Duration;", "std::thread::sleep(Duration::from_millis(1));", true, false},
		{"A.java", "", "", "try { Thread.sleep(5); } catch (InterruptedException e) { return; }", true, false},
		{"a.py", "", "import time", "time.sleep(0.1)  # let it settle", true, false},
		{"a.py", "", "", "lock.acquire()", false, true},
	} {
		old := []byte(strings.NewReplacer("TOP", "", "BODY", test.old).Replace(bases[test.path]))
		text := []byte(strings.NewReplacer("TOP", test.top, "BODY", test.body).Replace(bases[test.path]))
		file := &File{Path: test.path, OldPath: test.path, Text: text, OldText: old, hunks: []hunk{{1, countLines(old), 1, countLines(text)}}}
		if sleeps, more := file.Classify(); sleeps != test.sleeps || more != test.more {
			t.Errorf("sleeps %t and more %t for\n%s", sleeps, more, text)
		}
	}
}

func TestWithoutAddedSleeps(t *testing.T) {
	for _, test := range []struct{ path, old, added, want string }{
		{"a.go", "package a\n\nfunc f() { time.Sleep(1) }\n", "func g() { time.Sleep(a + b); <-time.After(c) }\n",
			"func g() { time.Sleep(0*(a + b)); <-time.After(0*(c)) }\n"},
		{"a.cpp", "int n;\n", "void f() { sleep_for(\n  ms(5)); nanosleep(&t, 0); }\n", "void f() { sleep_for(\n  0*(ms(5))); nanosleep(&t, 0); }\n"},
		{"a.py", "def f():\n", "    time.sleep(0.1)\n", "    time.sleep(0*(0.1))\n"},
		{"a.rs", "fn f() {}\n", "fn g() { pool.sleep(); }\n", "fn g() { pool.sleep(); }\n"},
	} {
		old, text := []byte(test.old), []byte(test.old+test.added)
		file := &File{Path: test.path, OldPath: test.path, Text: text, OldText: old, hunks: []hunk{{1, countLines(old), 1, countLines(text)}}}
		if got, found := file.WithoutAddedSleeps(); string(got) != test.old+test.want || found != (test.want != test.added) {
			t.Errorf("%s: %t\n%s", test.path, found, got)
		}
	}
}

func TestLosesAssertions(t *testing.T) {
	for body, want := range map[string]bool{"// assert_eq!(n.load(), 2);": true, "assert!(*n.lock() == 2);": false} {
		file := &File{Path: "a.rs", OldPath: "a.rs", OldText: []byte("fn f() {\nassert_eq!(n.load(), 2);\n}"), Text: []byte("fn f() {\n" + body + "\n}")}
		if file.hunks = []hunk{{2, 2, 2, 2}}; file.LosesAssertions() != want {
			t.Errorf("%s: want %t", body, want)
		}
	}
}
