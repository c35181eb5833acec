package e2e

import (
	"archive/tar"
	"bytes"
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/racedesk/racedesk/internal/test/testenv"
)

// proxyTo stands before a server. Its nth request goes to the nth fault, and later ones pass.
func proxyTo(t *testing.T, server *testenv.Server, faults ...func(w http.ResponseWriter, r *http.Request, server http.Handler)) []string {
	target, _ := url.Parse(server.URL)
	forward := httputil.NewSingleHostReverseProxy(target)
	var requests atomic.Int32
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if n := int(requests.Add(1)); n <= len(faults) {
			faults[n-1](w, r, forward)
		} else {
			forward.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(proxy.Close)
	return append(server.Env(), "RACEDESK_SERVER="+proxy.URL)
}

func resetInBody(_ http.ResponseWriter, r *http.Request, _ http.Handler) {
	_, _ = r.Body.Read(make([]byte, 100))
	panic(http.ErrAbortHandler)
}

func loseAnswer(_ http.ResponseWriter, r *http.Request, server http.Handler) {
	r.Header.Del("Expect")
	server.ServeHTTP(httptest.NewRecorder(), r)
	panic(http.ErrAbortHandler)
}

func answerWith(status int, body string) func(http.ResponseWriter, *http.Request, http.Handler) {
	return func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		_, _ = io.Copy(io.Discard, r.Body)
		w.Header().Set("Location", "/login")
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func wantRuns(t *testing.T, server *testenv.Server, want int) {
	t.Helper()
	var runs struct{ Total int }
	if server.GetJSON(t, "/api/v1/runs?project=acme/shop", &runs); runs.Total != want {
		t.Errorf("the server has %d runs, want %d", runs.Total, want)
	}
}

var (
	keptFile     = regexp.MustCompile(`is kept, .*, in (.*)`)
	laterCommand = regexp.MustCompile(`send it later with: racedesk (.*)`)
)

func keptInput(t *testing.T, stderr string) (path, text string) {
	t.Helper()
	found := keptFile.FindStringSubmatch(stderr)
	if found == nil {
		t.Fatalf("nothing is kept:\n%s", stderr)
	}
	info, err := os.Stat(found[1])
	if err != nil || info.Mode().Perm() != 0o600 {
		t.Fatalf("the kept file: %v, %v", info, err)
	}
	content, _ := os.ReadFile(found[1])
	return found[1], string(content)
}

func TestUploadGetsThroughFaultsAndMakesOneRun(t *testing.T) {
	t.Parallel()
	server, dir := testenv.StartServer(t), t.TempDir()
	env := proxyTo(t, server, resetInBody, loseAnswer, answerWith(http.StatusInsufficientStorage, ""))
	cli := testenv.Command{Dir: dir, Env: append(env, "TMPDIR="+dir), Stdin: strings.NewReader(testenv.RaceLog("Push"))}
	expectCLI(t, cli, "upload --project acme/shop -", 1, "queue/ring.go:41", "/runs/1", "trying again")
	cli.Stdin = strings.NewReader("")
	expectCLI(t, cli, "upload --project acme/shop -", 2, "empty")
	wantRuns(t, server, 1)
	if left, err := os.ReadDir(dir); err != nil || len(left) > 0 {
		t.Errorf("left behind: %v, %v", left, err)
	}
}

func TestUnsentInputIsKeptRedactedAndSentLaterAsTheSameRun(t *testing.T) {
	t.Parallel()
	server, dir, temp, secret := testenv.StartServer(t), t.TempDir(), t.TempDir(), rand.Text()
	testenv.WriteFiles(t, dir, map[string]string{".racedesk.yaml": "redact: ['order-\\d+']\n"})
	cli := testenv.Command{
		Dir: dir, Stdin: strings.NewReader("using " + secret + " for order-77\n" + testenv.RaceLog("Push")),
		Env: append(proxyTo(t, server, loseAnswer), "TMPDIR="+temp, "DEPLOY_TOKEN="+secret,
			"GITLAB_CI=true", "CI_PROJECT_PATH=acme/shop", "CI_JOB_NAME=it's $HOME", "CI_PIPELINE_ID=7", "CI_JOB_ID=8"),
	}
	got := expectCLI(t, cli, "upload --retries 0 -", 2, "standard input was not uploaded", "local verdict", "failed: ", "queue/ring.go:41")
	path, text := keptInput(t, got.Stderr)
	if filepath.Dir(path) != filepath.Join(dir, "racedesk-unsent") || text != "using [REDACTED] for [REDACTED]\n"+testenv.RaceLog("Push") {
		t.Errorf("%s holds %s", path, text)
	}
	if left, err := os.ReadDir(temp); err != nil || len(left) > 0 {
		t.Errorf("left behind: %v, %v", left, err)
	}
	later := testenv.Command{Dir: dir, Env: server.Env()}.Run(t, "sh", "-c", `"$0" `+laterCommand.FindStringSubmatch(got.Stderr)[1], testenv.Binary(t))
	if later.Status != 1 {
		t.Errorf("later: %+v", later)
	}
	wantRuns(t, server, 1)
}

func TestUploadWithTheServerDown(t *testing.T) {
	t.Parallel()
	server, dir, temp := testenv.StartServer(t), t.TempDir(), t.TempDir()
	server.Stop()
	record := testenv.ScriptRecord(map[string]any{"project": "acme/shop"})
	testenv.WriteFiles(t, dir, map[string]string{
		"jobs/a/record.json": record, "jobs/a/output.log": testenv.CleanLog, "jobs/b/record.json": record, "jobs/b/output.log": testenv.RaceLog("Pop"),
	})
	cli := testenv.Command{Dir: dir, Env: append(server.Env(), "TMPDIR="+temp)}
	got := expectCLI(t, cli, "upload --retries 1 jobs", 2, "jobs/a:\nincomplete", "jobs/b:\nfailed", "acme/shop jobs/a\n", "acme/shop jobs/b\n")
	if strings.Count(got.Stderr, "trying again") != 1 {
		t.Errorf("each run waits for itself:\n%s", got.Stderr)
	}

	log := testenv.RaceLog("Push")
	cli.Stdin = strings.NewReader(log)
	keptInput(t, expectCLI(t, cli, "upload -", 2, "--project OWNER/REPO racedesk-unsent/", "failed: ").Stderr)

	// An archive cannot be redacted, so it stays out of the reach of an artifact step.
	var archive bytes.Buffer
	packer := tar.NewWriter(&archive)
	_ = packer.WriteHeader(&tar.Header{Name: "race.1", Size: int64(len(log))})
	_, _ = io.WriteString(packer, log)
	_ = packer.Close()
	cli.Stdin = bytes.NewReader(archive.Bytes())
	got = expectCLI(t, cli, "upload --project acme/shop --retries 0 -", 2, "not redacted", "queue/ring.go:41")
	if path, text := keptInput(t, got.Stderr); !strings.HasPrefix(path, temp) || text != archive.String() {
		t.Errorf("%s holds %q", path, text)
	}
}

func TestOnlyWhatCanBeStoredIsToBeSentLater(t *testing.T) {
	t.Parallel()
	server, dir := testenv.StartServer(t), t.TempDir()
	testenv.WriteFiles(t, dir, map[string]string{"jobs/a/record.json": "{}", "jobs/b/record.json": testenv.ScriptRecord(nil)})
	pass := func(w http.ResponseWriter, r *http.Request, next http.Handler) { next.ServeHTTP(w, r) }
	cli := testenv.Command{Dir: dir, Env: proxyTo(t, server, pass, answerWith(http.StatusServiceUnavailable, ""))}
	got := expectCLI(t, cli, "upload --project acme/shop --retries 0 jobs", 2, "retry with: racedesk upload --project acme/shop jobs/a\n")
	later := laterCommand.FindAllString(got.Stderr, -1)
	if len(later) != 1 || !strings.HasSuffix(later[0], "jobs/b") || strings.Count(got.Stderr, "the record lacks") != 1 {
		t.Errorf("the advice is:\n%s", got.Stderr)
	}
}

func TestNoStrangeAnswerIsAPass(t *testing.T) {
	t.Parallel()
	server, dir := testenv.StartServer(t), t.TempDir()
	testenv.WriteFiles(t, dir, map[string]string{"a.log": testenv.CleanLog})
	for _, test := range []struct {
		status int
		body   string
		exit   int
	}{
		{200, "<html>Sign in</html>", 2}, {302, `{"id": "1", "result": "passed"}`, 2}, {204, "", 2}, {200, "null", 2}, {200, "{}", 2},
		{201, `{"id": "1", "result": "passed"`, 2}, {200, `{"result": "passed"}`, 2}, {201, `{"id": "1", "result": "fine"}`, 3},
	} {
		t.Run(fmt.Sprint(test.status, test.body), func(t *testing.T) {
			cli := testenv.Command{Dir: dir, Env: proxyTo(t, server, answerWith(test.status, test.body))}
			expectCLI(t, cli, "upload --project acme/shop --retries 0 a.log", test.exit)
		})
	}
}

func TestAProofThatIsNotUploadedKeepsItsVerdict(t *testing.T) {
	t.Parallel()
	repo := counterRepo(t, nil, nil)
	cli := testenv.Command{Dir: repo.Dir, Env: proxyTo(t, testenv.StartServer(t), answerWith(http.StatusOK, `{"id": "1", "verified": true}`))}
	got := expectCLI(t, cli, "prove --project acme/shop --before HEAD~ --after HEAD --runs 1 -- go test -race -vet=off", 1, "not verified", "not uploaded")
	expectCLI(t, cli, laterCommand.FindStringSubmatch(got.Stderr)[1], 1, "not verified", "/proofs/1")
}

func TestAnInterruptedUploadKeepsWhatItHas(t *testing.T) {
	t.Parallel()
	server, arrived := testenv.StartServer(t), make(chan struct{})
	env := proxyTo(t, server, func(_ http.ResponseWriter, r *http.Request, _ http.Handler) {
		_, _ = io.Copy(io.Discard, r.Body)
		close(arrived)
		<-r.Context().Done()
	})
	for _, inputEnds := range []bool{false, true} {
		cmd := testenv.Command{Dir: t.TempDir(), Env: env}.Prepare(t, testenv.Binary(t), "upload", "--project", "acme/shop", "-")
		var output strings.Builder
		cmd.Stdout, cmd.Stderr = &output, &output
		input, _ := cmd.StdinPipe()
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		// More than a pipe holds follows the report, so it has been read once this returns.
		_, _ = io.WriteString(input, testenv.RaceLog("Push")+strings.Repeat("=== RUN   TestMore\n", 20_000))
		if inputEnds {
			_ = input.Close()
			<-arrived
		}
		_ = cmd.Process.Signal(syscall.SIGTERM)
		_ = cmd.Wait()
		_, text := keptInput(t, output.String())
		if cmd.ProcessState.ExitCode() != 2 || !strings.HasPrefix(text, testenv.RaceLog("Push")) || !strings.Contains(output.String(), "queue/ring.go:41") {
			t.Errorf("status %d:\n%s", cmd.ProcessState.ExitCode(), output.String())
		}
	}
}
