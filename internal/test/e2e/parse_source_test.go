package e2e

import (
	"strings"
	"testing"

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
