package valgrind

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const misuse = `==7== Command: ./till pass\<word
==7== Thread #1 unlocked a not-locked lock at 0x10C060
==7==    at 0x4849A8C: main (till.c:3)
==7== ERROR SUMMARY: 1 errors from 1 contexts (suppressed: 0 from 0)
`

func fileWith(t *testing.T, text string) *os.File {
	t.Helper()
	path := filepath.Join(t.TempDir(), "v.log")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	file := openPlain(path)
	t.Cleanup(func() { _ = file.Close() })
	return file
}

func TestAnErrorThatIsNoRaceIsNoLostReport(t *testing.T) {
	_, tail, _ := strings.Cut(misuse, "\n")
	for text, want := range map[string]bool{misuse: true, tail: false} {
		seen := reading{reports: map[string]bool{}, processes: map[int]*signs{}}
		if _, err := seen.add(fileWith(t, text)); err != nil || seen.processes[7].whole() != want {
			t.Errorf("whole is not %v (%v) for\n%s", want, err, text)
		}
	}
}

func TestAProgramsArgumentsAreNotCopied(t *testing.T) {
	var log strings.Builder
	if err := (&source{file: fileWith(t, misuse)}).copyTo(&log); err != nil || strings.Contains(log.String(), "word") || !strings.Contains(log.String(), "till.c:3") {
		t.Errorf("got %v:\n%s", err, &log)
	}
}
