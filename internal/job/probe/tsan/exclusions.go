package tsan

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/racedesk/racedesk/internal/job/probe"
	"github.com/racedesk/racedesk/internal/text/lazyregexp"
	"github.com/racedesk/racedesk/triage"
)

// exclusions lists whatever kept reports back in any process.
func (p *tsanProbe) exclusions(ctx context.Context, ran []*executable) []triage.Exclusion {
	found := p.discarded()
	for _, binary := range ran {
		p.askForDefaults(ctx, binary)
	}
	done := map[string]bool{}
	check := func(binary *executable, given probe.Options, who probe.Process) {
		builtIn := who.Options(binary.defaults[defaultOptions].text)
		if key := fmt.Sprint(builtIn, given, who.Dir, binary.path); !done[key] {
			done[key] = true
			found = append(found, p.optionExclusions(given, builtIn, who.Dir, binary)...)
		}
	}
	for _, proc := range p.processes {
		for _, binary := range append(p.librariesOf(proc), p.executableOf(proc)) {
			if binary.path == p.executableOf(proc).path || binary.defaults[defaultOptions].text != "" {
				check(binary, p.optionsOf(proc), p.identity(proc))
			}
			found = append(found, p.builtInExclusions(binary)...)
		}
	}
	for _, binary := range ran {
		who := probe.Process{Dir: p.job.Dir, Name: binary.path, Path: binary.path}
		if binary.inferred {
			check(binary, who.Options(p.job.UserEnv.Get(variable)), who)
			found = append(found, p.builtInExclusions(binary)...)
		}
	}
	for _, script := range p.scripted {
		for _, who := range script.receivers(ran) {
			check(&executable{}, who.Options(script.text), who)
		}
	}
	found = append(found, p.unlistedHits(found)...)
	listed := map[triage.Exclusion]bool{}
	return slices.DeleteFunc(found, func(exclusion triage.Exclusion) bool {
		repeated := listed[exclusion]
		listed[exclusion] = true
		return repeated
	})
}

func (p *tsanProbe) optionExclusions(given, builtIn probe.Options, dir string, binary *executable) []triage.Exclusion {
	for name := range given {
		delete(builtIn, name)
	}
	found := append(given.Silencing(variable), builtIn.Silencing(defaultOptions)...)
	for _, options := range []probe.Options{given, builtIn} {
		if file := options["suppressions"]; file != "" && !strings.Contains(file, "$") {
			found = append(found, probe.NativeRules(p.job, suppressionFile(file, dir, binary.path))...)
		} else if file != "" {
			found = append(found, triage.Exclusion{
				Kind: triage.ExcludedByOption, Name: "suppressions=" + file,
				Concern: "a script sets it, and the file could not be found to check its rules",
			})
		}
	}
	return found
}

// suppressionFile follows the runtime, which also tries a relative path beside the executable.
func suppressionFile(file, dir, program string) string {
	path := probe.From(dir, file)
	if _, err := os.Stat(path); err != nil && program != "" {
		beside := probe.From(program+"/..", file)
		if _, err := os.Stat(beside); err == nil {
			return beside
		}
	}
	return path
}

// builtInExclusions lists a program's own suppressions, and its settings that cannot be read.
func (p *tsanProbe) builtInExclusions(binary *executable) []triage.Exclusion {
	var found []triage.Exclusion
	if !binary.readable || binary.listed {
		return nil
	}
	binary.listed = true
	if binary.Instrumented && !binary.defaults[defaultOptions].known {
		found = append(found, triage.Exclusion{
			Kind: triage.ExcludedByOption, Name: defaultOptions, Path: p.job.Shown(binary.path),
			Concern: "it may silence the detector, and its result could not be read",
		})
	}
	if rules := binary.defaults[defaultSuppressions]; rules.known && rules.text != "" {
		found = append(found, probe.NativeRuleText(p.job, p.job.Shown(binary.path), rules.text)...)
	} else if !rules.known && binary.ignoresLibraries {
		found = append(found, triage.Exclusion{
			Kind: triage.ExcludedBySuppression, Name: defaultSuppressions, Path: p.job.Shown(binary.path),
			Concern: "its result could not be read, and may hold a called_from_lib rule, which hides reports without a count: return one string literal",
		})
	}
	return found
}

var helpEntry = lazyregexp.New(`(?m)^\t(\w+)\n\t\t- .*\(Current Value: (.+)\)$`)

// askForDefaults has the runtime list the options in force, where the file does not show them.
// A log_path that is too long then ends the process before any of the program's own code runs.
func (p *tsanProbe) askForDefaults(ctx context.Context, binary *executable) {
	if !binary.Instrumented || binary.defaults[defaultOptions].known || ctx.Err() != nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	const longestPath = 4096
	var output bytes.Buffer
	_, _ = p.job.Exec(ctx, probe.Program{ // the output tells whether it worked
		Args: []string{binary.source}, Dir: p.job.Scratch, Output: &output,
		Env: p.job.UserEnv.With(variable, "help=1:log_path="+strings.Repeat("x", longestPath)),
	})
	var options string
	for _, entry := range helpEntry.FindAllStringSubmatch(output.String(), -1) {
		options = probe.AppendOption(options, entry[1], entry[2])
	}
	binary.defaults[defaultOptions] = builtIn{text: options, known: options != ""}
}

// unlistedHits finds the rules that hid a report and were in no file or literal that could be read.
func (p *tsanProbe) unlistedHits(listed []triage.Exclusion) []triage.Exclusion {
	var found []triage.Exclusion
	for _, proc := range p.processes {
		for _, rule := range proc.hits {
			known := slices.ContainsFunc(listed, func(exclusion triage.Exclusion) bool { return exclusion.Name == rule })
			if !known && !slices.Contains(triage.RuntimeRules, rule) {
				found = append(found, probe.NativeRuleText(p.job, p.job.Shown(proc.path), rule)...)
			}
		}
	}
	return found
}
