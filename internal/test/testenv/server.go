package testenv

import (
	"bufio"
	"crypto/rand"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
)

// Server is a real 'racedesk serve' on a free port of loopback.
type Server struct {
	URL        string
	AdminToken string
	// SignInURL is empty when the data folder had been served before.
	SignInURL string
	// Data is the data folder, which must be consistent when the test ends. It is empty with --demo, or when the test names its own.
	Data string

	process *exec.Cmd
	logPath string
	// printed gives all of standard output, once the server has ended.
	printed func() string
}

var (
	serverURL = regexp.MustCompile(`https?://127\.0\.0\.1:\d+`)
	signInURL = regexp.MustCompile(`http\S+/signin\S+`)
)

// StartServer starts a server that stops with the test. args are added to the command line.
func StartServer(t testing.TB, args ...string) *Server {
	t.Helper()
	return StartServerWith(t, nil, args...)
}

// StartServerWith is StartServer with more variables in the environment.
func StartServerWith(t testing.TB, env []string, args ...string) *Server {
	t.Helper()
	s := &Server{AdminToken: rand.Text(), logPath: filepath.Join(t.TempDir(), "server.log")}
	args = append([]string{"serve", "--listen", "127.0.0.1:0"}, args...)
	if !slices.Contains(args, "--demo") && !slices.Contains(args, "--data") {
		s.Data = t.TempDir()
		args = append(args, "--data", s.Data)
	}
	s.process = Command{Env: append([]string{"RACEDESK_ADMIN_TOKEN=" + s.AdminToken}, env...)}.Prepare(t, Binary(t), args...)
	// Stop ends it gently, so that a demo removes its folder.
	s.process.Cancel = nil
	log, err := os.Create(s.logPath)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = log.Close() }()
	s.process.Stderr = log
	stdout, console, err := os.Pipe()
	if err == nil {
		s.process.Stdout = console
		err = errors.Join(s.process.Start(), console.Close())
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		defer func() { _ = stdout.Close() }()
		if s.Stop(); s.Data == "" {
			return
		}
		// The test's context has ended by now.
		if output, err := exec.Command(Binary(t), "check", "--data", s.Data).CombinedOutput(); err != nil {
			t.Errorf("check of the data folder: %v\n%s", err, output)
		}
	})
	var greeting, all strings.Builder
	for lines := bufio.NewScanner(io.TeeReader(stdout, &all)); lines.Scan() && !strings.HasPrefix(lines.Text(), "The admin token"); {
		greeting.WriteString(lines.Text() + "\n")
	}
	s.printed = func() string {
		_, _ = io.Copy(&all, stdout)
		return all.String()
	}
	s.URL, s.SignInURL = serverURL.FindString(greeting.String()), signInURL.FindString(greeting.String())
	if s.URL == "" {
		t.Fatalf("the server printed no URL:\n%s%s", greeting.String(), s.Log(t))
	}
	return s
}

// Stop sends SIGTERM, waits for the server to end, and returns its exit status.
func (s *Server) Stop() int {
	if s.process.ProcessState == nil {
		_ = s.process.Process.Signal(syscall.SIGTERM)
		_ = s.process.Wait()
	}
	return s.process.ProcessState.ExitCode()
}

// Kill ends the server as a crash would. It may be called from any goroutine.
func (s *Server) Kill() { _ = s.process.Process.Kill() }

// PID returns the ID of the server's process.
func (s *Server) PID() int { return s.process.Process.Pid }

// Log returns what the server has written to standard error.
func (s *Server) Log(t testing.TB) string {
	t.Helper()
	text, err := os.ReadFile(s.logPath)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// StopAndRead stops the server, and returns all that it wrote to standard output and to standard error.
func (s *Server) StopAndRead(t testing.TB) (stdout, stderr string) {
	t.Helper()
	s.Stop()
	return s.printed(), s.Log(t)
}

// Env returns the variables that point a command at the server, as its admin.
func (s *Server) Env() []string {
	return []string{"RACEDESK_SERVER=" + s.URL, "RACEDESK_TOKEN=" + s.AdminToken}
}

// Do sends a request as the admin to a path or a full URL, and returns the status and the body.
func (s *Server) Do(t testing.TB, method, path string, body io.Reader) (int, string) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, s.URL+strings.TrimPrefix(path, s.URL), body)
	if err != nil {
		t.Fatal(err)
	}
	request.Header.Set("Authorization", "Bearer "+s.AdminToken)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatalf("%v\n%s", err, s.Log(t))
	}
	defer func() { _ = response.Body.Close() }()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	return response.StatusCode, string(text)
}

// Get returns the body of a page or an API route that must answer 200.
func (s *Server) Get(t testing.TB, path string) string {
	t.Helper()
	status, body := s.Do(t, http.MethodGet, path, nil)
	if status != http.StatusOK {
		t.Fatalf("GET %s: %d %s", path, status, body)
	}
	return body
}

// GetJSON decodes what Get returns.
func (s *Server) GetJSON(t testing.TB, path string, into any) {
	t.Helper()
	if err := json.Unmarshal([]byte(s.Get(t, path)), into); err != nil {
		t.Fatalf("GET %s: %v", path, err)
	}
}

// Upload sends a log or an archive with a query such as "project=acme/shop", and returns the URL
// of the run's page.
func (s *Server) Upload(t testing.TB, query, body string) string {
	t.Helper()
	status, answer := s.Do(t, http.MethodPost, "/api/v1/runs?"+query, strings.NewReader(body))
	var run struct{ URL string }
	if err := json.Unmarshal([]byte(answer), &run); err != nil || run.URL == "" {
		t.Fatalf("upload: %d %s", status, answer)
	}
	return run.URL
}
