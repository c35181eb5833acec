package gorace

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/triage"
)

// switches are the flags of go test that take no value.
var switches = strings.Fields(`a artifacts asan benchmem buildvcs c cover failfast fullpath json linkshared modcacherw msan n race short trimpath v work x`)

// Narrow keeps all that the command sets up, and changes only which tests it selects.
func (p *goProbe) Narrow(command []string, report triage.Report, tests []string) (narrowed triage.Narrowed) {
	inRace := func(s *sighting) bool { return s.Build.Test && s.Build.Package == report.Conflict.Package }
	if report.Conflict.Detector != parsers.GoRace || len(p.subjects()) == 0 || slices.ContainsFunc(tests, isBenchmark) {
		return narrowed
	}
	pkg := ""
	if slices.ContainsFunc(p.sightings, inRace) && report.Conflict.Package != "command-line-arguments" {
		pkg = report.Conflict.Package
	}
	switch at := goTestAt(command); {
	case at > 0:
		narrowed.Command = slices.Concat(command[:at], narrowGoTest(command[at:], pkg, tests))
	case len(tests) == 0:
	case p.hooks.CountPrograms:
		if p.subjects()[0].Build.Test {
			narrowed.Command = slices.Concat(command[:1], selecting(command[1:], "test.run", tests))
		}
	default:
		narrowed.Command = command
		narrowed.Env = map[string]string{"GOFLAGS": joinQuoted(selecting(splitQuoted(p.job.UserEnv.Get("GOFLAGS")), "run", tests))}
	}
	return narrowed
}

// goTestAt gives the index of the first argument of go test, which env or the like may precede, or else 0.
func goTestAt(command []string) int {
	at := slices.IndexFunc(command, func(word string) bool { return strings.TrimSuffix(filepath.Base(word), ".exe") == "go" })
	if at < 0 || subcommand(command[at+1:]) != "test" {
		return 0
	}
	return at + folderFlag(command[at+1:]) + 2
}

func narrowGoTest(args []string, pkg string, tests []string) []string {
	// The go command takes -C only as its first flag.
	folder, args := args[:folderFlag(args)], args[folderFlag(args):]
	var flags, packages []string
	end := 0
	for ; end < len(args) && !slices.Contains([]string{"-args", "--args", "--"}, args[end]); end++ {
		name, _, joined := strings.Cut(strings.TrimLeft(args[end], "-"), "=")
		if !strings.HasPrefix(args[end], "-") {
			packages = append(packages, args[end])
			continue
		}
		if packages != nil {
			// The list of packages ends at the first flag after it, which may be the test's own.
			break
		}
		flags = append(flags, args[end])
		if !joined && !slices.Contains(switches, strings.TrimPrefix(name, "test.")) && end+1 < len(args) {
			end++
			flags = append(flags, args[end])
		}
	}
	if pkg != "" && packages != nil {
		packages = []string{pkg}
	}
	return slices.Concat(folder, selecting(slices.Concat(flags, packages, args[end:]), "run", tests))
}

// selecting replaces the flag that selects tests. What it said of subtests stays.
func selecting(args []string, flag string, tests []string) []string {
	if len(tests) == 0 {
		return args
	}
	runs, rest := cutFlag(args, flag)
	pattern := exactly(tests)
	if len(tests) == 1 {
		pattern = "^" + regexp.QuoteMeta(tests[0]) + "$"
	}
	if _, below, picksSome := strings.Cut(last(runs), "/"); picksSome {
		pattern += "/" + below
	}
	return slices.Concat([]string{"-" + flag + "=" + pattern}, rest)
}
