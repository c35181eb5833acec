package store

import "golang.org/x/sys/windows"

func diskSpace(dir string) (size, free uint64, err error) {
	name, err := windows.UTF16PtrFromString(dir)
	if err == nil {
		err = windows.GetDiskFreeSpaceEx(name, &free, &size, nil)
	}
	return size, free, err
}
