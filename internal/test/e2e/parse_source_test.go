package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/racedesk/racedesk/internal/test/testenv"
)

func TestParseRedactsTheSourceThatItShows(t *testing.T) {
	dir := t.TempDir()
	testenv.WriteFiles(t, dir, map[string]string{
		".racedesk.yaml": "redact:\n  - 'acme-[0-9]+'\n",
		"a.c":            "char *key, *url;\nvoid set(void) {\n  key = \"acme-4711\"; // password=" + "sesame\n}\n",
		"job.log": "WARNING: ThreadSanitizer: data race (pid=1)\n  Write of size 8 at 0x10 by main thread:\n    #0 set /ci/a.c:3 (a+0x1)\n\n" +
			"  Previous write of size 8 at 0x10 by thread T1:\n    #0 set /ci/a.c:3 (a+0x1)\n\nSUMMARY: ThreadSanitizer: data race /ci/a.c:3 in set\n",
	})
	for _, format := range []string{"text", "json"} {
		out := expectCLI(t, testenv.Command{Dir: dir}, "parse --source . --format "+format+" job.log", 0, "key = ").Stdout
		if strings.Contains(out, "4711") || strings.Contains(out, "sesame") {
			t.Error(out)
		}
	}
}

func TestParseNamesNothingFromSourceThatWasEditedSince(t *testing.T) {
	dir := t.TempDir()
	stack := "    #0 set " + filepath.Join(dir, "a.c") + ":3 (a+0x1)\n\n"
	testenv.WriteFiles(t, dir, map[string]string{
		"a.c": "long sold, left;\nvoid set(void) {\n  sold = 1;\n}\n",
		"job.log": strings.Repeat("WARNING: ThreadSanitizer: data race (pid=1)\n  Write of size 8 at 0x10 by main thread:\n"+stack+
			"  Previous write of size 8 at 0x10 by thread T1:\n"+stack+"SUMMARY: ThreadSanitizer: data race\n", 2),
	})
	if err := os.Chtimes(filepath.Join(dir, "job.log"), time.Time{}, time.Now().Add(-time.Hour)); err != nil {
		t.Fatal(err)
	}
	got := expectCLI(t, testenv.Command{Dir: dir}, "parse --source . job.log", 0, "data race: set")
	if strings.Contains(got.Stdout, "sold") || strings.Count(got.Stderr, "a.c has changed since job.log was made") != 1 {
		t.Errorf("%s\n%s", got.Stdout, got.Stderr)
	}
}
