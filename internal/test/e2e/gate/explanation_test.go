package gate_test

import (
	"path/filepath"
	"testing"

	"github.com/racedesk/racedesk/internal/test/testenv"
	"github.com/racedesk/racedesk/triage"
)

func TestGoRaceIsExplained(t *testing.T) {
	t.Parallel()
	runRows(t, []row{{
		name: "a lock is dropped", files: goModule(twiceTest, "store/tally.go", totalCode("Add", totalLock)), change: pairs("store/tally.go", totalCode("Add", "")),
		flags: []string{"--base", "base"}, command: goTest(), want: codes(triage.CodeFinding),
		check: func(t *testing.T, got outcome) {
			wantText(t, got.Stdout+got.Stderr, "global `total`", "with no lock", "removed the `mu.Lock` that was at `store/tally.go:11`")

			elsewhere, log := testenv.Command{Dir: t.TempDir()}, filepath.Join(got.out, "output.log")
			parsed := elsewhere.MustRun(t, testenv.Binary(t), "parse", "--format", "json", "--source", got.repo.Dir, log)
			wantText(t, parsed, `"variable": "total"`, `"locks": []`)
			if refused := elsewhere.Run(t, testenv.Binary(t), "parse", "--source", log, log); refused.Status != 2 {
				t.Errorf("--source took a file: status %d\n%s", refused.Status, refused.Stderr)
			}
		},
	}})
}
