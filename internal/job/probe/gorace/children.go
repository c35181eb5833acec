package gorace

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/racedesk/racedesk/internal/job/gobuild"
	"github.com/racedesk/racedesk/internal/job/lists"
	"github.com/racedesk/racedesk/internal/job/probe"
	"github.com/racedesk/racedesk/internal/system/process"
	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/triage"
)

// child is an instrumented process that a test or a script started.
type child struct {
	path string
	pid  int
	sighting
	// stream tells its standard error from that of others.
	stream string
	// heard is true when racedesk reads its standard error, and stderr is open if that is a file.
	heard  bool
	stderr *os.File
}

// Watch looks out for instrumented processes that no exec hook started, and for the named binaries.
// One that is built with -race lingers for a second when it exits well, so it is hard to miss.
func (p *goProbe) Watch(ctx context.Context, pid int) {
	builds := map[process.FileID]build{}
	process.Watch(ctx, pid, func(running process.Running) {
		gorace := probe.Env(running.Env).Get("GORACE")
		for _, binary := range p.named {
			if !binary.seen && running.Is(binary.path) {
				binary.noteOptions(gorace, binary.path)
				binary.seen = true
			}
		}
		if running.Relayed || running.Nested {
			return
		}
		b, known := builds[running.File]
		if !known {
			b, _ = readBuild(running.Executable)
			b.checkCounters(running.Executable)
			builds[running.File] = b
		}
		if b.Race {
			p.addChild(&child{
				path: running.Path, pid: running.PID, sighting: sighting{Dir: running.Dir, Build: b},
				stream: running.Stream, heard: running.Heard, stderr: running.OpenStderr(),
			}, gorace)
		}
	})
}

func (p *goProbe) addChild(c *child, gorace string) {
	c.noteOptions(gorace, c.path)
	if c.stderr != nil && (c.Options.LogPath() != "" || p.hooks.owns(c.stream) || p.hasStderr(c.stderr)) {
		_ = c.stderr.Close()
		c.stderr, c.heard = nil, true
	}
	if !strings.HasPrefix(gorace, reportsOff) {
		p.children = append(p.children, c)
	}
}

func (p *goProbe) hasStderr(file *os.File) bool {
	info, _ := file.Stat()
	return slices.ContainsFunc(p.children, func(c *child) bool {
		other, err := c.stderr.Stat()
		return err == nil && os.SameFile(info, other)
	})
}

// readChildren adds those that the hook in os/exec saw, which misses none for being short-lived.
func (p *goProbe) readChildren() {
	watched, heardPIDs := slices.Clone(p.children), map[string]bool{}
	for _, s := range p.sightings {
		listed := map[string]bool{}
		_ = probe.EachLine(s.dir().file(gobuild.ChildrenFile), func(line string) {
			pid, rest, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "\x00")
			fields := append(strings.Split(rest, "\x00"), "", "")
			if heardPIDs[pid] = fields[0] != ""; !listed[rest] {
				listed[rest] = true
				p.addChild(&child{path: probe.From(s.Dir, fields[1]), sighting: sighting{Dir: s.Dir}, heard: heardPIDs[pid]}, fields[2])
			}
		})
	}
	// A child's own children may share the stream that the hook copies.
	copied := map[string]bool{}
	for _, c := range watched {
		copied[c.stream] = copied[c.stream] || heardPIDs[strconv.Itoa(c.pid)] && c.Options.LogPath() == ""
	}
	for _, c := range watched {
		c.heard = c.heard || copied[c.stream]
	}
}

// recoverFromChildren writes the reports that the console lacks of the files that children wrote to.
func (p *goProbe) recoverFromChildren(log io.Writer, shown *console) {
	take := func(name string, file *os.File) error {
		defer func() { _ = file.Close() }()
		conflicts, _, err := parsers.Parse(probe.TextReader(file))
		if conflicts = slices.DeleteFunc(conflicts, func(c parsers.Conflict) bool { return c.Unreported }); len(conflicts) == 0 {
			return err
		}
		if shown == nil {
			if shown, err = readConsole(p.job.Log); err != nil {
				return err
			}
		}
		text, err := io.ReadAll(io.NewSectionReader(file, 0, 1<<62))
		if missing := shown.claim(conflicts); err == nil && len(missing) > 0 {
			_, err = fmt.Fprintf(log, "racedesk: the console did not show this output of %s\n%s", name, excerpt(string(text), missing, nil))
		}
		return err
	}
	for _, c := range p.children {
		if c.stderr != nil {
			c.heard = take(filepath.Base(c.path), c.stderr) == nil
		}
	}
	for _, s := range p.sightings {
		copies, _ := os.ReadDir(s.dir().file(gobuild.StderrDir))
		for _, entry := range copies {
			file, err := os.Open(filepath.Join(s.dir().file(gobuild.StderrDir), entry.Name()))
			if err != nil || take("a child of "+s.Build.Package, file) != nil {
				s.Unread = true
			}
		}
	}
}

// childExclusions lists the children whose reports are lost, and what the others were told not to report.
func (p *goProbe) childExclusions() (found []triage.Exclusion) {
	const remedy = "; add to the GORACE that it inherits in place of replacing it, or give it a log_path in a folder that stays"
	for _, c := range p.children {
		var concern string
		switch path := c.Options.LogPath(); {
		case path == "" && !c.heard:
			concern = "it is built with -race, and racedesk cannot read its standard error" + remedy
		case path != "" && !isFolder(filepath.Dir(probe.From(c.Dir, path))):
			concern = "it is built with -race, and the folder of its log_path is gone" + remedy
		case c.Build.CountersSeen:
			_, concern = c.Build.verdict()
		default:
			found = lists.Add(found, p.exclusionsOf(&c.sighting)...)
			continue
		}
		found = lists.Add(found, triage.Exclusion{Kind: triage.ExcludedChild, Name: filepath.Base(c.path), Concern: concern})
	}
	return found
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
