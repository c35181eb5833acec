package process

import (
	"bytes"
	"context"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
)

const watchInterval = 25 * time.Millisecond

// Watch visits each program that the tree of root runs, once for each process, until ctx ends. It
// can miss one that lives for less than two intervals.
func Watch(ctx context.Context, root int, visit func(Running)) {
	w := watcher{root: root, family: map[int]*member{}, others: map[int]bool{}}
	for ; ctx.Err() == nil; sleep(ctx, watchInterval) {
		w.adopt()
		for pid, m := range w.family {
			// Between fork and exec a process still shows its parent's program, hence the second look.
			switch file, alive := executableOf(pid); {
			case !alive:
			case file != m.file:
				m.file, m.visited = file, false
			case !m.visited:
				var running Running
				if running, m.visited = w.inspect(pid, file); m.visited {
					visit(running)
				}
			}
		}
	}
}

func sleep(ctx context.Context, length time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(length):
	}
}

type watcher struct {
	root   int
	family map[int]*member
	others map[int]bool
	// marks are the tree's entries in the environment, which give away an orphan.
	marks []string
}

type member struct {
	file    FileID
	visited bool
}

// adopt sorts the processes that are new into the family and the others.
func (w *watcher) adopt() {
	if len(w.marks) == 0 {
		w.marks = slices.DeleteFunc(environOf(w.root), func(entry string) bool {
			return !strings.HasPrefix(entry, markPrefix) || slices.Contains(os.Environ(), entry)
		})
	}
	folder, err := os.Open("/proc")
	if err != nil {
		return
	}
	names, _ := folder.Readdirnames(-1)
	_ = folder.Close()
	family, others := map[int]*member{}, map[int]bool{}
	var fresh []entry
	for _, name := range names {
		pid, err := strconv.Atoi(name)
		switch {
		case err != nil:
		case w.family[pid] != nil:
			family[pid] = w.family[pid]
		case w.others[pid]:
			others[pid] = true
		default:
			process, _ := readStat(pid)
			fresh = append(fresh, process)
		}
	}
	members := map[int]bool{}
	for _, process := range fresh {
		members[process.pid] = process.group == w.root || w.family[process.parent] != nil ||
			slices.ContainsFunc(environOf(process.pid), func(entry string) bool { return slices.Contains(w.marks, entry) })
	}
	addDescendants(members, fresh)
	for pid, belongs := range members {
		if belongs {
			family[pid] = &member{}
		} else {
			others[pid] = true
		}
	}
	w.family, w.others = family, others
}

func executableOf(pid int) (FileID, bool) {
	path, _ := os.Readlink(procFile(pid, "exe"))
	info, err := os.Stat(procFile(pid, "exe"))
	if err != nil {
		return FileID{}, false
	}
	return FileID{strings.TrimSuffix(path, " (deleted)"), info.Size(), info.ModTime().UnixNano()}, true
}

// inspect is false for a process that has not started a program of its own, or changed meanwhile.
func (w *watcher) inspect(pid int, file FileID) (Running, bool) {
	const self = "/proc/self/exe"
	running := Running{Path: file.path, Executable: procFile(pid, "exe"), File: file, Env: environOf(pid), stderr: procFile(pid, "fd/2")}
	running.Dir, _ = os.Readlink(procFile(pid, "cwd"))
	process, _ := readStat(pid)
	running.Relayed = running.Is(self) || process.parent != os.Getpid() && sameFile(procFile(process.parent, "exe"), self)
	stderr, _ := os.Readlink(running.stderr)
	running.PID, running.Stream = pid, stderr
	if strings.HasPrefix(stderr, "pipe:") {
		running.Heard = holds(os.Getpid(), stderr)
		for other := range w.family {
			running.Heard = running.Heard || sameFile(procFile(other, "exe"), self) && holds(other, stderr)
		}
		running.Copied = !running.Heard && w.copies(stderr)
	}
	running.Nested = w.nested(pid)
	again, alive := executableOf(pid)
	return running, alive && again == file && !process.forked
}

// copies reports whether a program that drops nothing reads a pipe, and writes to one of this program's.
func (w *watcher) copies(pipe string) bool {
	for pid := range w.family {
		if input, _ := os.Readlink(procFile(pid, "fd/0")); input == pipe {
			name, _ := os.ReadFile(procFile(pid, "comm"))
			output, _ := os.Readlink(procFile(pid, "fd/1"))
			return slices.Contains([]string{"tee\n", "cat\n", "ts\n"}, string(name)) && strings.HasPrefix(output, "pipe:") && holds(os.Getpid(), output)
		}
	}
	return false
}

// nested goes up through the parents, since a child may have been given an environment of its own.
func (w *watcher) nested(pid int) bool {
	for len(w.marks) > 0 && w.family[pid] != nil {
		if slices.ContainsFunc(environOf(pid), func(entry string) bool {
			return strings.HasPrefix(entry, markPrefix) && !slices.Contains(w.marks, entry) && !slices.Contains(os.Environ(), entry)
		}) {
			return true
		}
		process, _ := readStat(pid)
		pid = process.parent
	}
	return false
}

// holds reports whether a process has a pipe open, other than as one of its standard streams.
func holds(pid int, pipe string) bool {
	entries, _ := os.ReadDir(procFile(pid, "fd"))
	return slices.ContainsFunc(entries, func(entry os.DirEntry) bool {
		link, _ := os.Readlink(procFile(pid, "fd/"+entry.Name()))
		fd, _ := strconv.Atoi(entry.Name())
		return link == pipe && fd > 2
	})
}

// readStat is false for a process that has ended.
func readStat(pid int) (entry, bool) {
	const forkedWithoutExec = 0x40
	stat, _ := os.ReadFile(procFile(pid, "stat"))
	// The program's name comes first, in brackets, and may hold any character.
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	process := entry{pid: pid}
	if len(fields) < 7 {
		return process, false
	}
	process.parent, _ = strconv.Atoi(fields[1])
	process.group, _ = strconv.Atoi(fields[2])
	flags, _ := strconv.Atoi(fields[6])
	process.forked = flags&forkedWithoutExec != 0
	return process, fields[0] != "Z"
}
