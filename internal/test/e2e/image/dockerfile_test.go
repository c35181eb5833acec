//go:build linux

// Package image tests the commands of the Dockerfile. Its static build shares no cache with other tests.
package image

import (
	"debug/elf"
	"encoding/json"
	"errors"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/racedesk/racedesk/internal/test/testenv"
)

const imageUser = 65532

// dockerfileImage stands for the final image: a folder that holds the binary and the volume.
type dockerfileImage struct {
	dockerfile, root, address string
}

// TestDockerfileCommands runs the Dockerfile's own commands, without a Docker engine.
func TestDockerfileCommands(t *testing.T) {
	image := buildDockerfileImage(t)
	binary, err := elf.Open(filepath.Join(image.root, "racedesk"))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = binary.Close() }()
	if binary.Section(".interp") != nil || binary.Section(".dynamic") != nil {
		t.Fatal("the binary is not static")
	}

	health := func() *exec.Cmd { return image.command(t, `HEALTHCHECK .* CMD \["racedesk", (.*)\]`) }
	before := health()
	if err := before.Run(); before.ProcessState.ExitCode() != 1 {
		t.Fatalf("health check with no server: %v, want exit status 1", err)
	}
	serve := image.command(t, `CMD \[(.*)\]`)
	serve.Stderr = t.Output()
	if err := serve.Start(); err != nil {
		t.Fatal(err)
	}
	for deadline := time.Now().Add(2 * time.Minute); health().Run() != nil; time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the server never became healthy")
		}
	}
	if _, err := os.Stat(filepath.Join(image.root, "data", "admin-token")); err != nil {
		t.Errorf("the volume lacks the admin token: %v", err)
	}
	if err := errors.Join(serve.Process.Signal(syscall.SIGTERM), serve.Wait()); err != nil {
		t.Errorf("stop the server as Docker does: %v", err)
	}
}

func buildDockerfileImage(t *testing.T) dockerfileImage {
	t.Helper()
	dockerfile, err := os.ReadFile(filepath.Join(testenv.Root(), "Dockerfile"))
	if err != nil {
		t.Fatal(err)
	}
	// Another user cannot reach into t.TempDir.
	root, err := os.MkdirTemp("", "racedesk-image-")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(root) })
	volume := filepath.Join(root, "data")
	err = errors.Join(os.Chmod(root, 0o755), os.Mkdir(volume, 0o700))
	if os.Geteuid() == 0 {
		err = errors.Join(err, os.Chown(volume, imageUser, imageUser))
	}
	listener, listenErr := net.Listen("tcp", "127.0.0.1:0")
	if err := errors.Join(err, listenErr); err != nil {
		t.Fatal(err)
	}
	defer func() { _ = listener.Close() }()
	image := dockerfileImage{dockerfile: string(dockerfile), root: root, address: listener.Addr().String()}
	build := strings.Replace(image.instruction(t, `RUN (.*go build .*)`), "/out/", `"$OUT"/`, 1)
	testenv.Command{Dir: testenv.Root(), Env: []string{"OUT=" + root}}.MustRun(t, "sh", "-c", build)
	return image
}

func (i dockerfileImage) instruction(t *testing.T, pattern string) string {
	t.Helper()
	match := regexp.MustCompile("(?m)^" + pattern + "$").FindStringSubmatch(i.dockerfile)
	if match == nil {
		t.Fatalf("no line of the Dockerfile matches %s", pattern)
	}
	return match[1]
}

// command prepares the arguments that pattern captures, for an unprivileged user with no
// environment. As root, the folder also becomes the whole file system.
func (i dockerfileImage) command(t *testing.T, pattern string) *exec.Cmd {
	t.Helper()
	here := strings.NewReplacer("0.0.0.0:7878", i.address, "127.0.0.1:7878", i.address, `"/data"`, `"data"`)
	var args []string
	if err := json.Unmarshal([]byte("["+here.Replace(i.instruction(t, pattern))+"]"), &args); err != nil {
		t.Fatal(err)
	}
	cmd := exec.CommandContext(t.Context(), "./racedesk", args...)
	cmd.Dir, cmd.Env = i.root, []string{}
	if os.Geteuid() == 0 {
		cmd.Dir = "/"
		cmd.SysProcAttr = &syscall.SysProcAttr{Chroot: i.root, Credential: &syscall.Credential{Uid: imageUser, Gid: imageUser}}
	}
	return cmd
}
