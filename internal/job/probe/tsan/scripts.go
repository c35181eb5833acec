package tsan

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/racedesk/racedesk/internal/job/probe"
	"github.com/racedesk/racedesk/internal/text/lazyregexp"
)

// scriptedOptions is a value that the command line, a script or a test's property gives TSAN_OPTIONS.
type scriptedOptions struct {
	text, dir string
	// program is empty when it is not known which was given the value.
	program string
}

// receivers lists the processes that may have been given the value.
func (s scriptedOptions) receivers(ran []*executable) []probe.Process {
	if s.program != "" || len(ran) == 0 {
		return []probe.Process{{Dir: s.dir, Name: s.program, Path: s.program}}
	}
	var receivers []probe.Process
	for _, binary := range ran {
		receivers = append(receivers, probe.Process{Dir: s.dir, Name: binary.path, Path: binary.path})
	}
	return receivers
}

var assignment = lazyregexp.New(`(?m)^[^#\n]*?\b` + variable + `\s*[:+?]?=[ \t]*("[^"]*"|'[^']*'|\S*)(.*)`)

// readScripts falls back on the text of the command and of the scripts and makefiles that it
// names, for processes that were gone before their options could be read.
func (p *tsanProbe) readScripts() []scriptedOptions {
	// A process that still wrote the private log can only have had options added.
	added := slices.ContainsFunc(p.processes, func(proc *process) bool { return proc.seen == nil })
	replaced := p.unseen > 0 || added && !watchesStarts
	if !added && !replaced {
		return nil
	}
	var found []scriptedOptions
	for _, text := range p.commandTexts() {
		for _, match := range assignment.FindAllStringSubmatch(text, -1) {
			value := strings.Trim(match[1], `"'`)
			if value == match[1] && !strings.Contains(match[0], variable+"=") {
				value += match[2] // a make variable runs to the end of its line
			}
			adds := strings.Contains(value, variable) || strings.Contains(match[0], "+=")
			if adds && added || replaced {
				found = append(found, scriptedOptions{text: value, dir: p.job.Dir})
			}
		}
	}
	return found
}

func (p *tsanProbe) commandTexts() []string {
	var texts []string
	for _, arg := range p.job.Command {
		if value, ok := strings.CutPrefix(arg, variable+"="); ok && isOnlyOptions(value) {
			arg = variable + `="` + value + `"`
		}
		texts = append(texts, arg)
	}
	files := p.commandPaths()
	if slices.ContainsFunc(files, func(path string) bool { return filepath.Base(path) == "make" }) {
		for _, dir := range append(slices.Clone(files), p.job.Dir) {
			files = append(files, filepath.Join(dir, "Makefile"), filepath.Join(dir, "makefile"), filepath.Join(dir, "GNUmakefile"))
		}
	}
	const longestScript = 1 << 20
	for _, path := range files {
		if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > longestScript {
			continue
		}
		if text, err := os.ReadFile(path); err == nil && bytes.IndexByte(text, 0) < 0 {
			texts = append(texts, string(text))
		}
	}
	return texts
}

// isOnlyOptions tells an argument of env from a line for the shell.
func isOnlyOptions(text string) bool {
	return !strings.ContainsAny(text, `"'`) &&
		!slices.ContainsFunc(strings.Fields(text), func(word string) bool { return !strings.Contains(word, "=") })
}

// commandPaths takes each word of the command for a path. Most lead nowhere.
func (p *tsanProbe) commandPaths() []string {
	var paths []string
	for _, arg := range p.job.Command {
		words := strings.FieldsFunc(arg, func(r rune) bool { return strings.ContainsRune(" \t\n;&|=\"'()", r) })
		for _, word := range append(words, arg) {
			paths = append(paths, probe.From(p.job.Dir, word))
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}
