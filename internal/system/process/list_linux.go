package process

import (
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
		if process, alive := readStat(pid); alive {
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
