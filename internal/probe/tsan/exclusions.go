package tsan

import (
	"os"
	"slices"
	"strings"

	"github.com/racedesk/racedesk/internal/probe"
	"github.com/racedesk/racedesk/triage"
)

// setting is the options of some process: those built into its program, then the variable.
type setting struct{ builtIn, given, dir string }

// exclusions lists whatever kept reports back in any process.
func (p *tsanProbe) exclusions(ran []*executable) []triage.Exclusion {
	var found []triage.Exclusion
	done := map[setting]bool{}
	check := func(binary *executable, given, dir string) {
		next := setting{binary.defaults[defaultOptions].text, given, dir}
		if !done[next] {
			done[next] = true
			found = append(found, p.optionExclusions(next, binary)...)
		}
	}
	for _, proc := range p.processes {
		given, dir := p.job.UserEnv.Get(variable), p.job.Dir
		if proc.seen != nil {
			given, dir = proc.seen.options, proc.seen.dir
			found = append(found, p.discarded(proc)...)
		}
		for _, binary := range append(p.librariesOf(proc), p.executableOf(proc)) {
			if binary.path == p.executableOf(proc).path || binary.defaults[defaultOptions].text != "" {
				check(binary, given, dir)
			}
			found = append(found, p.builtInExclusions(binary)...)
		}
	}
	for _, binary := range ran {
		if binary.inferred {
			check(binary, p.job.UserEnv.Get(variable), p.job.Dir)
			found = append(found, p.builtInExclusions(binary)...)
		}
	}
	for _, script := range p.scripted {
		check(&executable{}, script.text, script.dir)
	}
	listed := map[triage.Exclusion]bool{}
	return slices.DeleteFunc(found, func(exclusion triage.Exclusion) bool {
		repeated := listed[exclusion]
		listed[exclusion] = true
		return repeated
	})
}

func (p *tsanProbe) optionExclusions(s setting, binary *executable) []triage.Exclusion {
	given := probe.ParseOptions(s.given, s.dir)
	builtIn := probe.ParseOptions(s.builtIn, s.dir)
	for name := range given {
		delete(builtIn, name)
	}
	found := append(given.Silencing(variable), builtIn.Silencing(defaultOptions)...)
	for _, options := range []probe.Options{given, builtIn} {
		if file := options["suppressions"]; file != "" && !strings.Contains(file, "$") {
			found = append(found, probe.NativeRules(p.job, suppressionFile(file, s.dir, binary.path))...)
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
	for _, function := range []string{defaultOptions, defaultSuppressions} {
		if !binary.defaults[function].known {
			found = append(found, triage.Exclusion{
				Kind: triage.ExcludedByOption, Name: function, Path: p.job.Shown(binary.path),
				Concern: "it may silence the detector, and can be checked only if it returns one string literal",
			})
		}
	}
	if rules := binary.defaults[defaultSuppressions]; rules.known && rules.text != "" {
		found = append(found, probe.NativeRuleText(p.job, p.job.Shown(binary.path), rules.text)...)
	}
	return found
}

// discarded notices a process whose reports nobody could have seen.
func (p *tsanProbe) discarded(proc *process) []triage.Exclusion {
	if proc.seen.stderr != os.DevNull || probe.ParseOptions(proc.seen.options, proc.seen.dir)["log_path"] != "" {
		return nil
	}
	return []triage.Exclusion{{
		Kind: triage.ExcludedByOption, Name: "2>" + os.DevNull, Path: p.job.Shown(proc.path),
		Concern: `a script replaces ` + variable + ` and discards the reports: add to it instead, as in ` + variable + `="$` + variable + ` halt_on_error=1"`,
	}}
}
