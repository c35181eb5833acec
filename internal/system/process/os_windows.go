package process

import (
	"io"
	"os"
	"os/exec"
	"strconv"
	"syscall"
)

var relayedSignals = []os.Signal{os.Interrupt}

func ownGroup() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
}

func statusOf(state *os.ProcessState) (int, os.Signal) { return state.ExitCode(), nil }

func raise(os.Signal) {}

func hungUp(*os.File) bool { return false }

func drain(*os.File, io.Writer) {}

func (t tree) end() { _ = exec.Command("taskkill", "/T", "/F", "/PID", strconv.Itoa(t.root)).Run() }

// EnvironOf returns nil: only Linux shows another process's environment.
func EnvironOf(string) []string { return nil }

// IfKilled does nothing on Windows.
func IfKilled(string, ...string) (cancel func()) { return func() {} }

func (tree) guard() (cancel func()) { return func() {} }
