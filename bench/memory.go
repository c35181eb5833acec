package main

import (
	"os/exec"
	"time"
)

// runWatchingMemory runs a command, and returns its peak memory in MB. It looks while the command
// runs, because what the kernel tells of an ended child includes the memory of its parent.
func runWatchingMemory(process *exec.Cmd) (peak float64, err error) {
	if err := process.Start(); err != nil {
		return 0, err
	}
	for {
		seen, err := (&server{process: process}).peakMemory()
		if err != nil {
			return peak, process.Wait()
		}
		peak = seen
		time.Sleep(time.Millisecond)
	}
}
