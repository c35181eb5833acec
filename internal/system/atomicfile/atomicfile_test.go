//go:build unix

package atomicfile

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func expect(t *testing.T, path, content string, filesBeside int) {
	t.Helper()
	got, err := os.ReadFile(path)
	entries, listErr := os.ReadDir(filepath.Dir(path))
	if must(t, err, listErr); string(got) != content || len(entries) != 1+filesBeside {
		t.Errorf("it holds %q, and its folder %v", got, entries)
	}
}

func TestWriteKeepsLinkAndModeAndRemovesLeftovers(t *testing.T) {
	dir := t.TempDir()
	link, file := filepath.Join(dir, "link"), filepath.Join(dir, "rules")
	must(t, os.Symlink("rules", link), Write(link, []byte("one")), os.Chmod(file, 0o660),
		os.WriteFile(filepath.Join(dir, ".rules.partial-1"), nil, 0o600), Write(link, []byte("two")))
	expect(t, file, "two", 1)
	if info, err := os.Stat(file); err != nil || info.Mode() != 0o660 {
		t.Errorf("got %v, %v", info, err)
	}
}

func TestFailedWriteChangesNothing(t *testing.T) {
	file := filepath.Join(t.TempDir(), "rules")
	var usual syscall.Rlimit
	must(t, Write(file, []byte("one")), syscall.Getrlimit(syscall.RLIMIT_FSIZE, &usual))
	must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 1 << 20, Max: usual.Max}))
	err := Write(file, make([]byte, 2<<20))
	must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &usual))
	if !errors.Is(err, syscall.EFBIG) {
		t.Errorf("got %v", err)
	}
	expect(t, file, "one", 0)
}
