package diff

import (
	"strings"
	"testing"
)

func TestSubstance(t *testing.T) {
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
		if sleeps, more := file.Substance(); sleeps != test.sleeps || more != test.more {
			t.Errorf("sleeps %t and more %t for\n%s", sleeps, more, text)
		}
	}
}
