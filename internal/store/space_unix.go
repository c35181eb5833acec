//go:build unix

package store

import "golang.org/x/sys/unix"

func diskSpace(dir string) (size, free uint64, err error) {
	var disk unix.Statfs_t
	err = unix.Statfs(dir, &disk)
	//nolint:unconvert // The types differ between platforms.
	return uint64(disk.Blocks) * uint64(disk.Bsize), uint64(disk.Bavail) * uint64(disk.Bsize), err
}
