package action

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/racedesk/racedesk/internal/test/testenv"
)

// standIn takes the place of a released binary.
const standIn = "#!/bin/sh\necho \"the release ran as ${0##*/}\"\n"

// releaseNames gives what GoReleaser calls a system's binary, and the file of checksums.
func releaseNames(t *testing.T, system, arch string) (binary, checksums string) {
	t.Helper()
	type named struct {
		Name string `yaml:"name_template"`
	}
	var config struct {
		Archives []named
		Checksum named
	}
	must(t, yaml.Unmarshal([]byte(read(t, testenv.Root(), ".goreleaser.yaml")), &config))
	binary = strings.NewReplacer("{{ .Os }}", system, "{{ .Arch }}", arch).Replace(config.Archives[0].Name)
	if system == "windows" {
		binary += ".exe"
	}
	return binary, config.Checksum.Name
}

// install runs the action at a ref, with those files in the release v1.2.3. Its go only says how it was called.
func install(t *testing.T, ref string, files map[string]string, env ...string) job {
	t.Helper()
	testenv.Tool(t, "curl")
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if name, found := strings.CutPrefix(r.URL.Path, "/acme/racedesk/releases/download/v1.2.3/"); found {
			http.Redirect(w, r, "/storage/"+name, http.StatusFound)
		} else if text, found := files[strings.TrimPrefix(r.URL.Path, "/storage/")]; found {
			_, _ = w.Write([]byte(text))
		} else {
			http.NotFound(w, r)
		}
	}))
	defer server.Close()
	tools, source := t.TempDir(), filepath.Join(t.TempDir(), "_actions", "acme", "racedesk", ref)
	must(t, os.MkdirAll(source, 0o750))
	must(t, os.WriteFile(filepath.Join(tools, "go"), []byte("#!/bin/sh\necho \"go $*\"\nexit 7\n"), 0o700))
	r := &runner{action: readAction(t), source: source, cache: map[string]string{}}
	return r.run(t, job{
		dir: t.TempDir(), values: map[string]string{"inputs.run": "make race", "inputs.server": server.URL},
		env: append(env, "GITHUB_SERVER_URL="+server.URL, "PATH="+tools+":"+os.Getenv("PATH")),
	})
}

func checksumLine(name, content string) string {
	return fmt.Sprintf("%x  %s\n", sha256.Sum256([]byte(content)), name)
}

func TestAtATagTheActionRunsTheReleasedBinary(t *testing.T) {
	for _, c := range []struct{ runnerOS, runnerArch, system, arch, runsAs string }{
		{"Linux", "X64", "linux", "amd64", "racedesk\n"}, {"macOS", "ARM64", "darwin", "arm64", "racedesk\n"}, {"Windows", "X64", "windows", "amd64", "racedesk.exe\n"},
	} {
		binary, checksums := releaseNames(t, c.system, c.arch)
		files := map[string]string{binary: standIn, checksums: checksumLine("other", "") + checksumLine(binary, standIn)}
		if got := install(t, "v1.2.3", files, "RUNNER_OS="+c.runnerOS, "RUNNER_ARCH="+c.runnerArch); got.status != 0 || !strings.Contains(got.log, "ran as "+c.runsAs) {
			t.Errorf("%s: %+v", c.runnerOS, got)
		}
	}
}

func TestABinaryWithoutItsChecksumIsNeverRun(t *testing.T) {
	binary, checksums := releaseNames(t, "linux", "amd64")
	for name, listed := range map[string]string{"another file's": checksumLine(binary, "whole"), "another name's": checksumLine("other", standIn), "none": ""} {
		got := install(t, "v1.2.3", map[string]string{binary: standIn, checksums: listed})
		if got.status != 2 || strings.Contains(got.log, "ran as") || !strings.Contains(got.obeyed(), "does not have the checksum") {
			t.Errorf("%s: %+v", name, got)
		}
	}
}

func TestWithNoReleaseToDownloadTheActionBuilds(t *testing.T) {
	binary, checksums := releaseNames(t, "linux", "amd64")
	holds(t, install(t, "v1.2.3", map[string]string{binary: standIn}).log, "could not be downloaded", "go build", "version.stamp=v1.2.3 ")
	const signIn = "\n<!DOCTYPE html>\n<html lang=\"en\"><title>Sign in</title></html>\n"
	holds(t, install(t, "v1.2.3", map[string]string{binary: signIn, checksums: signIn}).log, "could not be downloaded", "go build")
	whole := map[string]string{binary: standIn, checksums: checksumLine(binary, standIn)}
	holds(t, install(t, "main", whole, "RUNNER_OS=Windows").log, "go build", "version.stamp=0.0.0-source.", "racedesk.exe ./cmd/racedesk")
}

func TestEnterpriseServerRefusesAJobWhoseAppWouldGetNothing(t *testing.T) {
	r := &runner{action: readAction(t), source: t.TempDir(), cache: map[string]string{}}
	// Only the first step runs, so no host is reached.
	r.action.Runs.Steps = r.action.Runs.Steps[:1]
	for _, c := range []struct {
		host, comment, server string
		status                int
	}{
		{"github.example.com", "false", "", 2}, {"github.com.example.com", "false", "", 2}, {"github.example.com", "true", "", 0},
		{"github.example.com", "false", "https://races.example.com", 0}, {"GitHub.com", "false", "", 0}, {"acme.ghe.com", "false", "", 0},
	} {
		got := r.run(t, job{
			dir: t.TempDir(), env: []string{"GITHUB_SERVER_URL=https://" + c.host}, values: map[string]string{"inputs.comment": c.comment, "inputs.server": c.server},
		})
		if got.status != c.status || strings.Contains(got.obeyed(), "Set the input 'server'") != (c.status != 0) {
			t.Errorf("%+v: %+v", c, got)
		}
	}
}
