package tsan

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/racedesk/racedesk/internal/job/probe"
	"github.com/racedesk/racedesk/internal/text/lazyregexp"
)

// process is one process that started the runtime.
type process struct {
	pid int
	// name is what the process called itself, and path is empty when that is all that is known.
	name, path string
	libraries  []string
	// log is its file in the private folder, if it wrote one.
	log string
	// finished is true when the log shows an orderly exit.
	finished bool
	reported bool
	// released is true when it kept its own exit status, as rules excuse all its reports.
	released bool
	// hits are the rules that hid a report.
	hits []string
	// seen is nil when the process was not looked at while it lived.
	seen *sighting
}

// sighting is what /proc showed of a live process.
type sighting struct {
	path, dir string
	// held reaches the executable even after it is deleted or rebuilt.
	held    string
	args    []string
	env     probe.Env
	options string
	// parsed is read at once, since a script may remove or rewrite an included file.
	parsed probe.Options
	// stdin is the file that its standard input came from, or a name such as pipe:[1]. It is empty if it was racedesk's own pipe.
	stdin string
	// stderr is the file or device that its standard error went to or, with log_path=stdout, its standard output.
	stderr string
	// heldStderr reaches that file even after it is deleted, and filter is the program that reads it if it is a pipe.
	heldStderr, filter string
	libraries          []string
	// startedByTest is true when it descends from another process under the detector.
	startedByTest bool
}

var privateLogName = lazyregexp.New(`^tsan\.(?:(.+)\.)?(\d+)`)

// gatherProcesses joins what the private logs and the sightings say, by process ID.
func (p *tsanProbe) gatherProcesses() error {
	sightings, missed := p.starts.stop()
	byPID := map[int]*process{}
	for _, log := range probe.LogFiles(p.logPath(), time.Time{}) {
		match := privateLogName.FindStringSubmatch(filepath.Base(log))
		if match == nil {
			continue
		}
		pid, _ := strconv.Atoi(match[2])
		proc := &process{pid: pid, name: match[1], log: log}
		if err := proc.readLog(); err != nil {
			return err
		}
		byPID[pid] = proc
		p.processes = append(p.processes, proc)
	}
	for pid, seen := range sightings {
		proc := byPID[pid]
		if proc == nil {
			proc = &process{pid: pid, name: filepath.Base(seen.path), libraries: seen.libraries}
			p.processes = append(p.processes, proc)
		}
		proc.seen, proc.path = seen, seen.path
		_, proc.released = p.released.Load(pid)
	}
	for _, pid := range missed {
		if byPID[pid] == nil && sightings[pid] == nil {
			p.unseen++
		}
	}
	// Process IDs wrap round, so the time of the last write orders the reports better.
	written := map[*process]time.Time{}
	for _, proc := range p.processes {
		if info, err := os.Stat(proc.log); err == nil {
			written[proc] = info.ModTime()
		}
	}
	slices.SortFunc(p.processes, func(a, b *process) int { return a.pid - b.pid })
	slices.SortStableFunc(p.processes, func(a, b *process) int { return written[a].Compare(written[b]) })
	return nil
}

// readLog learns from the process's log what it had loaded, and how it ended.
func (proc *process) readLog() error {
	err := probe.EachLine(proc.log, func(line string) {
		switch path, inMap := mapLine(line); {
		case strings.Contains(line, reportHeading):
			proc.reported = true
		case hitCount.MatchString(line):
			_, rule, _ := strings.Cut(strings.TrimSpace(line), " ")
			proc.hits = append(proc.hits, rule)
		case inMap && strings.Contains(line, "End of "):
			proc.finished = true
		case path != "" && !slices.Contains(proc.libraries, path):
			proc.libraries = append(proc.libraries, path)
		}
	})
	// The map does not mark the executable. It has the process's name, unless a link was followed.
	at := slices.IndexFunc(proc.libraries, func(path string) bool { return filepath.Base(path) == proc.name })
	if at < 0 {
		at = slices.IndexFunc(proc.libraries, isProgram)
	}
	if at >= 0 {
		proc.path = proc.libraries[at]
	}
	return err
}

var sharedLibraryName = lazyregexp.New(`\.(so(\.\d+)*|dylib)$`)

func isProgram(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0 && !sharedLibraryName.MatchString(path)
}

var (
	mapBoundary = lazyregexp.New(`(Process memory map follows:|End of process memory map\.|Process module map:|End of module map\.)\s*$`)
	mapEntry    = lazyregexp.New(`^\t?0x[0-9a-f]+-0x[0-9a-f]+\s(.*?)( \(deleted\)| \(\w+\) <[0-9A-F-]+>)?\r?\n?$`)
)

// mapLine reports whether a line belongs to a memory map, and the file that it names, if any.
func mapLine(line string) (path string, inMap bool) {
	if strings.HasPrefix(strings.TrimPrefix(line, "\t"), "0x") {
		if match := mapEntry.FindStringSubmatch(line); match != nil {
			if strings.HasPrefix(match[1], "/") {
				path = match[1]
			}
			return path, true
		}
	}
	return "", strings.Contains(line, " map") && mapBoundary.MatchString(line)
}

// halted reports whether halt_on_error ended the process at its first report.
func (p *tsanProbe) halted(proc *process) bool {
	options := p.identity(proc).Options(p.executableOf(proc).defaults[defaultOptions].text)
	maps.Copy(options, p.optionsOf(proc))
	return proc.reported && options.On("halt_on_error")
}

// identity is what the paths in the process's options depend on.
func (p *tsanProbe) identity(proc *process) probe.Process {
	if proc.seen == nil {
		return probe.Process{Dir: p.job.Dir, Name: proc.name, Path: proc.path, PID: proc.pid}
	}
	return proc.seen.identity(proc.pid)
}

func (s *sighting) identity(pid int) probe.Process {
	return probe.Process{Dir: s.dir, Name: s.args[0], Path: s.path, PID: pid}
}

// optionsOf gives the variable's options as the process got them.
func (p *tsanProbe) optionsOf(proc *process) probe.Options {
	if proc.seen == nil {
		return p.identity(proc).Options(p.job.UserEnv.Get(variable))
	}
	return proc.seen.parsed
}

// announcesExit reports whether the process was still asked to log its exit in the private folder.
func (p *tsanProbe) announcesExit(proc *process) bool {
	if proc.seen == nil {
		return proc.log != ""
	}
	return proc.seen.parsed.LogPath() == p.logPath() && proc.seen.parsed["print_module_map"] == "1"
}
