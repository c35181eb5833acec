package gate_test

import (
	"cmp"
	"fmt"
	"html"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/racedesk/racedesk/internal/test/testenv"
	"github.com/racedesk/racedesk/triage"
)

// desk is a user at a shell in a checkout, with racedesk on the PATH.
type desk struct {
	testenv.Repo
	t   *testing.T
	env []string
}

func newDesk(t *testing.T, files map[string]string, env ...string) desk {
	return deskIn(t, testenv.NewRepo(t, files), env...)
}

func deskIn(t *testing.T, repo testenv.Repo, env ...string) desk {
	bin := t.TempDir()
	if err := os.Symlink(testenv.Binary(t), filepath.Join(bin, "racedesk")); err != nil {
		t.Fatal(err)
	}
	return desk{repo, t, append(env, "PATH="+bin+string(os.PathListSeparator)+os.Getenv("PATH"))}
}

// sh gives all that a line prints, which must end with the status.
func (d desk) sh(status int, line string) string {
	d.t.Helper()
	got := testenv.Command{Dir: d.Dir, Env: d.env}.Run(d.t, "sh", "-c", "exec 2>&1; "+line)
	if got.Status != status {
		d.t.Fatalf("%s exited with %d, want %d:\n%s", line, got.Status, status, got.Stdout)
	}
	return got.Stdout
}

func (d desk) read(name string) string {
	d.t.Helper()
	text, err := os.ReadFile(filepath.Join(d.Dir, name))
	if err != nil {
		d.t.Fatal(err)
	}
	return string(text)
}

var (
	blanks = strings.NewReplacer("REASON", "It is slow.", "OWNER/REPO", "acme/shop", "OWNER", "@acme/shop", "TEXT", "finished",
		"REPORT", "found", "COMMAND", "go test -race -vet=off ./...", "PATH", "store.test", "DIR", "own", "URL", ".git/upstream",
		"PROFDATA", "run.profdata", "PROGRAM", "covered", "FILE", "race.supp")
	commandOnPage = regexp.MustCompile(`<pre class="command">([^<]*)`)
	commandAgain  = regexp.MustCompile("To run it again\n\n.*\n\n```sh\n(.*)\n")
)

// quoted copies, from between backticks, the text that is or starts so.
func (d desk) quoted(text, start string) string {
	d.t.Helper()
	if strings.Contains(text, "`"+start+"`") {
		return start
	}
	match := regexp.MustCompile("`(" + regexp.QuoteMeta(start) + "[^`]*)`").FindStringSubmatch(text)
	if match == nil {
		d.t.Fatalf("nothing to paste starts with %q in:\n%s", start, text)
	}
	return match[1]
}

// remedyCase is a job that does not pass until what racedesk printed is pasted.
type remedyCase struct {
	name  string
	tools []string
	// change is a second commit, after the one that is tagged "base".
	files, change map[string]string
	build, job    string
	// status is the job's, if that is not 3.
	status int
	// copy is how the text starts. paste is the shell's next line, in which $text is the text, and JOB the job.
	copy, paste string
}

const (
	intoPolicy = `printf '%s\n' "$text" >.racedesk.yaml; JOB`
	aboveRule  = `{ printf '%s\n' "$text"; cat known.supp; } >new && mv new known.supp; JOB`
	withInit   = `eval "$text --yes --owner @acme/shop --reason 'It is slow.'" && JOB`
	beforeJob  = `eval "export $text"; JOB`
	// adoptAndRun pastes the command that adopt ends with, too.
	adoptAndRun = `eval "$($text --yes 2>&1 | tail -n 1)"`
)

// attested is a Go job that racedesk does not wrap, and that writes its own record.
func attested(command string) string {
	return fmt.Sprintf(`mkdir -p own; %s >own/output.log 2>&1; status=$?; cat >own/record.json <<END
{"run_id": "1", "commit": "3f9d0b2", "toolchain": "any", "detector": "go-race", "test_target": "all", "workload_profile": "default", "result": "passed",
"exit_code": $status, "race_count": 0, "first_conflict": "", "artifact_path": "output.log", "started_at": "2026-12-01T09:00:00Z",
"duration_ms": 1, "redaction_status": "complete"}
END
racedesk gate --allow-attested own`, command)
}

func (c remedyCase) run(t *testing.T, env ...string) {
	for _, tool := range c.tools {
		testenv.Tool(t, tool)
	}
	d := newDesk(t, c.files, env...)
	d.Git(t, "tag", "base")
	if c.change != nil {
		d.Commit(t, c.change)
	}
	d.sh(0, cmp.Or(c.build, "true"))
	text := d.quoted(d.sh(cmp.Or(c.status, 3), c.job), c.copy)
	if packet, _ := os.ReadFile(filepath.Join(d.Dir, "racedesk-out/packet.md")); packet != nil && !strings.HasPrefix(text, "racedesk suppressions") {
		wantText(t, string(packet), "`"+text+"`")
	}
	d.env = append(d.env, "text="+blanks.Replace(text))
	d.sh(0, strings.ReplaceAll(c.paste, "JOB", c.job))
}

func TestRemediesWorkWhenPasted(t *testing.T) {
	t.Parallel()
	for _, c := range slices.Concat(goRemedies(), baseRemedies(), tsanRemedies()) {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			c.run(t)
		})
	}
}

func goRemedies() []remedyCase {
	const test = " -- go test -race -vet=off ./..."
	ruled := func(rule string) map[string]string { return goModule(racyTest, "known.supp", rule) }
	known, sinceBase := "racedesk run --suppressions known.supp"+test, "racedesk run --base base"+test
	const stopping = "go test -race -vet=off ./...; echo finished; exit 1"
	skip := map[string]string{"app/app_test.go": strings.Replace(tallyTest, "{\n}", "{\n\tt.Skip()\n}", 1)}
	return []remedyCase{
		{name: "no -race", files: goModule(cleanTest), job: "racedesk run -- go test -vet=off ./...", copy: "-race", paste: `racedesk run -- go test $text -vet=off ./...`},
		{name: "a race", files: goModule(racyTest), job: "racedesk run" + test, status: 1,
			copy: "racedesk suppressions adopt", paste: adoptAndRun},
		{name: "a race beside other rules", files: goModule(racyTest, ".racedesk.yaml", "suppressions: known.supp", "known.supp", ""), job: "racedesk run" + test, status: 1,
			copy: "racedesk suppressions adopt", paste: "$text --yes && JOB"},
		{name: "a draft", files: ruled("race:store.Bump\n"), job: known, status: 1, copy: "racedesk init", paste: withInit},
		{name: "an expired rule", files: ruled(bumpRule(-2)), job: known, status: 1, copy: "# expires", paste: `sed -i.old "s/^# expires.*/$text/" known.supp; JOB`},
		{name: "drift", files: ruled("# approved: v1-0123456789abcdef\n" + bumpRule(30)), job: known, status: 1, copy: "# approved", paste: aboveRule},
		{name: "another variable", files: ruled("# variable: Other\n" + bumpRule(30)), job: known, status: 1, copy: "# variable", paste: aboveRule},
		{name: "a skip, by hand", files: tallyModule("", nil), change: skip, job: sinceBase, copy: "exclusions", paste: intoPolicy},
		{name: "a skip, by init", files: tallyModule("", nil), change: skip, job: "racedesk run --out 'my run' --base base" + test, copy: "racedesk init", paste: withInit},
		{name: "a prebuilt binary", files: goModule(cleanTest + skipper), build: "go test -race -vet=off -c ./store", job: "racedesk run -- ./store.test",
			copy: "-test.v", paste: "JOB $text"},
		{name: "cached results", files: goModule(cleanTest), build: "GOFLAGS= go test -race -vet=off ./...", job: `racedesk run -- env GOFLAGS= "$(go env GOROOT)/bin/go" test -race -vet=off ./...`,
			copy: "go test", paste: "racedesk run -- env GOFLAGS= $text -race -vet=off ./..."},
		{name: "cached results, in a script's record", files: goModule(cleanTest), build: "go test -race -vet=off ./...",
			job: attested("go test -race -vet=off ./... $text"), copy: "-count", paste: "JOB"},
		{name: "a script's record", files: goModule(cleanTest), job: strings.Replace(attested("go test -race -vet=off -count=1 ./..."), "--allow-attested", "", 1),
			copy: "racedesk gate", paste: "$text"},
		{name: "a binary that a script starts", files: goModule(cleanTest), build: "go test -race -vet=off -c ./store", job: "racedesk run -- sh -c './store.test -test.v; true'",
			copy: "racedesk run --binary", paste: "$text -- sh -c './store.test -test.v; true'"},
		{name: "a marker that go test hides", files: goModule(`func TestDone(t *testing.T) { t.Log("finished") }`), job: "racedesk run --marker finished" + test, copy: "-v", paste: "JOB $text"},
		{name: "a benchmark behind an excused race", files: goModule(racyTest+"\nfunc BenchmarkIdle(b *testing.B) {}\n", "known.supp", bumpRule(30)), job: known + " -bench=. -benchtime=1x",
			copy: "-run", paste: `eval "JOB $text"`},
		{name: "a script that stops at an excused race", files: ruled(bumpRule(30)), job: "racedesk run --suppressions known.supp -- sh -c '" + stopping + "'",
			copy: "racedesk run --marker", paste: "$text --suppressions known.supp -- sh -c '" + stopping + "'"},
		{name: "a plan that is out of date", files: bannerModule(banner, "", "late.json", latePlan("close(queue)"), "good.json", latePlan("banner = text")), job: "racedesk run --plan late.json" + test,
			copy: "racedesk reproduce", paste: `racedesk run --plan good.json --out found` + test + `; $text >said && { eval "$(tail -n 1 said)"; test $? = 1; } && ! grep plan-not-applied racedesk-out/record.json`},
		{name: "a stress test with no report", tools: []string{"pytest"}, files: pairs(".racedesk.yaml", "workloads: {default: {stress: true}}", "test_a.py", "def test_a(): pass\n"),
			job: "racedesk run -- pytest", copy: "pytest", paste: "racedesk run -- $text"},
		{name: "a gap", files: tallyModule("", nil), change: tallyEdit("n = 0", "n = 1"), job: sinceBase, copy: "racedesk init", paste: withInit},
	}
}

// baseRemedies have a topic branch of depth 1, whose upstream has main too.
func baseRemedies() []remedyCase {
	const (
		test     = " -- go test -race -vet=off ./..."
		upstream = "git clone -q --bare . .git/upstream && git -C .git/upstream branch -f topic && git -C .git/upstream update-ref refs/heads/main base && git branch -M topic"
		shallow  = " && git tag -d base && git rev-parse HEAD >.git/shallow"
		origin   = " && git remote add -t topic origin .git/upstream"
		// Only the step before the job can reach origin.
		away, fetch = origin + " && mv .git/upstream .git/away", `mv .git/away .git/upstream && eval "$text" && mv .git/upstream .git/away && JOB`
		proposed    = "BUILDKITE=true BUILDKITE_PULL_REQUEST=7 BUILDKITE_PULL_REQUEST_BASE_BRANCH=main racedesk run" + test
	)
	another := "GITHUB_ACTIONS=true GITHUB_EVENT_NAME=pull_request GITHUB_REF=refs/pull/7/merge GITHUB_BASE_REF=main GITHUB_SHA=" + strings.Repeat("a", 40)
	cases := []remedyCase{
		{name: "a shallow clone of one branch", build: origin + shallow, job: "racedesk run --base origin/main" + test, copy: "git fetch", paste: `eval "$text" && JOB`},
		{name: "a whole clone of one branch", build: origin, job: "racedesk run --base origin/main" + test, copy: "git fetch", paste: `eval "$text" && JOB`},
		{name: "no remote", job: proposed, copy: "git remote add", paste: "$text && JOB"},
		{name: "no right to fetch the base", build: away, job: proposed, copy: "git fetch", paste: fetch},
		{name: "nor the default branch", build: away, job: "racedesk run --pr 7" + test, copy: "git fetch", paste: fetch},
		{name: "another commit", build: origin, job: `eval "` + another + ` racedesk run $text` + test + `"`, copy: "--commit", paste: "JOB"},
	}
	for i := range cases {
		cases[i].files, cases[i].change, cases[i].build = goModule(cleanTest), pairs("README", "shop\n"), upstream+cases[i].build
	}
	return cases
}

func tsanRemedies() []remedyCase {
	const build, app = "gcc -g -fsanitize=thread app.c -o app", "racedesk run -- ./app race"
	files := func(more ...string) map[string]string {
		return pairs(append(more, "app.c", tsanSources["app.c"], ".gitignore", "app\n")...)
	}
	native := `TSAN_OPTIONS=suppressions="$PWD/tsan.supp" ` + app
	const elsewhere, helgrind = "racedesk run --out other -- ./app race", `racedesk run -- sh -c "./app && valgrind --tool=helgrind --read-inline-info=no $text true 2>/dev/null"`
	cases := []remedyCase{
		{name: "only linked", files: files(), build: "gcc -c app.c && gcc -fsanitize=thread app.o -o app", job: "racedesk run -- ./app",
			copy: "-fsanitize", paste: "gcc $text app.c -o app; JOB"},
		{name: "a memory layout that it rejects", tools: []string{"setarch"}, files: files(), job: "setarch -L $text racedesk run -- ./app", copy: "setarch", paste: "JOB"},
		{name: "the detector's rule", files: files("tsan.supp", "race:^restock$\n"), job: native, copy: "racedesk init", paste: withInit},
		{name: "the detector's expired rule", files: files("tsan.supp", restockRule(-1)["tsan.supp"]), job: native,
			copy: "# expires", paste: `sed -i.old "s/^# expires.*/$text/" tsan.supp; JOB`},
		{name: "a rule that is built in", files: files(), build: build + ` -DRULES='"race:^restock$\n"'`, job: app, copy: "racedesk init", paste: withInit},
		{name: "report_bugs=0", files: files(), job: "TSAN_OPTIONS=report_bugs=0 " + elsewhere + " | grep 'Remove it, and run again' && " + elsewhere, status: 1,
			copy: "racedesk suppressions adopt", paste: adoptAndRun},
		{name: "a rule that is too broad", files: files("tsan.supp", "race:*\n"), job: native + " | grep 'Remove the rule, and run again' && : >tsan.supp && " + native, status: 1,
			copy: "racedesk suppressions adopt", paste: adoptAndRun},
		{name: "Valgrind's lost log", tools: []string{"valgrind"}, files: files(), job: helgrind, copy: "--log-file", paste: "JOB"},
		{name: "and as XML", tools: []string{"valgrind"}, files: files(), job: helgrind, copy: "--xml", paste: "JOB"},
		{name: "a script that builds with the project's own variable", files: files("test.sh", "gcc $OWN_FLAGS app.c -o app && ./app race"), build: "true",
			job: "OWN_FLAGS='-g -fsanitize=thread' racedesk run -- sh test.sh", status: 1, copy: "racedesk suppressions adopt", paste: adoptAndRun},
		{name: "an option", files: files(), job: "TSAN_OPTIONS=report_thread_leaks=0:io_sync=2 racedesk run -- ./app", copy: "racedesk init", paste: withInit},
		{name: "no LCOV file", tools: []string{"lcov"}, files: gaugeEdit("", ""), change: gaugeEdit("+= 1", "+= 2"), job: "racedesk run --base base -- ./gauge",
			build: "gcc -g -fsanitize=thread gauge.c -o gauge && gcc --coverage gauge.c -o covered && ./covered",
			copy:  "lcov --capture", paste: `flag=$(grep -o -m1 -e '--lcov lcov.info' racedesk-out/packet.md) && $text && racedesk run --base base $flag -- ./gauge`},
		{name: "no LCOV file, with clang", tools: []string{"clang-19", "llvm-profdata-19", "llvm-cov-19"}, files: gaugeEdit("", ""), change: gaugeEdit("+= 1", "+= 2"),
			job: "racedesk run --base base -- ./gauge",
			build: "gcc -g -fsanitize=thread gauge.c -o gauge && clang-19 -fprofile-instr-generate -fcoverage-mapping gauge.c -o covered && ./covered && " +
				"llvm-profdata-19 merge default.profraw -o run.profdata",
			copy: "llvm-cov", paste: `eval "llvm-cov-19 ${text#llvm-cov}" && racedesk run --base base --lcov lcov.info -- ./gauge`},
		{name: "cargo stops at an excused race", tools: []string{"cargo"}, files: files("tsan.supp", restockRule(30)["tsan.supp"],
			"Cargo.toml", "[package]\nname = 'app'\nedition = '2021'\n[[test]]\nname = 'app'\npath = 'app.rs'\nharness = false\n",
			"app.rs", `use std::os::unix::process::CommandExt; fn main() { panic!("{}", std::process::Command::new("./app").arg("race").exec()) }`),
			job: "racedesk run --suppressions tsan.supp -- env LD_PRELOAD= cargo test", copy: "--no-fail-fast", paste: "JOB $text"},
		{name: "replaced options", files: files(), job: "racedesk run -- sh -c 'LD_PRELOAD= TSAN_OPTIONS=history_size=2 ./app 2>/dev/null'",
			copy: "TSAN_OPTIONS", paste: `racedesk run -- sh -c "LD_PRELOAD= $text ./app 2>/dev/null"`},
	}
	for i := range cases {
		cases[i].tools, cases[i].build = append(cases[i].tools, "gcc"), cmp.Or(cases[i].build, build)
	}
	return cases
}

// inverted takes two locks in both orders.
const inverted = `#include <pthread.h>
pthread_mutex_t a = PTHREAD_MUTEX_INITIALIZER, b = PTHREAD_MUTEX_INITIALIZER;
void both(pthread_mutex_t *x, pthread_mutex_t *y) { pthread_mutex_lock(x); pthread_mutex_lock(y); pthread_mutex_unlock(y); pthread_mutex_unlock(x); }
int main(void) { both(&a, &b); both(&b, &a); }`

func TestHintsWorkWhenPasted(t *testing.T) {
	t.Parallel()
	d := newDesk(t, pairs("app.c", inverted))
	d.sh(0, testenv.Tool(t, "clang-19", "clang")+" -g -fsanitize=thread app.c -o app")
	d.sh(0, "ln -s "+testenv.Tool(t, "llvm-symbolizer-19", "llvm-symbolizer")+` "${PATH%%:*}/llvm-symbolizer"`)
	const job = "racedesk run -- ./app >/dev/null; cat racedesk-out/packet.md"
	// An empty path is as if the runtime had found no symbolizer.
	options := "export TSAN_OPTIONS=external_symbolizer_path=; "
	for _, hint := range []string{"symbolize=1", "second_deadlock_stack=1"} {
		options += "export " + d.quoted(d.sh(0, options+job), `TSAN_OPTIONS="$TSAN_OPTIONS `+hint) + "; "
	}
	if packet := d.sh(0, options+job); !strings.Contains(packet, "app.c:3") || strings.Contains(packet, "To see more") {
		t.Errorf("the stacks are still not whole:\n%s", packet)
	}
}

func TestAServersRemediesWorkWhenPasted(t *testing.T) {
	t.Parallel()
	server := testenv.StartServer(t)
	d := newDesk(t, goModule(cleanTest), server.Env()...)
	const job = "racedesk run --project acme/shop -- go test -race -vet=off ./..."
	create := blanks.Replace(d.quoted(d.sh(2, "RACEDESK_TOKEN= "+job), "racedesk token create"))
	token := strings.TrimSpace(d.sh(0, create+" 2>/dev/null"))
	asCI := "export RACEDESK_TOKEN=" + token + "; "
	first := html.UnescapeString(commandOnPage.FindStringSubmatch(server.Get(t, "/"))[1])
	d.sh(3, "export RACEDESK_SERVER= GOFLAGS=-vet=off; "+strings.Replace(first, "your-token", token, 1))
	wantText(t, server.Get(t, "/"), "1 run<")
	d.sh(0, asCI+job)

	script := asCI + strings.Replace(attested("go test -race -vet=off -count=1 ./..."), "gate --allow-attested", "upload --project acme/shop", 1)
	d.sh(0, blanks.Replace(d.quoted(d.sh(3, script), "racedesk project set")))
	d.sh(0, strings.Replace(script, `"run_id": "1"`, `"run_id": "2"`, 1))

	d.sh(0, "git config user.name CI && git config user.email ci@example.com && git clone -q --bare . .git/upstream && git remote add origin .git/upstream && git push -qu origin main")
	d.sh(0, d.quoted(triage.NewCommitRemedy, "git commit")+` && test "$(git -C .git/upstream rev-list --count main)" = 2`)
}

// abortingModels has a conflict whose unwinding drops an Arc that no longer has a model, beside one that ends well.
const abortingModels = `cargo test --test models -- --test-threads=1 clean deadlocks races`

func TestLoomsRemediesWorkWhenPasted(t *testing.T) {
	t.Parallel()
	testenv.Tool(t, "cargo")
	target, first := "CARGO_TARGET_DIR="+testenv.CacheDir(t, "cargo"), t.TempDir()
	testenv.WriteFiles(t, first, loomCrate)
	testenv.Command{Dir: first, Env: []string{target, "RUSTFLAGS=--cfg loom"}}.MustRun(t, "cargo", "test", "--no-run")

	const loom, clean = `RUSTFLAGS="--cfg loom" `, "racedesk run -- cargo test --test models clean"
	const adopted = `! grep -e '"crashed"' -e cargo-runner racedesk-out/record.json && eval "$($text --yes 2>&1 | tail -n 1)"`
	for _, c := range []remedyCase{
		{name: "no --cfg loom", job: clean, copy: "RUSTFLAGS", paste: beforeJob},
		{name: "a bound, by hand", job: loom + "LOOM_MAX_PREEMPTIONS=2 " + clean, copy: "workloads", paste: intoPolicy},
		{name: "a bound of a named job", job: loom + "LOOM_MAX_PREEMPTIONS=2 racedesk run --job 'loom (1.90)' -- cargo test --test models clean", copy: "workloads", paste: intoPolicy},
		{name: "a tighter bound", files: pairs(".racedesk.yaml", "workloads: {default: {bounds: {preemptions: 3}}}"), job: loom + "racedesk run -- cargo test --test models pruned",
			copy: "racedesk init", paste: `eval "$($text --yes 2>&1 | tail -n 1)" && { JOB; test $? = 3; }`},
		{name: "a tighter bound, by hand", files: pairs(".racedesk.yaml", "workloads: {default: {bounds: {preemptions: 3}}}"), job: loom + "racedesk run -- cargo test --test models pruned",
			copy: "workloads", paste: intoPolicy},
		{name: "a bound that the code works out", job: loom + "racedesk run -- cargo test --test computed", copy: "bounds",
			files: pairs("tests/computed.rs", "#[test] fn computed() { let mut b = loom::model::Builder::new(); b.preemption_bound = Some(usize::pow(2, 1)); b.check(|| ()) }"),
			paste: `echo "workloads: {default: {$text}}" | sed s/N/2/ >.racedesk.yaml; JOB`},
		{name: "the branch limit", job: loom + "LOOM_MAX_BRANCHES=2 " + clean, copy: "LOOM_MAX_BRANCHES", paste: `eval "export $text"; ` + loom + clean},
		{name: "exploration turned off", job: loom + "racedesk run -- cargo test --test models skips", copy: "exclusions", paste: intoPolicy},
		{name: "an abort after a conflict", job: loom + "racedesk run -- " + abortingModels, status: 1, copy: "racedesk suppressions adopt",
			paste: adopted + " && grep -q '3 Loom models' racedesk-out/packet.md"},
		{name: "and under nextest", tools: []string{"cargo-nextest"}, job: loom + "racedesk run -- cargo nextest run clean deadlocks", status: 1,
			copy: "racedesk suppressions adopt", paste: adopted},
		{name: "but not beside a wrong test", job: loom + "racedesk run -- " + abortingModels + " wrong", status: 1, copy: "racedesk suppressions adopt",
			paste: `eval "$($text --yes 2>&1 | tail -n 1)"; test $? = 1 && grep 'wrong.* failed' racedesk-out/packet.md`},
		{name: "and with no reruns", job: loom + "racedesk run --no-reruns -- " + abortingModels, status: 1, copy: "racedesk suppressions adopt",
			paste: "$text --yes && " + loom + "racedesk run --no-reruns --suppressions racedesk.supp -- " + abortingModels + "; test $? = 3"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			files := pairs(".gitignore", "*\n")
			maps.Copy(files, c.files)
			c.files, c.build = files, "cp -a '"+first+"'/. ."
			c.run(t, target)
		})
	}
}

func TestTheCommandToRunItAgainWorksInAnotherCheckout(t *testing.T) {
	t.Parallel()
	secret := strings.Repeat("k3Yx", 5)
	files := pairs("sub/job.sh", "#!/bin/sh\nprintf '%s|' \"$1\" \"$CARGO_ENCODED_RUSTFLAGS\" \"${RUSTFLAGS-unset}\" \"$GOFLAGS\" \"$CFLAGS\" \"$DEPLOY_TOKEN\" >../seen\n")
	first, second := newDesk(t, files), newDesk(t, files)
	first.sh(3, `export DEPLOY_TOKEN=`+secret+`; root=$(pwd -P); cd sub; CARGO_ENCODED_RUSTFLAGS=$(printf '%s\037' --cfg)loom RUSTFLAGS= GOFLAGS=-tags=slow `+
		`CFLAGS="-I$root/include -DX=$DEPLOY_TOKEN" racedesk run --out ../out -- ./job.sh "$root/it's"`)
	packet := first.read("out/packet.md")
	if strings.Contains(packet+first.read("out/record.json"), secret) {
		t.Errorf("the secret is in the evidence:\n%s", packet)
	}
	second.sh(3, commandAgain.FindStringSubmatch(packet)[1])
	wantText(t, second.read("seen"), second.Dir+"/sub/../it's|--cfg\x1floom||", "-tags=slow", "|-I"+second.Dir+"/sub/../include -DX=[REDACTED]||")
}
