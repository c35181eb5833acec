package store

import (
	"os"
	"runtime"
)

// Windows neither replaces nor removes a file that is open. Tests change these to try that elsewhere.
var (
	onWindows = runtime.GOOS == "windows"
	rename    = os.Rename
)

// closeOnWindows comes before the database is replaced or removed. Elsewhere its lock keeps others out
// until that is done, and on Windows whoever opens it meanwhile makes that fail.
func (s *Store) closeOnWindows() {
	if onWindows {
		_ = s.Close()
	}
}
