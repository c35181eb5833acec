package gorace

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/racedesk/racedesk/internal/job/gobuild"
	"github.com/racedesk/racedesk/internal/job/probe"
	"github.com/racedesk/racedesk/internal/system/process"
	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/triage"
)

// child is an instrumented process that a test or a script started.
type child struct {
	path string
	sighting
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
		if running.Relayed {
			return
		}
		b, known := builds[running.File]
		if !known {
			b, _ = readBuild(running.Executable)
			b.checkCounters(running.Executable)
			builds[running.File] = b
		}
		if b.Race {
			p.addChild(&child{path: running.Path, sighting: sighting{Dir: running.Dir, Build: b}, heard: running.Heard, stderr: running.OpenStderr()}, gorace)
		}
	})
}

func (p *goProbe) addChild(c *child, gorace string) {
	c.noteOptions(gorace, c.path)
	if c.stderr != nil && (c.Options.LogPath() != "" || p.hasStderr(c.stderr)) {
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
	for _, s := range p.sightings {
		listed := map[string]bool{}
		_ = probe.EachLine(s.dir().file(gobuild.ChildrenFile), func(line string) {
			if path, gorace, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "\x00"); !listed[line] {
				listed[line] = true
				p.addChild(&child{path: probe.From(s.Dir, path), sighting: sighting{Dir: s.Dir}}, gorace)
			}
		})
	}
}

// recoverFromChildren writes the reports that the console lacks of the files that children wrote to.
func (p *goProbe) recoverFromChildren(log io.Writer, shown *console) (err error) {
	for _, c := range p.children {
		if c.stderr == nil {
			continue
		}
		defer func() { _ = c.stderr.Close() }()
		conflicts, _, unread := parsers.Parse(c.stderr)
		conflicts = slices.DeleteFunc(conflicts, func(c parsers.Conflict) bool { return c.Unreported })
		if c.heard = unread == nil; len(conflicts) == 0 {
			continue
		}
		if shown == nil {
			if shown, err = readConsole(p.job.Log); err != nil {
				return err
			}
		}
		text, err := io.ReadAll(io.NewSectionReader(c.stderr, 0, 1<<62))
		if missing := shown.claim(conflicts); err == nil && len(missing) > 0 {
			_, err = fmt.Fprintf(log, "racedesk: the console did not show this output of %s\n%s", filepath.Base(c.path), excerpt(string(text), missing, nil))
		}
		if err != nil {
			return err
		}
	}
	return nil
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
			found = addOnce(found, p.exclusionsOf(&c.sighting)...)
			continue
		}
		found = addOnce(found, triage.Exclusion{Kind: triage.ExcludedChild, Name: filepath.Base(c.path), Concern: concern})
	}
	return found
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
