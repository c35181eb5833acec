package tsan

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/racedesk/racedesk/internal/job/probe"
)

// startFilePrefix is followed by the process ID. Whatever its options, the runtime creates such a
// file in the temporary folder as it starts, and unlinks it at once.
const startFilePrefix = "tsan.rodata."

const watchesStarts = true

// startWatcher looks at each ThreadSanitizer process below this one as it starts.
type startWatcher struct {
	events *notifier
	// named maps watches to the files given with --binary.
	named  map[int32]string
	marker string

	// mu guards what follows until stop returns.
	mu        sync.Mutex
	sightings map[int]*sighting
	missed    []int
	opened    map[string]bool
	held      map[[2]uint64]*os.File
}

// watchStarts never fails: without inotify the logs alone must do.
func watchStarts(ctx context.Context, job *probe.Job) *startWatcher {
	w := &startWatcher{
		named: map[int32]string{}, marker: job.Scratch,
		sightings: map[int]*sighting{}, opened: map[string]bool{}, held: map[[2]uint64]*os.File{},
	}
	var err error
	if w.events, err = newNotifier(); err != nil {
		return w
	}
	for _, dir := range []string{cmp.Or(job.Env.Get("TMPDIR"), job.Env.Get("TEST_TMPDIR"), "/tmp"), "/tmp"} {
		_, _ = unix.InotifyAddWatch(w.events.fd, probe.From(job.Dir, dir), unix.IN_CREATE)
	}
	for _, path := range job.Binaries {
		if watch, err := unix.InotifyAddWatch(w.events.fd, path, unix.IN_OPEN); err == nil {
			w.named[int32(watch)] = path
		}
	}
	w.events.start(ctx, w.handle)
	return w
}

func (w *startWatcher) handle(watch int32, mask uint32, name string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if path, named := w.named[watch]; named && mask&unix.IN_OPEN != 0 {
		w.opened[path] = true
	}
	if digits, ok := strings.CutPrefix(name, startFilePrefix); ok {
		if pid, err := strconv.Atoi(digits); err == nil {
			w.look(pid)
		}
	}
}

// lookAt returns nil for a process that is not the command's.
func (w *startWatcher) lookAt(pid int, starting bool) *sighting {
	w.mu.Lock()
	defer w.mu.Unlock()
	if starting || w.sightings[pid] == nil {
		w.look(pid)
	}
	return w.sightings[pid]
}

func (w *startWatcher) look(pid int) {
	dir := "/proc/" + strconv.Itoa(pid)
	above := ancestorsOf(pid)
	environ, _ := os.ReadFile(dir + "/environ")
	// Other jobs on the machine share the temporary folder. An orphan of ours still has our options.
	if len(above) > 0 && !slices.Contains(above, os.Getpid()) && !bytes.Contains(environ, []byte(w.marker)) {
		return
	}
	seen := &sighting{env: strings.Split(strings.TrimSuffix(string(environ), "\x00"), "\x00")}
	seen.options = seen.env.Get(variable)
	seen.path, _ = os.Readlink(dir + "/exe")
	seen.dir, _ = os.Readlink(dir + "/cwd")
	seen.held = w.hold(dir + "/exe")
	if len(above) == 0 || seen.path == "" || seen.dir == "" {
		w.missed = append(w.missed, pid)
		return
	}
	seen.path = strings.TrimSuffix(seen.path, " (deleted)")
	seen.startedByTest = slices.ContainsFunc(above, func(pid int) bool { return w.sightings[pid] != nil || slices.Contains(w.missed, pid) })
	seen.stdin, _ = os.Readlink(dir + "/fd/0")
	if own, _ := os.Readlink("/proc/self/fd/0"); seen.stdin == own && !strings.HasPrefix(own, "/") {
		seen.stdin = ""
	}
	args, _ := os.ReadFile(dir + "/cmdline")
	seen.args = strings.Split(strings.TrimSuffix(string(args), "\x00"), "\x00")
	seen.parsed = seen.identity(pid).Options(seen.options)
	if !strings.Contains(seen.options, w.marker) {
		seen.libraries = mappedFiles(dir)
	}
	stream := dir + "/fd/2"
	if seen.parsed["log_path"] == "stdout" {
		stream = dir + "/fd/1"
	}
	seen.stderr, _ = os.Readlink(stream)
	if seen.parsed.LogPath() == "" {
		if info, err := os.Stat(stream); err == nil && info.Mode().IsRegular() {
			seen.heldStderr = cmp.Or(w.hold(stream), seen.stderr)
		} else if strings.HasPrefix(seen.stderr, "pipe:") && !slices.Contains(openFiles(os.Getpid()), seen.stderr) {
			seen.filter = readerOf(seen.stderr)
		}
	}
	// A process that ended meanwhile was read only in part, and the hook may have shown it whole.
	if _, ended := os.Readlink(dir + "/exe"); ended == nil || w.sightings[pid] == nil {
		w.sightings[pid] = seen
	}
}

// readerOf names the program that has a pipe as its standard input. A test harness has none so.
func readerOf(pipe string) (name string) {
	inputs, _ := filepath.Glob("/proc/[0-9]*/fd/0")
	for _, input := range inputs {
		if target, _ := os.Readlink(input); target != pipe {
			continue
		}
		// The shell may not have started the program yet.
		for range 50 {
			comm, _ := os.ReadFile(strings.TrimSuffix(input, "fd/0") + "comm")
			if name = strings.TrimSpace(string(comm)); !strings.HasSuffix(name, "sh") {
				break
			}
			time.Sleep(time.Millisecond)
		}
		return name
	}
	return ""
}

// keep is hold for use outside the watcher.
func (w *startWatcher) keep(path string) string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.hold(path)
}

// hold keeps one descriptor open for each distinct file.
func (w *startWatcher) hold(path string) string {
	const mostHeld = 512
	var info unix.Stat_t
	if unix.Stat(path, &info) != nil {
		return ""
	}
	key := [2]uint64{uint64(info.Dev), info.Ino} //nolint:unconvert // Dev is narrower on some platforms
	if w.held[key] == nil {
		if len(w.held) >= mostHeld {
			return ""
		}
		file, err := os.Open(path)
		if err != nil {
			return ""
		}
		w.held[key] = file
	}
	return fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), w.held[key].Fd())
}

// ancestorsOf is empty for a process that has gone, and stops at this one.
func ancestorsOf(pid int) []int {
	var ancestors []int
	for pid > 1 && pid != os.Getpid() {
		stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
		fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
		if len(fields) < 2 {
			return nil
		}
		pid, _ = strconv.Atoi(fields[1])
		ancestors = append(ancestors, pid)
	}
	return ancestors
}

func mappedFiles(dir string) []string {
	var paths []string
	_ = probe.EachLine(dir+"/maps", func(line string) {
		if at := strings.IndexByte(line, '/'); at >= 0 {
			paths = append(paths, strings.TrimSpace(line[at:]))
		}
	})
	return slices.Compact(paths)
}

// stop returns the processes that were seen, and those that had gone. The latter may be another job's.
func (w *startWatcher) stop() (map[int]*sighting, []int) {
	w.events.stop()
	return w.sightings, w.missed
}

// leftAlone reports whether a file given with --binary is known not to have been opened.
func (w *startWatcher) leftAlone(path string) bool {
	for _, named := range w.named {
		if named == path {
			return !w.opened[path]
		}
	}
	return false
}

func (w *startWatcher) release() {
	w.events.stop()
	for _, file := range w.held {
		_ = file.Close()
	}
}
