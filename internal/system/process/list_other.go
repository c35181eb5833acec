//go:build unix && !linux

package process

import (
	"fmt"
	"os/exec"
	"strings"
)

func listProcesses() []entry {
	table, _ := exec.Command("ps", "-A", "-o", "pid=", "-o", "ppid=", "-o", "pgid=", "-o", "stat=").Output()
	var all []entry
	for row := range strings.Lines(string(table)) {
		var process entry
		var state string
		if _, err := fmt.Sscan(row, &process.pid, &process.parent, &process.group, &state); err == nil && state[0] != 'Z' {
			all = append(all, process)
		}
	}
	return all
}

func (tree) inherited(int) bool { return false }

// EnvironOf returns nil: only Linux shows another process's environment.
func EnvironOf(string) []string { return nil }
