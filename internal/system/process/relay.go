package process

import (
	"io"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"
)

const relayGrace = 500 * time.Millisecond

// Relay is a program that this process stands in for: it shares the process group and standard
// input, and is passed the signals that this process gets.
type Relay struct {
	Args, Env []string
	// Stdout and Stderr are this process's own when nil. Stderr may be the same writer as Stdout.
	Stdout, Stderr io.Writer
	// Grace is how long a child may hold that output after the program has exited, if not relayGrace.
	Grace time.Duration
}

// Relayed is how a Relay ended.
type Relayed struct {
	Status int
	// Interrupted is true when this process was asked to stop in the meantime.
	Interrupted bool
	signal      os.Signal
}

// Run runs the program to its end.
func (r Relay) Run() (Relayed, error) {
	path, err := Find(r.Args[0], "", r.Env)
	if err != nil {
		return Relayed{}, err
	}
	cmd := &exec.Cmd{Path: path, Args: r.Args, Env: r.Env, Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr}
	pipes, err := r.connect(cmd)
	if err != nil {
		return Relayed{}, err
	}
	signals := make(chan os.Signal, len(relayedSignals))
	signal.Notify(signals, relayedSignals...)
	defer signal.Stop(signals)

	err = cmd.Start()
	for _, output := range pipes {
		output.started()
	}
	if err != nil {
		return Relayed{}, err
	}
	relayed := forward(signals, cmd)
	for _, output := range pipes {
		// A signal must not wait for the grace.
		for waited := time.Duration(0); !output.closesWithin(relayGrace) && !relayed.Interrupted && len(signals) == 0; {
			if waited += relayGrace; waited >= r.Grace {
				break
			}
		}
		if failure := output.finish(); failure != nil {
			err = failure
		}
	}
	return relayed, err
}

func (r Relay) connect(cmd *exec.Cmd) ([]*pipe, error) {
	var pipes []*pipe
	if r.Stdout != nil {
		output, err := newPipe(r.Stdout)
		if err != nil {
			return nil, err
		}
		pipes, cmd.Stdout = append(pipes, output), output.writer
	}
	if r.Stderr != nil && r.Stderr == r.Stdout {
		cmd.Stderr = cmd.Stdout
	} else if r.Stderr != nil {
		output, err := newPipe(r.Stderr)
		if err != nil {
			return nil, err
		}
		pipes, cmd.Stderr = append(pipes, output), output.writer
	}
	return pipes, nil
}

func forward(signals <-chan os.Signal, cmd *exec.Cmd) Relayed {
	exited := make(chan struct{})
	go func() {
		_ = cmd.Wait() // ProcessState holds the outcome.
		close(exited)
	}()
	var relayed Relayed
	for {
		select {
		case received := <-signals:
			relayed.Interrupted = true
			_ = cmd.Process.Signal(received)
		case <-exited:
			relayed.Status, relayed.signal = statusOf(cmd.ProcessState)
			return relayed
		}
	}
}

// Exit ends this process the way the program ended.
func (r Relayed) Exit() {
	raise(r.signal)
	os.Exit(r.Status)
}

// SurviveClosedOutput makes a write to a closed standard output fail instead of ending this
// process. Children are not affected, as they would be if the signal were ignored.
func SurviveClosedOutput() { signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) }
