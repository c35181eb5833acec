//go:build unix

package testenv

import (
	"os"
	"syscall"
)

// tryLock waits for a lock that lasts until the file is closed. Without it, a build is only slower.
func tryLock(file *os.File) { _ = syscall.Flock(int(file.Fd()), syscall.LOCK_EX) }
