// Package testenv gives tests the real tools and the real racedesk binary.
package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"
)

// Tool returns the path of the first of the named programs that is installed. With none, the
// test is skipped, except in CI, where it fails. Under -short, any but git skips it too.
func Tool(t testing.TB, names ...string) string {
	t.Helper()
	skipSlowProgram(t, names[0])
	for _, name := range names {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	Missing(t, names[0]+" is not installed")
	return ""
}

// SkipIfShort skips the test under -short. The reason says what is slow about it.
func SkipIfShort(t testing.TB, reason string) {
	t.Helper()
	if testing.Short() {
		t.Skip("skipped under -short: it " + reason)
	}
}

func skipSlowProgram(t testing.TB, program string) {
	t.Helper()
	if name := filepath.Base(program); name != "git" {
		SkipIfShort(t, "runs "+name)
	}
}

// Missing skips the test for the given reason, except in CI, where it fails.
func Missing(t testing.TB, reason string) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatalf("%s, and nothing is skipped in CI: .ci/run must install it", reason)
	}
	t.Skip(reason)
}

// Clang returns the C++ driver of clang.
func Clang(t testing.TB) string {
	t.Helper()
	return Tool(t, "clang++-19", "clang++")
}

// Chromium returns the browser.
func Chromium(t testing.TB) string {
	t.Helper()
	return Tool(t, "chromium", "chromium-browser", "google-chrome")
}

// Root returns the root of the racedesk checkout.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..", "..")
}

// CacheDir returns a folder that outlives the test, for builds too slow to repeat, such as
// cargo's of Loom.
func CacheDir(t testing.TB, name string) string {
	t.Helper()
	base, err := os.UserCacheDir()
	if err != nil {
		return t.TempDir()
	}
	dir := filepath.Join(base, "racedesk-tests", name)
	if err := os.MkdirAll(dir, 0o750); err != nil {
		t.Fatal(err)
	}
	return dir
}
