package main

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func TestABackupSweepsOnlyThePartialFilesOfDeadOnes(t *testing.T) {
	dir := t.TempDir()
	running, release, err := createPartial(filepath.Join(dir, "tuesday.tar.zst"))
	killed, other := filepath.Join(dir, ".monday.tar.zst.partial-123"), filepath.Join(dir, "notes.partial-1")
	if err := errors.Join(err, os.WriteFile(killed, nil, 0o600), os.WriteFile(other, nil, 0o600)); err != nil {
		t.Fatal(err)
	}
	defer release()
	next, releaseNext, err := createPartial(filepath.Join(dir, "wednesday.tar.zst"))
	if err != nil {
		t.Fatal(err)
	}
	_ = next.Close()
	releaseNext()
	for path, stays := range map[string]bool{running.Name(): true, other: true, killed: false, next.Name(): false} {
		if _, err := os.Stat(path); (err == nil) != stays {
			t.Errorf("%s: %v", path, err)
		}
	}
	_ = running.Close()
}
