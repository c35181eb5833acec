package tsan

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/racedesk/racedesk/internal/probe"
)

// startFilePrefix is followed by the process ID. Whatever its options, the runtime creates such a
// file in the temporary folder as it starts, and unlinks it at once.
const startFilePrefix = "tsan.rodata."

const watchesStarts = true

// startWatcher looks at each ThreadSanitizer process below this one as it starts.
type startWatcher struct {
	// events is an inotify descriptor, and named maps its watches to the files given with --binary.
	events int
	named  map[int32]string
	marker string
	finish func()

	sightings map[int]*sighting
	missed    []int
	opened    map[string]bool
	held      map[[2]uint64]*os.File
}

// watchStarts never fails: without inotify the logs alone must do.
func watchStarts(ctx context.Context, job *probe.Job) *startWatcher {
	w := &startWatcher{
		named: map[int32]string{}, marker: job.Scratch, finish: func() {},
		sightings: map[int]*sighting{}, opened: map[string]bool{}, held: map[[2]uint64]*os.File{},
	}
	var stop [2]int
	var err error
	if w.events, err = unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK); err != nil {
		return w
	}
	if err := unix.Pipe2(stop[:], unix.O_CLOEXEC); err != nil {
		_ = unix.Close(w.events)
		return w
	}
	for _, dir := range []string{cmp.Or(job.Env.Get("TMPDIR"), job.Env.Get("TEST_TMPDIR"), "/tmp"), "/tmp"} {
		_, _ = unix.InotifyAddWatch(w.events, probe.From(job.Dir, dir), unix.IN_CREATE)
	}
	for _, path := range job.Binaries {
		if watch, err := unix.InotifyAddWatch(w.events, path, unix.IN_OPEN); err == nil {
			w.named[int32(watch)] = path
		}
	}
	var running sync.WaitGroup
	running.Go(func() { w.run(stop[0]) })
	w.finish = sync.OnceFunc(func() {
		_ = unix.Close(stop[1])
		running.Wait()
		_ = unix.Close(stop[0])
		// Closing an inotify descriptor waits for the kernel, for some milliseconds.
		go func() { _ = unix.Close(w.events) }()
	})
	context.AfterFunc(ctx, w.finish)
	return w
}

// run blocks in poll, not in Go's scheduler: a short process lives for a few milliseconds.
func (w *startWatcher) run(stop int) {
	buffer := make([]byte, 1<<16)
	for stopping := false; ; {
		if n, err := unix.Read(w.events, buffer); err == nil {
			w.handle(buffer[:n])
			continue
		}
		if stopping {
			return
		}
		waits := []unix.PollFd{{Fd: int32(w.events), Events: unix.POLLIN}, {Fd: int32(stop), Events: unix.POLLIN}}
		_, err := unix.Poll(waits, -1)
		stopping = waits[1].Revents != 0 || err != nil && !errors.Is(err, unix.EINTR)
	}
}

func (w *startWatcher) handle(events []byte) {
	for len(events) >= unix.SizeofInotifyEvent {
		watch, mask := int32(binary.NativeEndian.Uint32(events)), binary.NativeEndian.Uint32(events[4:])
		end := unix.SizeofInotifyEvent + int(binary.NativeEndian.Uint32(events[12:]))
		name := string(bytes.TrimRight(events[unix.SizeofInotifyEvent:end], "\x00"))
		events = events[end:]
		if path, named := w.named[watch]; named && mask&unix.IN_OPEN != 0 {
			w.opened[path] = true
		}
		if digits, ok := strings.CutPrefix(name, startFilePrefix); ok {
			if pid, err := strconv.Atoi(digits); err == nil {
				w.look(pid)
			}
		}
	}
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
	seen.stderr, _ = os.Readlink(dir + "/fd/2")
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
	w.sightings[pid] = seen
}

// hold keeps one descriptor open for each distinct executable.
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
	w.finish()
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
	w.finish()
	for _, file := range w.held {
		_ = file.Close()
	}
}
