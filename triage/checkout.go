// Package triage holds racedesk's decisions: fingerprints, clusters and the verdict.
// It does no I/O, and the clock is passed in.
//
// It is part of the racedesk program and not a library: its API may change in any release.
package triage

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/parsers/frames"
)

// Checkout says where a project's own code was when a log was made.
type Checkout struct {
	// Root is the repository root as the log spells it, and so after redaction.
	Root string `json:"root,omitempty"`
	// Workdir is the folder below Root that relative paths in the log start from.
	Workdir string `json:"workdir,omitempty"`
	// Modules maps a Go module path to its folder below Root, for builds with -trimpath.
	Modules map[string]string `json:"modules,omitempty"`
	// Name is the repository's name, from which Root is guessed for a log with no record.
	Name string `json:"-"`
}

// Own reports whether a frame is in the project's own code, and gives its file relative to the
// repository root. Where the root is neither known nor can be guessed, the file is as printed.
func (c Checkout) Own(frame parsers.Frame) (string, bool) {
	if frame.File == "" || frames.IsRuntime(frame) || frames.IsDependency(frame) {
		return "", false
	}
	file := path.Clean(frames.ToSlash(frame.File))
	if !isAbsolute(file) {
		return c.fromRelative(file), true
	}
	if c.Root == "" {
		return c.guess(file, frames.GoPackage(frame)), true
	}
	return strings.CutPrefix(file, strings.TrimSuffix(frames.ToSlash(c.Root), "/")+"/")
}

func isAbsolute(file string) bool {
	return path.IsAbs(file) || strings.HasPrefix(file, "~/") || len(file) > 2 && file[1] == ':' && file[2] == '/'
}

func (c Checkout) fromRelative(file string) string {
	longest := ""
	for module := range c.Modules {
		if strings.HasPrefix(file, module+"/") && len(module) > len(longest) {
			longest = module
		}
	}
	if longest != "" {
		return path.Join(c.Modules[longest], file[len(longest)+1:])
	}
	if below, ok := c.belowName(file); ok && c.Root == "" {
		return below
	}
	return path.Join(c.Workdir, file)
}

// guess finds the root in an absolute path: by a Go import path, or else by the repository's name.
func (c Checkout) guess(file, goPackage string) string {
	if folder, ok := c.belowName(goPackage + "/"); ok && strings.HasSuffix(path.Dir(file)+"/", "/"+folder) {
		return folder + path.Base(file)
	}
	if below, ok := c.belowName(file); ok {
		return below
	}
	return file
}

// belowName returns what follows the repository's name in a path. GitHub Actions repeats the name.
func (c Checkout) belowName(file string) (string, bool) {
	_, below, ok := strings.Cut(file, "/"+c.Name+"/")
	if c.Name == "" || !ok {
		return "", false
	}
	if strings.Contains(file, "/work/"+c.Name+"/"+c.Name+"/") {
		below = strings.TrimPrefix(below, c.Name+"/")
	}
	return below, true
}

// Place gives a frame as "file:line", or as "module+offset" when it has no file.
func (c Checkout) Place(frame parsers.Frame) string {
	file, own := c.Own(frame)
	switch {
	case frame.File == "" && frame.Module == "":
		return ""
	case frame.File == "":
		return frame.Module + "+" + frame.Offset
	case !own:
		file = path.Clean(frames.ToSlash(frame.File))
	}
	if frame.Line == 0 {
		return file
	}
	return file + ":" + strconv.Itoa(frame.Line)
}

// OwnFrame returns the innermost frame of a stack that is in the project's own code.
func (c Checkout) OwnFrame(stack []parsers.Frame) (parsers.Frame, bool) {
	at := slices.IndexFunc(stack, func(frame parsers.Frame) bool {
		_, own := c.Own(frame)
		return own
	})
	if at < 0 {
		return parsers.Frame{}, false
	}
	return stack[at], true
}

// Locate gives the place of a conflict: the innermost frame in the project's own code, or else
// the nearest thing to one. It is empty for a conflict with no frames.
func (c Checkout) Locate(conflict parsers.Conflict) string {
	stacks := collidingStacks(conflict)
	for _, access := range conflict.Accesses {
		stacks = append(stacks, access.Creation)
	}
	for _, find := range []func([]parsers.Frame) (parsers.Frame, bool){c.OwnFrame, frames.Site} {
		for _, stack := range stacks {
			if frame, ok := find(stack); ok {
				return c.Place(frame)
			}
		}
	}
	if len(stacks) > 0 && len(stacks[0]) > 0 {
		return c.Place(stacks[0][0])
	}
	return ""
}
