package gate_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/racedesk/racedesk/internal/test/testenv"
)

// reuseFiles has a package for each way in which a run can depend on more than its binary.
func reuseFiles() map[string]string {
	test := func(name, imports, body string) string {
		return "package " + name + "\n\nimport (\n\t\"testing\"\n" + imports + "\n)\n\nfunc TestIt(t *testing.T) {\n" + body + "\n}\n"
	}
	return goModule(`func TestMaybe(t *testing.T) { if os.Getenv("COLLIDE") != "" { collide() } }`,
		"config/config.go", "package config\n\nimport \"os\"\n\nvar Mode = os.Getenv(\"MODE\")\n\nfunc Name() string { return Mode }\n",
		"early/a_test.go", test("early", `"example.com/shop/config"`, "t.Log(config.Name(), t.TempDir())"),
		"file/a_test.go", test("file", `"os"`, `t.Chdir("testdata"); _, _ = os.ReadFile("prices.txt")`), "file/testdata/prices.txt", "tea 3",
		"child/a_test.go", test("child", `"os/exec"`, `_ = exec.Command("true").Run()`),
		"eater/a_test.go", test("eater", `"os"`, `_, _ = os.ReadFile("../eater/job"); _ = os.Remove("job")`), "eater/job", "one",
	)
}

func TestReuseSkipsOnlyWhatIsTheSame(t *testing.T) {
	t.Parallel()
	repo, cache := testenv.NewRepo(t, reuseFiles()), t.TempDir()
	goCache := strings.TrimSpace(testenv.Command{}.MustRun(t, "go", "env", "GOCACHE"))
	step := func(what string, status int, reused string, env []string, flags ...string) outcome {
		t.Helper()
		// A file that is as new as the run may have been written by it.
		time.Sleep(50 * time.Millisecond)
		got := outcome{repo: repo, out: filepath.Join(t.TempDir(), "out")}
		env = append(env, "XDG_CACHE_HOME="+cache, "GOCACHE="+goCache, "GORACE=atexit_sleep_ms=0")
		args := slices.Concat([]string{"run", "--reuse", "--out", got.out, "--", "go", "test", "-race", "-vet=off"}, flags, []string{"./..."})
		got.Outcome = testenv.Command{Dir: repo.Dir, Env: env}.Run(t, testenv.Binary(t), args...)
		got.readFolder(t)
		var names []string
		for _, each := range got.record.Reused {
			names = append(names, filepath.Base(each.Package))
		}
		slices.Sort(names)
		if got.Status != status || strings.Join(names, " ") != reused || got.record.Tests.Run != 5 {
			t.Fatalf("%s: status %d, reused %q and %+v; want %d, %q and 5 tests\n%s%s", what, got.Status, names, got.record.Tests, status, reused, got.Stdout, got.Stderr)
		}
		return got
	}
	first := step("the first run", 0, "", nil)
	// The same text with a new time, as after a checkout.
	testenv.WriteFiles(t, repo.Dir, map[string]string{"file/testdata/prices.txt": "tea 3"})
	warm := step("nothing changed", 0, "early file store", []string{"UNREAD=1"})
	wantText(t, warm.packet, "3 packages reused from clean runs since", "`example.com/shop/file` ran clean at", first.record.RunID)

	testenv.WriteFiles(t, repo.Dir, map[string]string{"file/testdata/prices.txt": "tea 4"})
	step("a file, and a variable that is read during initialisation", 0, "eater store", []string{"MODE=fast"})
	step("-count=1", 0, "", nil, "-count=1")
	step("a race", 1, "early eater file", []string{"MODE=fast", "COLLIDE=1"})
	step("a package that has raced", 0, "early eater file", []string{"MODE=fast"})

	profile := filepath.Join(t.TempDir(), "cover.out")
	var profiles []string
	for _, reused := range []string{"", "early eater file"} {
		step("other flags", 0, reused, nil, "-coverprofile="+profile, "-json")
		text, _ := os.ReadFile(profile)
		profiles = append(profiles, strings.Join(slices.Sorted(strings.Lines(string(text))), ""))
	}
	if profiles[0] != profiles[1] || !strings.Contains(profiles[0], "store.go") {
		t.Errorf("the profile changed:\n%s\n%s", profiles[0], profiles[1])
	}
}
