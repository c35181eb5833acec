//go:build unix

package git

import (
	"os/exec"
	"syscall"
)

// detach takes the terminal away, on which ssh would ask for a password, and has a cancelled git's helpers end with it.
func detach(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
}
