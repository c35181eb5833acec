package gobuild

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestGCFlagsRepeatWhatTheyDisplace(t *testing.T) {
	plan := Plan{Root: "/shop", Files: []File{{Path: "a/a.go", Package: "example.com/shop/a"}, {Path: "b/b.go", Package: "example.com/shop/b"}}}
	got := map[string]string{}
	for _, value := range plan.GCFlags([]string{"all=-N -l", "./b/...=-l", "os/...=-m"}, "/shop") {
		pattern, flags := SplitGCFlags(value)
		got[pattern], _, _ = strings.Cut(flags, " "+FlagPrefix)
	}
	for pattern, want := range map[string]string{"example.com/shop/a": "-N -l", "example.com/shop/b": "-l", "testing": "-N -l", "os/exec": "-m"} {
		if got[pattern] != want {
			t.Errorf("%s gets %q, want %q", pattern, got[pattern], want)
		}
	}
}

func TestCountersOfAnUnknownShapeAreNotCalledHidden(t *testing.T) {
	for body, hidden := range map[string]bool{
		"_cover_atomic_.AddUint32(&goCover_ab__0[3], 1)": true,
		"_cover_atomic_.AddUint32(&goCover_ab__0[3], 2)": false,
		"count(&goCover_ab__0[3])":                       false,
	} {
		dir := t.TempDir()
		for name, text := range map[string]string{
			"a.go": "package a\n\nvar goCover_ab__0 [4]uint32\n\nfunc F() { " + body + " }\n", "cfg": `{"CounterPrefix": "goCover_ab_"}`,
			// This compiler's object is its input.
			"compile": "#!/bin/sh\nfor arg do case $arg in *.go) cat \"$arg\" ;; esac; done >\"$2\"\n",
		} {
			if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o700); err != nil {
				t.Fatal(err)
			}
		}
		object := filepath.Join(dir, "a.a")
		args := []string{filepath.Join(dir, "compile"), "-o", object, "-race", "-coveragecfg=" + filepath.Join(dir, "cfg"), filepath.Join(dir, "a.go")}
		if ended, err := (Plan{}).Tool(nil, args, os.Environ()); err != nil || ended.Status != 0 {
			t.Fatal(ended, err)
		}
		if code, _ := os.ReadFile(object); CountersHidden(code) != hidden || len(code) == 0 {
			t.Errorf("%s: hidden is %t in:\n%s", body, !hidden, code)
		}
	}
}

func TestALinkerThatRefusesTheAtomicAddIsAskedAgain(t *testing.T) {
	link := filepath.Join(t.TempDir(), "link")
	script := "#!/bin/sh\n[ \"$1\" = -checklinkname=0 ] && exit\necho \"link: shop: invalid reference to $2\"; exit 1\n"
	if err := os.WriteFile(link, []byte(script), 0o700); err != nil {
		t.Fatal(err)
	}
	for symbol, want := range map[string]int{"internal/runtime/atomic.Xadd": 0, "runtime.ofTheUsers": 1} {
		if ended, err := (Plan{}).Tool(nil, []string{link, "-o", symbol}, os.Environ()); err != nil || ended.Status != want {
			t.Errorf("%s: status %d, error %v", symbol, ended.Status, err)
		}
	}
}
