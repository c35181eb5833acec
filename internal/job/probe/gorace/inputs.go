package gorace

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/racedesk/racedesk/internal/job/gobuild"
	"github.com/racedesk/racedesk/internal/job/probe"
)

// A test that reads more than this is cheaper to run than to check.
const (
	maxInputsLog  = 64 << 20
	maxInputs     = 100_000
	maxInputBytes = 1 << 30
)

// inputs are what a test binary read: each a kind, as in gobuild.InputsFile, and a name or an absolute path.
type inputs []string

// readInputs returns false if the binary read something that cannot be checked later.
func readInputs(log, dir string, env probe.Env, ignored []string) (inputs, bool) {
	if info, err := os.Stat(log); err != nil || info.Size() == 0 || info.Size() > maxInputsLog {
		return nil, false
	}
	text, err := os.ReadFile(log)
	seen := map[string]bool{}
	for entry := range strings.SplitSeq(strings.TrimSuffix(string(text), "\x00"), "\x00") {
		if entry == "" || entry[0] == gobuild.InputUnknown {
			return nil, false
		}
		kind, name := entry[0], entry[1:]
		if kind == gobuild.InputVariable {
			seen[entry] = name != gobuild.DirVariable && name != "GOCOVERDIR"
			continue
		}
		if name = probe.From(dir, name); kind == gobuild.InputFolder {
			kind, dir = gobuild.InputStat, name
		}
		counts := !isVolatile(name, env, ignored)
		if gone := goneFolder(name, env); gone != "" {
			// The test may have made it, or may have looked for it.
			kind, name = gobuild.InputStat, gone
		}
		seen[string(kind)+name] = counts
	}
	maps.DeleteFunc(seen, func(_ string, counts bool) bool { return !counts })
	return slices.Sorted(maps.Keys(seen)), err == nil && len(seen) <= maxInputs
}

func isBelow(path, dir string) bool {
	return dir != "" && strings.HasPrefix(path+string(filepath.Separator), filepath.Clean(dir)+string(filepath.Separator))
}

func tempFolders(env probe.Env) []string {
	return []string{filepath.Clean(os.TempDir()), filepath.Clean(cmp.Or(env.Get("GOTMPDIR"), os.TempDir()))}
}

// isVolatile is true for the kernel's files, for racedesk's, and for the temporary folder itself.
func isVolatile(path string, env probe.Env, ignored []string) bool {
	holds := func(dir string) bool { return isBelow(path, dir) }
	return slices.ContainsFunc([]string{"/proc", "/sys", "/dev"}, holds) && !holds("/dev/shm") ||
		slices.ContainsFunc(ignored, holds) || slices.Contains(tempFolders(env), path)
}

// goneFolder gives the entry of the temporary folder that a path is in, if there is no such entry.
func goneFolder(path string, env probe.Env) string {
	for _, temp := range tempFolders(env) {
		if below, inTemp := strings.CutPrefix(path, temp+string(filepath.Separator)); inTemp {
			top, _, _ := strings.Cut(below, string(filepath.Separator))
			if _, err := os.Lstat(filepath.Join(temp, top)); err != nil {
				return filepath.Join(temp, top)
			}
		}
	}
	return ""
}

// changedSince reports whether a file may no longer be as it was read.
func (all inputs) changedSince(start time.Time, env probe.Env) bool {
	return slices.ContainsFunc(all, func(input string) bool {
		if input[0] == gobuild.InputVariable {
			return false
		}
		path := input[1:]
		info, err := os.Stat(path)
		if err == nil && info.IsDir() && input[0] == gobuild.InputStat {
			return false
		}
		// A file that was removed has left its time on a folder.
		for err != nil && path != filepath.Dir(path) {
			path = filepath.Dir(path)
			info, err = os.Stat(path)
		}
		return err != nil || !info.ModTime().Before(start) && !slices.Contains(tempFolders(env), path)
	})
}

// digest goes by content, since each checkout gives files a new time. It is empty if they are too large.
func (all inputs) digest(env probe.Env) string {
	hash, left := sha256.New(), int64(maxInputBytes)
	for _, input := range all {
		_, _ = fmt.Fprintf(hash, "\x00%s\x00", input)
		name := input[1:]
		if input[0] == gobuild.InputVariable {
			// Empty is not the same as unset.
			_, _ = fmt.Fprint(hash, env.Get(name), slices.Contains(env, name+"="))
			continue
		}
		target, _ := os.Readlink(name)
		info, err := os.Stat(name)
		if _, _ = fmt.Fprint(hash, target, err); err != nil {
			continue
		}
		_, _ = fmt.Fprint(hash, info.Mode())
		switch {
		case info.Mode().IsRegular() && input[0] == gobuild.InputStat:
			_, _ = fmt.Fprint(hash, info.Size())
		case info.Mode().IsRegular():
			if left -= info.Size(); left < 0 {
				return ""
			}
			_, _ = fmt.Fprint(hash, copyFile(hash, name))
		case info.IsDir() && input[0] == gobuild.InputOpen:
			entries, err := os.ReadDir(name)
			_, _ = fmt.Fprint(hash, entries, err)
		case !info.IsDir() && input[0] == gobuild.InputOpen:
			// A pipe or a socket.
			return ""
		}
	}
	return fmt.Sprintf("%x", hash.Sum(nil))
}

func copyFile(to io.Writer, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	_, err = io.Copy(to, file)
	return err
}
