//go:build unix

package store

import (
	"io/fs"
	"os"
	"syscall"
)

func copyOwner(from fs.FileInfo, to string) error {
	owner := from.Sys().(*syscall.Stat_t)
	return os.Lchown(to, int(owner.Uid), int(owner.Gid))
}
