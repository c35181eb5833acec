package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// lab is what all parts share: a fresh build of racedesk, and a folder for their data.
type lab struct {
	binary string
	dir    string
}

func newLab() (*lab, error) {
	dir, err := os.MkdirTemp("", "racedesk-bench-")
	if err != nil {
		return nil, err
	}
	l := &lab{binary: filepath.Join(dir, "racedesk"), dir: dir}
	build := exec.Command("go", "-C", "..", "build", "-o", l.binary, "./cmd/racedesk")
	if output, err := build.CombinedOutput(); err != nil {
		l.close()
		return nil, fmt.Errorf("cannot build racedesk: %w\n%s", err, output)
	}
	return l, nil
}

func (l *lab) close() { _ = os.RemoveAll(l.dir) }

func (l *lab) path(name string) string { return filepath.Join(l.dir, name) }
