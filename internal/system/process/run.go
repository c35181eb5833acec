// Package process runs programs so that none of their output is lost and none of their children
// outlives a timeout.
package process

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/racedesk/racedesk/triage"
)

const (
	// flushGrace is how long a child such as tee may go on writing after the program has exited.
	flushGrace = 2 * time.Second
	// stopGrace is how long processes have to clean up before they are killed.
	stopGrace = 3 * time.Second

	// The statuses that a shell gives a program that it cannot start.
	statusNotExecutable = 126
	statusNotFound      = 127
)

// Spec is a program to run.
type Spec struct {
	Args []string
	Dir  string
	// Env is the whole environment. The program is looked up in its PATH.
	Env   []string
	Stdin *os.File
	// Output takes standard output and standard error through one pipe, which keeps their order.
	Output io.Writer
	// Timeout is no limit when it is 0.
	Timeout time.Duration
	// Started, if set, is told the process ID.
	Started func(pid int)
}

// Exit is how a program ended.
type Exit struct {
	// Status is the exit status, or 128 plus the number of the signal that ended the program.
	Status int
	Ending triage.Ending
	// Detail names the signal or the time limit, or says why the program could not start.
	Detail string
	// Stragglers is true when children kept the output open after the program exited, and were ended.
	Stragglers bool
}

// Run runs a program in a process group of its own. When ctx ends or the time is up it ends the
// whole process tree. The error is for a failure to take the output, never for the program's own.
func Run(ctx context.Context, spec Spec) (Exit, error) {
	output, err := newPipe(spec.Output)
	if err != nil {
		return Exit{}, err
	}
	family := tree{mark: markPrefix + rand.Text() + "=1", output: output.identity}
	cmd, err := start(ctx, spec, family.mark, output.writer)
	output.started()
	if err != nil {
		return notStarted(ctx, err), output.finish()
	}
	family.root = cmd.Process.Pid
	defer family.guard()()
	if spec.Started != nil {
		spec.Started(family.root)
	}

	exited := make(chan struct{})
	go func() {
		_ = cmd.Wait() // ProcessState holds the outcome.
		close(exited)
	}()
	exit := await(ctx, spec.Timeout, exited)
	if exit.Ending == triage.Exited {
		exit.Stragglers = !output.closesWithin(flushGrace)
	}
	if exit.Ending != triage.Exited || exit.Stragglers {
		family.end()
	}
	<-exited

	var signal os.Signal
	if exit.Status, signal = statusOf(cmd.ProcessState); signal != nil && exit.Ending == triage.Exited {
		exit.Ending, exit.Detail = triage.Signalled, signal.String()
	}
	return exit, output.finish()
}

func start(ctx context.Context, spec Spec, mark string, output *os.File) (*exec.Cmd, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	path, err := Find(spec.Args[0], spec.Dir, spec.Env)
	if err != nil {
		return nil, err
	}
	cmd := &exec.Cmd{
		Path: path, Args: spec.Args, Dir: spec.Dir, Env: append(slices.Clip(spec.Env), mark),
		Stdout: output, Stderr: output, SysProcAttr: ownGroup(),
	}
	if spec.Stdin != nil {
		cmd.Stdin = spec.Stdin
	}
	return cmd, cmd.Start()
}

func notStarted(ctx context.Context, err error) Exit {
	exit := Exit{Status: statusNotExecutable, Ending: triage.NotStarted, Detail: err.Error()}
	if ctx.Err() != nil {
		exit.Ending = triage.Cancelled
	} else if errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
		exit.Status = statusNotFound
	}
	return exit
}

func await(ctx context.Context, timeout time.Duration, exited <-chan struct{}) Exit {
	var expired <-chan time.Time
	if timeout > 0 {
		expired = time.After(timeout)
	}
	select {
	case <-exited:
		return Exit{Ending: triage.Exited}
	case <-expired:
		return Exit{Ending: triage.TimedOut, Detail: timeout.String()}
	case <-ctx.Done():
		return Exit{Ending: triage.Cancelled, Detail: context.Cause(ctx).Error()}
	}
}

// Find returns the executable that a shell in dir, with the given environment, would start for name.
func Find(name, dir string, env []string) (string, error) {
	from := func(path string) (string, error) {
		if !filepath.IsAbs(path) {
			path, _ = filepath.Abs(filepath.Join(dir, path))
		}
		return exec.LookPath(path)
	}
	if filepath.Base(name) != name {
		return from(name)
	}
	var search string
	for _, entry := range env {
		if variable, value, _ := strings.Cut(entry, "="); variable == "PATH" || variable == "Path" {
			search = value
		}
	}
	for _, folder := range filepath.SplitList(search) {
		if path, err := from(filepath.Join(folder, name)); err == nil {
			return path, nil
		}
	}
	return "", fmt.Errorf("%s: %w", name, exec.ErrNotFound)
}
