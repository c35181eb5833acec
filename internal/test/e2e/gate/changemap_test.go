package gate_test

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/racedesk/racedesk/internal/test/testenv"
	"github.com/racedesk/racedesk/triage"
)

const tallySource = `package tally

import "sync"

var (
	mu sync.Mutex
	n  int
)

func Add(by int) bool {
	mu.Lock()
	defer mu.Unlock()
	if by < 0 {
		return false
	}
	n += by
	return true
}

func Reset() {
	mu.Lock()
	defer mu.Unlock()
	n = 0
}
`

const tallyTest = `package app

import (
	"testing"

	"example.com/shop/tally"
)

func TestAdd(t *testing.T) { tally.Add(1) }

func TestOther(t *testing.T) {
}
`

// tallyModule is a module in dir whose tally package is reached only from another package's test.
func tallyModule(dir string, extra map[string]string) map[string]string {
	files := map[string]string{
		dir + "go.mod": "module example.com/shop\n\ngo 1.24\n", dir + "tally/tally.go": tallySource, dir + "app/app_test.go": tallyTest,
	}
	maps.Copy(files, extra)
	return files
}

func tallyEdit(old, now string) map[string]string {
	return map[string]string{"tally/tally.go": strings.Replace(tallySource, old, now, 1)}
}

func withPolicy(files map[string]string, policy string) map[string]string {
	files = maps.Clone(files)
	files[".racedesk.yaml"] = policy
	return files
}

func packetSays(parts ...string) func(*testing.T, outcome) {
	return func(t *testing.T, got outcome) { wantText(t, got.packet, parts...) }
}

var (
	sinceBase = []string{"--base", "base"}
	tallyJob  = []string{"go", "test", "-race", "-vet=off", "./..."}
)

func TestGoChangeMap(t *testing.T) {
	t.Parallel()
	files, notReached := tallyModule("", nil), codes(triage.CodeChangeNotReached)
	reached, unreached := tallyEdit("n += by", "n += 2 * by"), tallyEdit("n = 0", "n = 1")
	runRows(t, []row{
		{name: "a changed function is never entered", files: files, change: unreached, flags: sinceBase, command: tallyJob,
			want: notReached, check: packetSays("tally/tally.go:23")},
		{name: "a lock is removed from a function that is never entered", files: files, flags: sinceBase, command: tallyJob,
			change: tallyEdit("mu.Lock()\n\tdefer mu.Unlock()\n\tn = 0", "n = 0"), want: notReached},
		{name: "an error branch near a lock is only listed", files: files, flags: sinceBase, command: tallyJob,
			change: tallyEdit("return false", "return by == -1"), check: func(t *testing.T, got outcome) {
				if files := got.record.Change.Files; len(files) != 1 || len(files[0].NotRan) != 1 {
					t.Errorf("got %+v, want one line that did not run", files)
				}
			}},
		{name: "a script in a subfolder reaches it from another package", flags: sinceBase,
			files:  tallyModule("my shop/", nil),
			change: map[string]string{"my shop/tally/tally.go": reached["tally/tally.go"]},
			script: "cd 'my shop' && go test -race -vet=off ./app", check: func(t *testing.T, got outcome) {
				if files := got.record.Change.Files; len(files) != 1 || len(files[0].Ran) != 1 {
					t.Errorf("got %+v, want one line that ran", files)
				}
			}},
		{name: "a waiver lifts the gap and is flagged", files: files, flags: sinceBase, command: tallyJob,
			change: withPolicy(unreached, "waivers: [{function: Reset, reason: only operators reset it}]"),
			check: func(t *testing.T, got outcome) {
				wantText(t, got.packet, "only operators reset it")
				if gaps := got.record.Change.Gaps; len(gaps) != 1 || !gaps[0].WaiverAdded {
					t.Errorf("got %+v, want one gap with an added waiver", gaps)
				}
			}},
		{name: "a change cannot drop the demand for a map", command: tallyJob, want: notReached,
			files: withPolicy(files, "require_change_map: true"), change: withPolicy(unreached, "require_change_map: false"),
			before: func(t *testing.T, repo testenv.Repo) { repo.Git(t, "update-ref", "refs/remotes/origin/HEAD", "base") }},
		{name: "a shallow clone has no merge base", files: files, change: reached, flags: sinceBase, command: tallyJob,
			before: func(t *testing.T, repo testenv.Repo) {
				// A base that is the parent of HEAD is found even at depth 1.
				repo.Commit(t, nil)
				if err := os.WriteFile(filepath.Join(repo.Dir, ".git", "shallow"), []byte(repo.Git(t, "rev-parse", "HEAD")+"\n"), 0o600); err != nil {
					t.Fatal(err)
				}
			}, want: notReached, check: packetSays("fetch-depth: 0")},
	})
}

const gaugeSource = `#include <pthread.h>
static pthread_mutex_t mu = PTHREAD_MUTEX_INITIALIZER;
static int level;
void *raise_level(void *unused) {
  pthread_mutex_lock(&mu);
  level += 1;
  pthread_mutex_unlock(&mu);
  return unused;
}
void drain(void) {
  level = 0;
}
int main(void) {
  pthread_t other;
  pthread_create(&other, 0, raise_level, 0);
  raise_level(0);
  return pthread_join(other, 0);
}
`

const gaugeJob = "gcc -g -fsanitize=thread -pthread gauge.c -o gauge && ./gauge"

func gaugeEdit(old, now string) map[string]string {
	return map[string]string{"gauge.c": strings.Replace(gaugeSource, old, now, 1)}
}

func TestLCOVChangeMap(t *testing.T) {
	t.Parallel()
	files, tools, notReached := gaugeEdit("", ""), []string{"gcc", "lcov"}, codes(triage.CodeChangeNotReached)
	flags := []string{"--base", "base", "--lcov", "coverage.info"}
	cover := func(t *testing.T, repo testenv.Repo) {
		testenv.Command{Dir: repo.Dir}.MustRun(t, "sh", "-c",
			"gcc --coverage -pthread gauge.c -o covered && ./covered && lcov --capture --directory . --output-file coverage.info")
	}
	reached := gaugeEdit("+= 1", "+= 2")
	runRows(t, []row{
		{name: "the changed line ran", tools: tools, files: files, change: reached, before: cover, flags: flags, script: gaugeJob},
		{name: "the changed line never ran", tools: tools, files: files, change: gaugeEdit("level = 0", "level = 1"),
			before: cover, flags: flags, script: gaugeJob, want: notReached, check: packetSays("gauge.c:11")},
		{name: "no LCOV file is named", tools: tools, files: files, change: reached, flags: sinceBase, script: gaugeJob,
			want: notReached, check: packetSays("no LCOV file")},
		{name: "the LCOV file is missing", tools: tools, files: files, change: reached, flags: flags, script: gaugeJob,
			want: notReached, check: packetSays("coverage.info", "no such file")},
		{name: "a comment needs no LCOV file", tools: tools, files: files, change: gaugeEdit("level = 0;", "level = 0; /* Empty. */"),
			flags: sinceBase, script: gaugeJob},
	})
}
