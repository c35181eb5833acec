// Package tempdir makes temporary folders that do not outlive this process, even if it is killed.
package tempdir

import (
	"os"
	"path/filepath"

	"github.com/racedesk/racedesk/internal/system/process"
)

// New makes a private folder whose name starts with prefix, and returns its absolute path.
func New(prefix string) (dir string, remove func(), err error) {
	parent, err := filepath.Abs(os.TempDir())
	if err != nil {
		return "", nil, err
	}
	if dir, err = os.MkdirTemp(parent, prefix); err != nil {
		return "", nil, err
	}
	// Children that are being killed may still write there, hence the second try.
	cancel := process.IfKilled(`rm -rf "$1"; sleep 1; rm -rf "$1"`, dir)
	return dir, func() {
		_ = os.RemoveAll(dir)
		cancel()
	}, nil
}
