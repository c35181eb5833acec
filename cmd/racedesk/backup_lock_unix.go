//go:build unix

package main

import (
	"os"

	"golang.org/x/sys/unix"
)

// tryLock takes a lock on a file, which ends with this process at the latest.
func tryLock(path string) (unlock func(), locked bool) {
	// NFS locks only what is open for writing.
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return func() {}, false
	}
	return func() { _ = file.Close() }, unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB) == nil
}
