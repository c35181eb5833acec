package tsan

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/racedesk/racedesk/internal/job/probe"
	"github.com/racedesk/racedesk/parsers/syntax"
)

// useWatcher learns which of the programs and libraries below the root are read or run while the
// command runs. A program without the detector gives no other sign.
type useWatcher struct {
	root    string
	events  *notifier
	folders map[int32]string
	// used holds each file open, since the job may remove it.
	used map[string]*os.File
	// running holds the programs that were caught as they ran.
	running sync.Map
	// blind is true when some folder could not be watched, or events were lost.
	blind bool
}

func watchUses(ctx context.Context, job *probe.Job) *useWatcher {
	w := &useWatcher{root: realPath(job.Root), folders: map[int32]string{}, used: map[string]*os.File{}}
	// These start only their own language's tests, which other probes see.
	if slices.Contains([]string{"go", "gotestsum", "cargo"}, filepath.Base(job.Command[0])) {
		return w
	}
	w.events, _ = newNotifier()
	if w.blind = w.events == nil; !w.blind {
		w.add(w.root)
		w.events.start(ctx, w.handle)
	}
	return w
}

func (w *useWatcher) add(root string) {
	walkProject(root, func(path string, entry fs.DirEntry) {
		if !entry.IsDir() {
			return
		}
		// A linker opens its output for writing, and so is not noticed.
		watch, err := unix.InotifyAddWatch(w.events.fd, path, unix.IN_OPEN|unix.IN_CLOSE_NOWRITE|unix.IN_CREATE|unix.IN_MOVED_TO)
		if err == nil {
			w.folders[int32(watch)] = path
		} else if errors.Is(err, unix.ENOSPC) {
			w.blind = true
		}
	})
}

func (w *useWatcher) handle(watch int32, mask uint32, name string) {
	if mask&unix.IN_Q_OVERFLOW != 0 {
		w.blind = true
	}
	path := filepath.Join(w.folders[watch], name)
	switch {
	case mask&unix.IN_ISDIR != 0:
		if mask&(unix.IN_CREATE|unix.IN_MOVED_TO) != 0 {
			w.add(path)
		}
	case mask&(unix.IN_OPEN|unix.IN_CLOSE_NOWRITE) == 0 || syntax.LanguageOf(name) != 0:
	case !isProgram(path) && !sharedLibraryName.MatchString(name):
	case mask&unix.IN_OPEN != 0:
		if isProgram(path) && !testName.MatchString(name) && !w.sawRunning(path) {
			go w.catch(path)
		}
	default:
		w.hold(path)
	}
}

// catch looks more than once, since a program is opened a moment before it is a process's executable.
func (w *useWatcher) catch(path string) {
	for _, wait := range []time.Duration{0, time.Millisecond, 20 * time.Millisecond} {
		time.Sleep(wait)
		entries, _ := os.ReadDir("/proc")
		for _, entry := range slices.Backward(entries) {
			if running, _ := os.Readlink("/proc/" + entry.Name() + "/exe"); running == path {
				w.running.Store(path, true)
				return
			}
		}
	}
}

func (w *useWatcher) sawRunning(path string) bool {
	_, seen := w.running.Load(path)
	return seen
}

func (w *useWatcher) hold(path string) {
	const mostHeld = 512
	if _, known := w.used[path]; known {
		return
	}
	if w.used[path] = nil; len(w.used) <= mostHeld {
		w.used[path], _ = os.Open(path) // with no file, the path is read later
	}
}

func (w *useWatcher) finish() { w.events.stop() }

// files maps each path to one that reaches the file even if it was removed, or to "". Where events were
// lost, it gives every program below the root, and sure is false.
func (w *useWatcher) files() (used map[string]string, sure bool) {
	used = map[string]string{}
	if w.blind {
		walkProject(w.root, func(path string, _ fs.DirEntry) {
			if isProgram(path) {
				used[path] = ""
			}
		})
	}
	for path, file := range w.used {
		if used[path] = ""; file != nil {
			used[path] = fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), file.Fd())
		}
	}
	return used, !w.blind
}

func (w *useWatcher) release() {
	w.events.stop()
	for _, file := range w.used {
		_ = file.Close()
	}
}
