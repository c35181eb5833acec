package gate_test

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/racedesk/racedesk/internal/test/testenv"
)

func testFile(name, imports, body string) string {
	return "package " + name + "\n\nimport (\n\t\"testing\"\n" + imports + "\n)\n\nfunc TestIt(t *testing.T) {\n" + body + "\n}\n"
}

// runReusing also gives the last names of the packages that were reused.
func runReusing(t *testing.T, repo testenv.Repo, cache string, env []string, command ...string) (got outcome, reused string) {
	t.Helper()
	// A file that is as new as the run may have been written by it.
	time.Sleep(50 * time.Millisecond)
	got = outcome{repo: repo, out: filepath.Join(t.TempDir(), "out")}
	goCache := strings.TrimSpace(testenv.Command{}.MustRun(t, "go", "env", "GOCACHE"))
	env = append(env, "XDG_CACHE_HOME="+cache, "GOCACHE="+goCache, "GORACE=atexit_sleep_ms=0")
	got.Outcome = testenv.Command{Dir: repo.Dir, Env: env}.Run(t, testenv.Binary(t), append([]string{"run", "--reuse", "--out", got.out, "--"}, command...)...)
	got.readFolder(t)
	var names []string
	for _, each := range got.record.Reused {
		names = append(names, filepath.Base(each.Package))
	}
	slices.Sort(names)
	return got, strings.Join(names, " ")
}

// reuseFiles has a package for each way in which a run can depend on more than its binary.
func reuseFiles() map[string]string {
	return goModule(`func TestMaybe(t *testing.T) { if os.Getenv("COLLIDE") != "" { collide() } }`,
		"config/config.go", "package config\n\nimport \"os\"\n\nvar Mode = os.Getenv(\"MODE\")\n\nfunc Name() string { return Mode }\n",
		"early/a_test.go", testFile("early", `"example.com/shop/config"`, "t.Log(config.Name(), t.TempDir())"),
		"file/a_test.go", testFile("file", `"os"`, `t.Chdir("testdata"); _, _ = os.ReadFile("prices.txt")`), "file/testdata/prices.txt", "tea 3",
		"child/a_test.go", testFile("child", `"os/exec"`, `_ = exec.Command("true").Run()`),
		"eater/a_test.go", testFile("eater", `"os"`, `_, _ = os.ReadFile("../eater/job"); _ = os.Remove("job")`), "eater/job", "one",
	)
}

func TestReuseSkipsOnlyWhatIsTheSame(t *testing.T) {
	t.Parallel()
	repo, cache := testenv.NewRepo(t, reuseFiles()), t.TempDir()
	step := func(what string, status int, reused string, env []string, flags ...string) outcome {
		t.Helper()
		got, names := runReusing(t, repo, cache, env, goTest(flags...)...)
		if got.Status != status || names != reused || got.record.Tests.Run != 5 {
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

func TestReuseMissesNoInputAndKeepsNoSecret(t *testing.T) {
	t.Parallel()
	fixtures := filepath.Join(t.TempDir(), "fixtures")
	cache := t.TempDir()
	repo := testenv.NewRepo(t, pairs("go.mod", "module example.com/shop\n\ngo 1.24\n",
		"quiet/a_test.go", testFile("quiet", `"os"`, `println(os.Getenv("PHRASE"))`),
		"lookup/a_test.go", testFile("lookup", `"os/user"; "net"`, `_, _ = user.LookupId("0"); _, _ = net.LookupPort("tcp", "80")`),
		"named/a_test.go", testFile("named", `"os"`, `t.Run(os.Getenv("SHOP_PASSWORD"), func(*testing.T) {})`),
		"optional/a_test.go", testFile("optional", `"os"`, `_, _ = os.ReadFile(os.TempDir() + "/fixtures/big")`),
		"linked/a_test.go", testFile("linked", `"os"`, `wd, _ := os.Getwd(); l := t.TempDir() + "/l"; _ = os.Symlink(wd+"/data", l); _, _ = os.ReadFile(l)`), "linked/data", "one",
		"native/a.go", "package native\n\n// int one(void) { return 1; }\nimport \"C\"\n\nfunc One() int { return int(C.one()) }\n",
		"native/a_test.go", testFile("native", "", "One()"),
	))
	phrase, password := rand.Text(), rand.Text()
	env := []string{"PHRASE=" + phrase, "SHOP_PASSWORD=" + password, "TMPDIR=" + filepath.Dir(fixtures)}
	step := func(want, script string) {
		t.Helper()
		if got, reused := runReusing(t, repo, cache, env, "sh", "-c", script); got.Status != 0 || reused != want {
			t.Fatalf("%s: status %d and reused %q; want %q\n%s%s", script, got.Status, reused, want, got.Stdout, got.Stderr)
		}
	}
	const test = "go test -race -vet=off "
	step("", test+"./... && "+test+"./quiet")
	step("lookup optional quiet", test+"./... && "+test+"./quiet")
	testenv.WriteFiles(t, fixtures, map[string]string{"big": "downloaded"})
	step("", test+"./optional")
	for _, reused := range []string{"", "quiet"} {
		step(reused, test+"-o quiet.bin ./quiet && ./quiet.bin -test.list=. | grep TestIt && rm quiet.bin")
	}

	files, _ := filepath.Glob(filepath.Join(cache, "racedesk", "reuse", "*"))
	for _, file := range files {
		if text, _ := os.ReadFile(file); strings.Contains(string(text), phrase) || strings.Contains(string(text), password) {
			t.Errorf("the cache holds a secret: %s", text)
		}
	}
	if len(files) != 4 {
		t.Errorf("the cache has %q", files)
	}
}
