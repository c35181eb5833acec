package probe

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/racedesk/racedesk/internal/text/lazyregexp"
)

// logSuffix is what the runtime adds to log_path: .PID or .EXE.PID, then any log_suffix.
var logSuffix = lazyregexp.New(`^(\..+)?\.\d+`)

// clockSlack allows for file systems whose times are coarser than the clock.
const clockSlack = 20 * time.Millisecond

// LogFiles lists the files that the runtime wrote for an absolute log_path since the given time.
// Older ones are left by earlier runs.
func LogFiles(logPath string, since time.Time) []string {
	dir, prefix := filepath.Split(logPath)
	entries, _ := os.ReadDir(dir)
	var files []string
	for _, entry := range entries {
		suffix, ok := strings.CutPrefix(entry.Name(), prefix)
		if !ok || !logSuffix.MatchString(suffix) {
			continue
		}
		if info, err := entry.Info(); err == nil && info.Mode().IsRegular() && info.ModTime().After(since.Add(-clockSlack)) {
			files = append(files, filepath.Join(dir, entry.Name()))
		}
	}
	return files
}

// CopyFile writes a file's content to w.
func CopyFile(w io.Writer, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	_, err = io.Copy(w, file)
	return err
}
