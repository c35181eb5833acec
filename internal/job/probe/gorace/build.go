package gorace

import (
	"bytes"
	"debug/buildinfo"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/racedesk/racedesk/internal/job/gobuild"
)

// build is what a Go binary says of how it was built.
type build struct {
	// Package is the import path of the program, or of the package under test.
	Package, Module string
	GoVersion       string
	Test            bool
	Race, Cover     bool
	// Hooked is true when racedesk's flags were in force for the build.
	Hooked bool
	// CountersSeen is true when the detector takes the coverage counters for synchronisation.
	CountersSeen bool
	GCFlags      []string
	Dependencies map[string]string
}

func readBuild(path string) (build, error) {
	info, err := buildinfo.ReadFile(path)
	if err != nil {
		return build{}, err
	}
	b := build{Module: info.Main.Path, GoVersion: info.GoVersion, Dependencies: map[string]string{}}
	b.Package, b.Test = strings.CutSuffix(info.Path, ".test")
	for _, setting := range info.Settings {
		switch setting.Key {
		case "-race":
			b.Race = setting.Value == "true"
		case "-cover":
			b.Cover = setting.Value == "true"
		case "-gcflags":
			b.GCFlags, b.Hooked = []string{setting.Value}, strings.Contains(setting.Value, gobuild.FlagPrefix)
		}
	}
	for _, module := range info.Deps {
		b.Dependencies[module.Path] = module.Version
		if module.Replace != nil {
			b.Dependencies[module.Path] = module.Replace.Version
		}
	}
	if len(info.Settings) == 0 {
		// The test binaries of older toolchains carry no settings, but do carry function names.
		code, err := os.ReadFile(path)
		b.Race = bytes.Contains(code, []byte("runtime.racecallbackthunk"))
		b.Test = bytes.Contains(code, []byte("testing.MainStart"))
		return b, err
	}
	return b, nil
}

func (b *build) checkCounters(path string) {
	if b.Race && b.Cover {
		code, _ := os.ReadFile(path)
		b.CountersSeen = !gobuild.CountersHidden(code)
	}
}

// canSkip is false for a test binary from which the linker has dropped the means to skip a test.
func canSkip(path string) bool {
	code, err := os.ReadFile(path)
	return err != nil || bytes.Contains(code, []byte("testing.(*common).SkipNow")) || !bytes.Contains(code, []byte("testing.tRunner"))
}

// undone sorts the -gcflags that take the instrumentation out again, while the binary still says
// -race, into those that reach the project's own packages and those that reach only others.
func (b build) undone() (own, others []string) {
	for _, value := range b.GCFlags {
		pattern, flags := gobuild.SplitGCFlags(value)
		// A value of racedesk's only repeats one of the user's.
		if strings.Contains(flags, gobuild.FlagPrefix) || !slices.ContainsFunc(splitQuoted(flags), turnsRaceOff) {
			continue
		}
		if b.foreign(pattern) {
			others = append(others, value)
		} else {
			own = append(own, value)
		}
	}
	return own, others
}

func turnsRaceOff(flag string) bool {
	value, isRace := strings.CutPrefix(strings.TrimLeft(flag, "-"), "race=")
	on, _ := strconv.ParseBool(value)
	return isRace && !on
}

// foreign reports whether a package pattern is sure to match nothing in the binary's own module.
func (b build) foreign(pattern string) bool {
	if pattern == "" || pattern == "all" || pattern == "work" || pattern == "tool" || pattern[0] == '.' || b.Module == "" {
		return false
	}
	prefix, _, wild := strings.Cut(pattern, "...")
	within := strings.HasPrefix(prefix+"/", b.Module+"/")
	around := wild && strings.HasPrefix(b.Module, prefix)
	return !within && !around && prefix != b.Package
}

// verdict says whether the build is instrumented, with the evidence or the remedy.
func (b build) verdict() (bool, string) {
	if !b.Race {
		return false, "it was built without -race; add -race to the go command"
	}
	if own, _ := b.undone(); len(own) > 0 {
		return false, "-gcflags=" + own[0] + " takes out what -race put in; remove that flag"
	}
	if b.CountersSeen {
		return false, "its coverage counters order goroutines, which hides races; build it inside racedesk run, " +
			"which hides them from the detector, or leave -cover out"
	}
	return true, "its build information has -race=true"
}

// toolchain turns "go1.26.8 X:nodwarf5" into "go-1.26.8".
func (b build) toolchain() string {
	version, _, _ := strings.Cut(strings.TrimPrefix(b.GoVersion, "devel "), " ")
	return "go-" + strings.TrimPrefix(version, "go")
}
