package atomicfile

import (
	"errors"
	"os"
	"runtime"
)

// Sync puts a closed file, or the names in a folder, on the disk.
func Sync(path string) error {
	access := os.O_RDONLY
	// Windows syncs only what is open for writing, which a folder cannot be. NTFS keeps a journal of names.
	if runtime.GOOS == "windows" {
		if info, err := os.Stat(path); err != nil || info.IsDir() {
			return err
		}
		access = os.O_WRONLY
	}
	file, err := os.OpenFile(path, access, 0)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}
