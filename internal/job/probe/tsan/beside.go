package tsan

import (
	"io/fs"
	"os"
	"path/filepath"

	"github.com/racedesk/racedesk/internal/job/binaries"
	"github.com/racedesk/racedesk/internal/job/probe"
	"github.com/racedesk/racedesk/internal/text/lazyregexp"
)

// ctestPrograms lists what ctest ran: every instrumented program, and the project's own plain ones.
func (p *tsanProbe) ctestPrograms() []*executable {
	var programs []*executable
	for _, run := range p.ctests {
		for _, test := range run.tests {
			var instrumented []*executable
			for i, word := range test.command {
				// An argument is a launcher's program, but that it ran has to be seen.
				if found := p.inspect(probe.From(test.dir, word), ""); found.Runtime && !found.isGo {
					instrumented = append(instrumented, found)
					if i == 0 {
						programs = append(programs, found)
					}
				}
			}
			first := p.inspect(test.command[0], "")
			own := within(realPath(p.job.Root), first.path) || within(realPath(run.build), first.path)
			if len(instrumented) == 0 && own && first.readable && !first.isGo && !test.fixture {
				programs = append(programs, first)
			}
		}
	}
	return programs
}

func within(dir, path string) bool {
	relative, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(relative)
}

var repeatNumber = lazyregexp.New(`_\d+$`)

// otherGTestPrograms finds the GoogleTest programs that ran tests, but not in a process known so far.
func (p *tsanProbe) otherGTestPrograms(gtest gtestResults) []*executable {
	known := map[string]bool{}
	for _, proc := range p.processes {
		known[proc.name] = true
		if proc.seen != nil {
			known[filepath.Base(proc.seen.args[0])] = true
		}
	}
	for _, run := range p.ctests {
		for _, test := range run.tests {
			known[filepath.Base(test.command[0])] = true
		}
	}
	var programs []*executable
	for _, name := range gtest.programs {
		if known[name] || known[repeatNumber.ReplaceAllString(name, "")] {
			continue
		}
		known[name] = true
		paths := findPrograms(p.job.Root, name)
		if len(paths) == 0 {
			programs = append(programs, &executable{path: name, TSan: binaries.TSan{
				Evidence: "it ran GoogleTest cases with no sign of ThreadSanitizer: build it with -fsanitize=thread",
			}})
		}
		for _, path := range paths {
			programs = append(programs, p.inspect(path, ""))
		}
	}
	return programs
}

func findPrograms(root, name string) []string {
	var paths []string
	_ = fs.WalkDir(os.DirFS(root), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Name() == ".git" && entry.IsDir() {
			return fs.SkipDir
		}
		if path = filepath.Join(root, path); filepath.Base(path) == name && isProgram(path) {
			paths = append(paths, path)
		}
		return nil
	})
	return paths
}
