package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"time"
)

// runWatchingMemory runs a command, and returns its peak memory in MB. It looks while the command
// runs, because what the kernel tells of an ended child includes the memory of its parent.
func runWatchingMemory(process *exec.Cmd) (peak float64, err error) {
	if err := process.Start(); err != nil {
		return 0, err
	}
	for {
		seen, err := peakMemory(process)
		if err != nil {
			return peak, process.Wait()
		}
		peak = seen
		time.Sleep(time.Millisecond)
	}
}

var highWaterMark = regexp.MustCompile(`VmHWM:\s*(\d+) kB`)

// peakMemory is the most that a running process has had resident, in MB.
func peakMemory(process *exec.Cmd) (float64, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", process.Process.Pid))
	if err != nil {
		return 0, err
	}
	match := highWaterMark.FindSubmatch(status)
	if match == nil {
		return 0, errors.New("the kernel does not tell a process's peak memory")
	}
	kibibytes, err := strconv.ParseFloat(string(match[1]), 64)
	return kibibytes * 1024 / 1e6, err
}
