// Package frames tells whose code a stack frame is, and names it the same way whatever compiled it.
package frames

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/racedesk/racedesk/parsers"
)

// IsRuntime reports whether a frame belongs to a language runtime, a standard library, a detector
// or a test framework. A defect is never there, but in the code that called it.
func IsRuntime(frame parsers.Frame) bool {
	if isGo(frame) {
		return isGoRuntime(frame)
	}
	return isNativeRuntime(frame)
}

// isDependencyFolder takes a folder of a path, and the rest of the path below it.
func isDependencyFolder(folder, below string) bool {
	switch folder {
	case "vendor", "third_party", "third-party", "_deps", ".cargo", ".conan", ".conan2", "vcpkg_installed":
		return true
	case "pkg":
		return strings.HasPrefix(below, "mod/")
	case "cargo":
		return strings.HasPrefix(below, "registry/")
	case "usr":
		return strings.HasPrefix(below, "local/include/")
	case ".build":
		return strings.HasPrefix(below, "checkouts/")
	}
	return false
}

// IsDependency reports whether a frame is in another project's code, going by its path.
func IsDependency(frame parsers.Frame) bool {
	file := ToSlash(frame.File)
	// "@v" is a Go module's version, and "external" is where Bazel puts other repositories.
	if isGo(frame) && strings.Contains(file, "@v") || strings.HasPrefix(file, "external/") {
		return true
	}
	for end := strings.IndexByte(file, '/'); end >= 0; end = strings.IndexByte(file, '/') {
		if isDependencyFolder(file[:end], file[end+1:]) {
			return true
		}
		file = file[end+1:]
	}
	return false
}

// IsTest reports whether a frame is in a file that is named or placed like a test.
func IsTest(frame parsers.Frame) bool {
	file := ToSlash(frame.File)
	if isGo(frame) {
		return strings.HasSuffix(file, "_test.go")
	}
	stem := strings.ToLower(strings.TrimSuffix(path.Base(file), path.Ext(file)))
	folder := path.Base(path.Dir(file))
	return folder == "test" || folder == "tests" || strings.HasPrefix(stem, "test_") ||
		strings.HasSuffix(stem, "test") || strings.HasSuffix(stem, "tests")
}

// Site returns the frame that stands for a stack: the innermost in the project's own code. Where
// only tests call a dependency, the race is the dependency's, and its frame is the site.
func Site(stack []parsers.Frame) (parsers.Frame, bool) {
	if at := SiteIndex(stack); at >= 0 {
		return stack[at], true
	}
	return parsers.Frame{}, false
}

// SiteIndex returns the position of Site's frame, or -1.
func SiteIndex(stack []parsers.Frame) int {
	dependency := -1
	for i, frame := range stack {
		switch {
		case IsRuntime(frame), i == 0 && startsWithInterceptor(stack):
		case IsDependency(frame):
			if dependency < 0 {
				dependency = i
			}
		case dependency >= 0 && IsTest(frame):
			return dependency
		default:
			return i
		}
	}
	return dependency
}

// ShortName names a frame for a title: with no import path, parameters or type arguments.
func ShortName(frame parsers.Frame) string {
	switch {
	case frame.Function == "" && frame.File != "":
		return path.Base(ToSlash(frame.File)) + ":" + strconv.Itoa(frame.Line)
	case frame.Function == "" && frame.Module != "":
		return frame.Module + "+" + frame.Offset
	case frame.Function == "":
		return "unknown code"
	case isGo(frame):
		pkg, name := splitGoName(frame.Function)
		return GoPackageName(pkg) + "." + name
	}
	name := parseNativeName(frame)
	switch {
	case name.closure && len(name.parts) == 0:
		return "lambda in " + path.Base(ToSlash(frame.File))
	case name.closure:
		return "closure in " + name.String()
	}
	return name.String()
}

// Identity names the code of stack[at] in a way that survives edits, builds and checkouts.
// related holds other stacks of the same report, which can show a Go closure's package.
func Identity(stack []parsers.Frame, at int, related [][]parsers.Frame) string {
	frame := stack[at]
	switch {
	case frame.Function == "" && frame.File != "":
		return FileIdentity(frame)
	case frame.Function == "":
		return offsetIdentity(stack[at:])
	case isGo(frame):
		return goIdentity(frame, related)
	}
	return nativeIdentity(stack[at:])
}

// FileIdentity names a frame's file by as much of its path as every checkout shares.
func FileIdentity(frame parsers.Frame) string {
	file := path.Clean(ToSlash(frame.File))
	return path.Join(path.Base(path.Dir(file)), path.Base(file))
}

// offsetIdentity takes two frames, because the first may be an interceptor that all callers share.
func offsetIdentity(stack []parsers.Frame) string {
	var offsets []string
	for _, frame := range stack[:min(2, len(stack))] {
		offsets = append(offsets, path.Base(frame.Module)+"+"+frame.Offset)
	}
	return strings.Join(offsets, "<")
}

// ToSlash gives a path with forward slashes, whatever system printed it.
func ToSlash(file string) string {
	if strings.IndexByte(file, '\\') < 0 {
		return file
	}
	return strings.ReplaceAll(file, `\`, "/")
}

func containsAny(text string, parts []string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}

func hasAnyPrefix(text string, prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}

// withoutBracketed removes everything from each opening bracket to the one that closes it.
func withoutBracketed(text string, opening, closing byte) string {
	if strings.IndexByte(text, opening) < 0 {
		return text
	}
	kept, depth := make([]byte, 0, len(text)), 0
	for i := range len(text) {
		switch b := text[i]; {
		case b == opening:
			depth++
		case b == closing && depth > 0 && text[i-1] != '-':
			depth--
		case depth == 0:
			kept = append(kept, b)
		}
	}
	return string(kept)
}

func wordSet(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}
