package main

import (
	"os"
	"path/filepath"

	"github.com/racedesk/racedesk/internal/text/lazyregexp"
)

var partialName = lazyregexp.New(`^\..+\.partial-\d+$`)

// createPartial makes the file that a backup is written to, beside its place. It first removes those of backups
// that were killed, whatever their names, since a nightly backup has a new one each time. release removes this one.
func createPartial(path string) (file *os.File, release func(), err error) {
	dir := filepath.Dir(path)
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if entry.Type().IsRegular() && partialName.MatchString(entry.Name()) {
			removeAbandoned(filepath.Join(dir, entry.Name()))
		}
	}
	if file, err = os.CreateTemp(dir, "."+filepath.Base(path)+".partial-"); err != nil {
		return nil, nil, err
	}
	unlock, _ := tryLock(file.Name())
	return file, func() {
		_ = os.Remove(file.Name())
		unlock()
	}, nil
}

func removeAbandoned(path string) {
	unlock, locked := tryLock(path)
	defer unlock()
	if locked {
		_ = os.Remove(path)
	}
}
