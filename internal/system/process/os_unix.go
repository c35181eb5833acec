//go:build unix

package process

import (
	"fmt"
	"io"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	signalStatusBase = 128
	pollInterval     = 20 * time.Millisecond
	// maxPipeSize is the most that a pipe can hold, and so bounds what is left after an exit.
	maxPipeSize = 1 << 20
)

var relayedSignals = []os.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT}

func ownGroup() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }

func statusOf(state *os.ProcessState) (int, os.Signal) {
	if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return signalStatusBase + int(status.Signal()), status.Signal()
	}
	return state.ExitCode(), nil
}

// raise dies of a signal. It becomes a shell to do so, as the Go runtime would print its own stacks.
func raise(cause os.Signal) {
	if number, ok := cause.(syscall.Signal); ok {
		script := fmt.Sprintf("ulimit -c 0; kill -%d $$; exit %d", number, signalStatusBase+int(number))
		_ = syscall.Exec("/bin/sh", []string{"sh", "-c", script}, nil)
	}
}

// hungUp reports whether a pipe has no writer left.
func hungUp(reader *os.File) (closed bool) {
	control(reader, func(fd int) {
		poll := []unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}
		_, err := unix.Poll(poll, 0)
		closed = err == nil && poll[0].Revents&unix.POLLHUP != 0
	})
	return closed
}

// drain copies what a pipe holds without waiting for more.
func drain(reader *os.File, w io.Writer) {
	control(reader, func(fd int) {
		buffer := make([]byte, 32<<10)
		for left := maxPipeSize; left > 0; {
			n, _ := syscall.Read(fd, buffer)
			if n <= 0 {
				return
			}
			_, _ = w.Write(buffer[:n])
			left -= n
		}
	})
}

func control(file *os.File, use func(fd int)) {
	if raw, err := file.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { use(int(fd)) })
	}
}

// entry is a live process.
type entry struct {
	pid, parent, group int
	// forked is true until it starts a program of its own.
	forked bool
}

// end asks every member to stop, and kills those that have not after stopGrace.
func (t tree) end() {
	members := t.members(nil)
	for pid := range members {
		_ = syscall.Kill(pid, syscall.SIGTERM)
		_ = syscall.Kill(pid, syscall.SIGCONT)
	}
	for began := time.Now(); len(members) > 0 && time.Since(began) < 2*stopGrace; members = t.members(members) {
		if time.Since(began) > stopGrace {
			for pid := range members {
				_ = syscall.Kill(pid, syscall.SIGKILL)
			}
		}
		time.Sleep(pollInterval)
	}
	// This is all that can be done where processes cannot be listed.
	_ = syscall.Kill(-t.root, syscall.SIGKILL)
}

// members lists the live processes of the tree. Those known a moment ago stay members, although
// the parent that tied them to it may have gone since.
func (t tree) members(known map[int]bool) map[int]bool {
	all := listProcesses()
	members := map[int]bool{}
	for _, process := range all {
		if process.pid != os.Getpid() && (known[process.pid] || process.group == t.root || t.inherited(process.pid)) {
			members[process.pid] = true
		}
	}
	addDescendants(members, all)
	return members
}

func addDescendants(members map[int]bool, all []entry) {
	for grew := true; grew; {
		grew = false
		for _, process := range all {
			if members[process.parent] && !members[process.pid] {
				members[process.pid], grew = true, true
			}
		}
	}
}
