package process

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
)

func listProcesses() []entry {
	names, _ := os.ReadDir("/proc")
	var all []entry
	for _, name := range names {
		pid, err := strconv.Atoi(name.Name())
		if err != nil {
			continue
		}
		stat, _ := os.ReadFile(procFile(pid, "stat"))
		// The program's name comes first, in brackets, and may hold any character.
		fields := string(stat[bytes.LastIndexByte(stat, ')')+1:])
		process, state := entry{pid: pid}, ""
		if _, err := fmt.Sscan(fields, &state, &process.parent, &process.group); err == nil && state != "Z" {
			all = append(all, process)
		}
	}
	return all
}

func (t tree) inherited(pid int) bool {
	for _, stream := range []string{"fd/1", "fd/2"} {
		if info, err := os.Stat(procFile(pid, stream)); err == nil && os.SameFile(info, t.output) {
			return true
		}
	}
	return slices.Contains(environOf(pid), t.mark)
}

// EnvironOf returns the environment of a descendant of this process that is running the given
// executable, or nil if there is none or the system does not tell.
func EnvironOf(executable string) []string {
	wanted, err := os.Stat(executable)
	if err != nil {
		return nil
	}
	all, family := listProcesses(), map[int]bool{os.Getpid(): true}
	addDescendants(family, all)
	for pid := range family {
		if info, err := os.Stat(procFile(pid, "exe")); err == nil && os.SameFile(info, wanted) {
			return environOf(pid)
		}
	}
	return nil
}

func environOf(pid int) []string {
	text, _ := os.ReadFile(procFile(pid, "environ"))
	if len(text) == 0 {
		return nil
	}
	return strings.Split(string(text), "\x00")
}

func procFile(pid int, name string) string { return "/proc/" + strconv.Itoa(pid) + "/" + name }
