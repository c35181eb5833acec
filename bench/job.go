package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"
)

// module is a Go module in a repository of its own.
type module struct{ dir string }

// newModule commits the files, given as name and text in turn.
func (l *lab) newModule(name string, files ...string) (module, error) {
	m := module{l.path(name)}
	err := errors.Join(os.Mkdir(m.dir, 0o700), m.write(append(files, "go.mod", "module example.com/shop\n\ngo 1.25\n")...))
	for _, words := range [][]string{{"init", "-q"}, {"add", "."}, {"-c", "user.name=bench", "-c", "user.email=bench@example.com", "commit", "-qm", "base"}} {
		err = errors.Join(err, exec.Command("git", append([]string{"-C", m.dir}, words...)...).Run())
	}
	return m, err
}

func (m module) write(files ...string) (err error) {
	for file := range slices.Chunk(files, 2) {
		err = errors.Join(err, os.WriteFile(filepath.Join(m.dir, file[0]), []byte(file[1]), 0o600))
	}
	return err
}

// run gives a command's output and exit status.
func (m module) run(env []string, words ...string) ([]byte, int, error) {
	cmd := exec.Command(words[0], words[1:]...)
	cmd.Dir, cmd.Env = m.dir, append(os.Environ(), env...)
	output, err := cmd.CombinedOutput()
	if cmd.ProcessState == nil {
		return nil, 0, err
	}
	return output, cmd.ProcessState.ExitCode(), nil
}

// job is a side that must exit with the given status.
func (m module) job(want int, words ...string) side {
	return func() (time.Duration, error) {
		began := time.Now()
		output, status, err := m.run(nil, words...)
		if err == nil && status != want {
			err = fmt.Errorf("%v exited with %d, not %d:\n%.2000s", words, status, want, output)
		}
		return time.Since(began), err
	}
}

func goTest(flags ...string) []string {
	return slices.Concat([]string{"go", "test", "-race", "-count=1"}, flags, []string{"."})
}

func (l *lab) wrapped(command []string, flags ...string) []string {
	return slices.Concat([]string{l.binary, "run"}, flags, []string{"--"}, command)
}
