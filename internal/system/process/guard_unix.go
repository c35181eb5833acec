//go:build unix

package process

import (
	"os"
	"os/exec"
	"strconv"
	"syscall"
)

// IfKilled has a shell run script, with args as $1 and so on, if this process dies before it calls
// cancel. That is the only way to clean up after SIGKILL. With no shell, nothing is cleaned up.
func IfKilled(script string, args ...string) (cancel func()) {
	reader, writer, err := os.Pipe()
	if err != nil {
		return func() {}
	}
	// The read ends when the only writer is gone.
	guard := exec.Command("/bin/sh", append([]string{"-c", "read -r _; " + script, "racedesk-guard"}, args...)...)
	guard.Stdin, guard.Dir, guard.SysProcAttr = reader, "/", &syscall.SysProcAttr{Setsid: true}
	err = guard.Start()
	_ = reader.Close()
	return func() {
		if err == nil {
			_ = guard.Process.Kill()
			_ = guard.Wait()
		}
		_ = writer.Close()
	}
}

// guard ends the tree if this process is killed: its group, and on Linux all that carry its mark.
func (t tree) guard() (cancel func()) {
	const script = `kill -s KILL -- "-$1"
for file in $(grep -lsF "$2" /proc/[0-9]*/environ); do pid=${file#/proc/}; kill -s KILL "${pid%/*}"; done`
	return IfKilled(script, strconv.Itoa(t.root), t.mark)
}
