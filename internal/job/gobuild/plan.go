// Package gobuild changes what the Go compiler is given, through the go command's -toolexec. All that
// it adds is unseen by the race detector and stays on its line, so reports are those of the bare build.
//
// The go command caches a package under its compiler flags. So each package that is to be changed
// gets a flag of ours, which Tool takes out again, and all others share the cache with bare builds.
package gobuild

import (
	"crypto/sha256"
	"embed"
	"encoding/hex"
	"encoding/json"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// sources are the rewriters and their hooks. They name the cache's entries, so that no object
// outlives the code that made it.
//
//go:embed hooks compile.go counters.go describe.go marks.go sites.go stdlib.go tool.go
var sources embed.FS

// FlagPrefix starts our compiler flag. The real compiler refuses it, so a build that bypasses Tool
// cannot put an unchanged package into the cache under it.
const FlagPrefix = "-racedesk-"

const (
	hooksFlag = FlagPrefix + "hooks="
	marksFlag = FlagPrefix + "marks="
	sitesFlag = FlagPrefix + "sites="
	// maxPatterns keeps GOFLAGS below the size limit of a variable.
	maxPatterns = 400
)

// Plan says which code records that it ran, and which can be paused.
type Plan struct {
	// Root is the folder that paths start from. It is no part of the cache's key.
	Root  string
	Files []File
	// Paused are the patterns of the packages whose statements get hooks for pauses.
	Paused []string
	// Inputs has test binaries list what they read. Nearly every package is then built anew, once.
	Inputs bool
	// Program is true when the job is the go run of a program, which has no package testing to report for it.
	Program bool
}

// File is a source file with functions to mark.
type File struct {
	Path, Package string
	// Lines are ranges, each from its first line to its last. A declaration that overlaps one is marked.
	Lines [][2]int
}

func version(parts ...any) string {
	hash := sha256.New()
	for _, pattern := range []string{"hooks", "."} {
		entries, _ := sources.ReadDir(pattern)
		for _, entry := range entries {
			text, _ := sources.ReadFile(filepath.ToSlash(filepath.Join(pattern, entry.Name())))
			hash.Write(text)
		}
	}
	_ = json.NewEncoder(hash).Encode(parts)
	return hex.EncodeToString(hash.Sum(nil)[:8])
}

// GCFlags returns the values of -gcflags to put after the user's own, which are given. Only the last
// value that matches a package counts, so each repeats the flags that it displaces.
func (p Plan) GCFlags(users []string, dir string) []string {
	var values []string
	add := func(pattern, flag string, matches func(pattern string) bool) {
		values = append(values, strings.TrimPrefix(pattern+"=", "=")+strings.TrimSpace(flagsFor(users, matches)+" "+flag))
	}
	marks := marksFlag + version(p.Files, p.Program)
	folders := map[string]string{}
	for _, file := range p.Files {
		folders[file.Package] = filepath.Join(p.Root, filepath.Dir(file.Path))
	}
	general := func(pattern string) bool { return pattern == "" || pattern == "all" || pattern == "work" }
	// Hooks name their file by its path.
	sites := sitesFlag + version(p.Root)
	many := len(folders) > maxPatterns
	if many {
		add("all", marks, general)
	}
	for _, paused := range p.Paused {
		flags := sites
		if many {
			flags += " " + marks
		}
		add(paused, flags, func(pattern string) bool {
			return general(pattern) || pattern == "./..." || matchPattern(pattern, strings.TrimSuffix(paused, "/..."))
		})
	}
	if len(p.Paused) > 0 {
		marks += " " + sites
	}
	if !many && len(folders) > 0 {
		if add("command-line-arguments", marks, general); p.Program {
			add("", marks, general)
		}
		for _, file := range p.Files {
			folder, first := folders[file.Package]
			if delete(folders, file.Package); first {
				add(file.Package, marks, func(pattern string) bool {
					if strings.HasPrefix(pattern, ".") {
						return matchPattern(filepath.ToSlash(filepath.Join(dir, pattern)), filepath.ToSlash(folder))
					}
					return general(pattern) || matchPattern(pattern, file.Package)
				})
			}
		}
	}
	hooks := hooksFlag + version()
	hooked := hookedPackages
	if p.Inputs {
		hooked = append([]string{"os"}, hooked...)
	}
	for _, name := range hooked {
		add(name, hooks, func(pattern string) bool { return pattern == "all" || pattern == "std" || matchPattern(pattern, name) })
	}
	return values
}

// SplitGCFlags parts a value of -gcflags into its package pattern, which may be empty, and its flags.
func SplitGCFlags(value string) (pattern, flags string) {
	if flags = strings.TrimSpace(value); !strings.HasPrefix(flags, "-") {
		pattern, flags, _ = strings.Cut(flags, "=")
	}
	return strings.TrimSpace(pattern), flags
}

func flagsFor(values []string, matches func(pattern string) bool) string {
	for _, value := range slices.Backward(values) {
		if pattern, flags := SplitGCFlags(value); matches(pattern) {
			return flags
		}
	}
	return ""
}

// matchPattern follows go help packages: ... is any text, and a/... matches a too.
func matchPattern(pattern, name string) bool {
	expression := regexp.QuoteMeta(pattern)
	if parent, below := strings.CutSuffix(expression, `/\.\.\.`); below {
		expression = parent + "(/.*)?"
	}
	matched, _ := regexp.MatchString("^"+strings.ReplaceAll(expression, `\.\.\.`, ".*")+"$", name)
	return matched
}
