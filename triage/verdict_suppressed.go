package triage

import (
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/racedesk/racedesk/internal/text/lazyregexp"
	"github.com/racedesk/racedesk/parsers"
)

// nativeRuleRemedy is the last resort, since the rule then excuses all that its pattern matches.
const nativeRuleRemedy = "give the detector itself a copy of the rule with no 'cluster:', 'approved:' or 'variable:' line"

// onlySuppressed reports whether the logs hold conflicts, and rules excuse them all.
func (c *judge) onlySuppressed() bool {
	return c.verdict.RaceCount > 0 && c.verdict.SuppressedCount == c.verdict.RaceCount
}

func (c *judge) reportedBy(detector parsers.Detector) bool {
	return slices.ContainsFunc(c.verdict.Findings, func(f Finding) bool {
		return f.Count > 0 && f.Conflict.Detector == detector
	})
}

var goTestName = lazyregexp.New(`^(Test|Example|Fuzz|Benchmark)[\pL\pN_]*$`)

// checkSuppressedRun makes sure that excused conflicts hide no other failure, and cut no test short.
func (c *judge) checkSuppressedRun() {
	if !c.onlySuppressed() {
		return
	}
	if cause, remedy := c.stoppedEarly(); cause != "" {
		c.add(CodeCrashed, "the conflicts are suppressed, but "+cause+", so later tests may never have run", remedy)
	}
	for _, rerun := range c.Record.Reruns {
		if rerun.Doubt != "" {
			c.add(CodeCrashed, "a suppressed race replaced the exit status of "+rerun.Test+", and "+rerun.Doubt,
				"Run the job again with the rule in force, and mend any failure of its own. If this reason stays, "+nativeRuleRemedy+" in TSAN_OPTIONS.")
		}
	}
	if !c.reportedBy(parsers.GoRace) {
		return
	}
	for _, test := range c.tests.Failed {
		name := topLevelTest(test.Name)
		if test.Explained && goTestName.MatchString(name) && !c.wasRerun(test.Package, name) && !c.stoppedFuzzing(test) {
			c.add(CodeCrashed, "a suppressed race failed "+name+in(test.Package)+", and nothing shows that it has no failure of its own",
				"Have go test start it inside 'racedesk run', and leave `--no-reruns` out.")
		}
	}
}

// stoppedFuzzing reports whether a failed test is a fuzz target, in a command that fuzzes.
func (c *judge) stoppedFuzzing(test parsers.FailedTest) bool {
	return strings.HasPrefix(test.Name, "Fuzz") && c.Record.ExitCode != 0 && slices.ContainsFunc(c.commandWords(), fuzzes.MatchString)
}

// wasRerun allows for a log that does not show the test's package.
func (c *judge) wasRerun(pkg, test string) bool {
	return c.Record != nil && slices.ContainsFunc(c.Record.Reruns, func(r Rerun) bool {
		return r.Test == test && (r.Package == pkg || pkg == "")
	})
}

func (c *judge) stoppedEarly() (cause, remedy string) {
	words := c.commandWords()
	oneTarget := len(slices.DeleteFunc(slices.Clone(words), func(word string) bool {
		return word != "--lib" && word != "--test" && !strings.HasPrefix(word, "--test=")
	})) == 1 && !slices.Contains(words, "nextest")
	fatal := slices.IndexFunc(c.verdict.Findings, func(f Finding) bool { return f.Count > 0 && f.Conflict.Detector.Info().EndsProcess })
	switch {
	case fatal >= 0:
		return "a fatal report (" + c.verdict.Findings[fatal].Conflict.Detector.Info().Label + ") ended a process",
			"Fix it, or skip that test with a reason: a rule cannot keep a fatal error from ending the process."
	case slices.Contains([]string{"1", "true", "yes"}, c.option("halt_on_error")):
		return "halt_on_error ended the process at the first", "Take halt_on_error out of the detector's options."
	case c.Record.ExitCode == 0:
		return "", ""
	case slices.ContainsFunc(c.tests.Failed, c.stoppedFuzzing):
		return "fuzzing stops at the first race",
			"Fix it, or " + nativeRuleRemedy + ", so that fuzzing goes on: `GORACE=\"$GORACE suppressions='$PWD/FILE'\"`. " +
				"An input that the fuzzer saved in testdata/fuzz shows the race to every later go test."
	case slices.ContainsFunc(words, isFailFast):
		return "the command stops at the first failed test", "Drop the flag that makes it stop."
	case slices.ContainsFunc(words, runsAfterTests.MatchString) && slices.ContainsFunc(c.tests.Failed, func(test parsers.FailedTest) bool {
		return !strings.HasPrefix(test.Name, "Benchmark")
	}):
		return "go test starts no benchmark or fuzzing after a failed test", "Run them in a job of their own with `-run='^$'`, or " + nativeRuleRemedy + " in GORACE."
	case slices.Contains(words, "cargo") && !slices.Contains(words, "run") && !oneTarget && !slices.Contains(words, "--no-fail-fast"),
		slices.Contains(words, "nextest") && !slices.Contains(words, "--no-fail-fast"):
		return "cargo stops after the first failure", "Add `--no-fail-fast` to cargo's own arguments."
	}
	return "", ""
}

var (
	runsAfterTests = lazyregexp.New(`^-(test\.)?(bench|fuzz)(=|$)`)
	fuzzes         = lazyregexp.New(`^-(test\.)?fuzz(=|$)`)
)

func isFailFast(word string) bool {
	flag := strings.TrimSuffix(strings.TrimLeft(word, "-"), "=true")
	return strings.HasPrefix(word, "-") && slices.Contains([]string{"failfast", "test.failfast", "stop-on-failure"}, flag)
}

// commandWords splits the arguments too, to see into sh -c.
func (c *judge) commandWords() []string {
	words := strings.Fields(strings.Join(c.Record.Command, " "))
	if len(words) > 0 {
		words[0] = path.Base(words[0])
	}
	return words
}

// option gives the last value of an option of the detectors that reported, from their variables or the command line.
func (c *judge) option(name string) (value string) {
	var settings []string
	for _, detector := range parsers.Detectors() {
		if variable := detector.Info().OptionsVariable; variable != "" && c.reportedBy(detector) {
			settings = append(settings, c.Record.DetectorOptions[variable])
		}
	}
	text := strings.Join(append(settings, c.Record.Command...), " ")
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return strings.ContainsRune(" \t\n:,\"'", r) }) {
		for _, detector := range parsers.Detectors() {
			if variable := detector.Info().OptionsVariable; variable != "" {
				word = strings.TrimPrefix(word, variable+"=")
			}
		}
		if found, ok := strings.CutPrefix(word, name+"="); ok {
			value = found
		}
	}
	return value
}

func (c *judge) checkExitStatus() {
	status := c.Record.ExitCode
	explained := c.verdict.RaceCount > 0 && !c.onlySuppressed() || len(c.Logs) == 0 ||
		c.has(CodeTestFailed, CodeBuildFailed, CodeTimeout, CodeCrashed) ||
		slices.ContainsFunc(c.Logs, func(log Log) bool {
			return slices.ContainsFunc(log.Summary.Problems, func(p parsers.Problem) bool { return p.After == "" })
		})
	switch {
	case explained:
	case status == 0 && len(c.tests.Failed) > 0 && c.verdict.RaceCount == 0:
		test := c.tests.Failed[0]
		c.add(CodeTestFailed, test.Name+in(test.Package)+" failed", testRemedy)
	case status == 0:
	case c.onlySuppressed() && !c.reportsExplain(status):
		c.add(CodeCrashed, fmt.Sprintf("the conflicts are suppressed, but they do not explain exit status %d", status),
			"Look in the log for another failure. If there is none, "+nativeRuleRemedy+", so that the command exits 0.")
	case !c.onlySuppressed():
		c.add(CodeCrashed, fmt.Sprintf("the command exited with status %d, and nothing in the log explains that", status), crashRemedy)
	case c.Record.Marker == "" && !c.singleStep():
		c.add(CodeCrashed, fmt.Sprintf("the conflicts are suppressed, but %s exited with status %d, so later steps may never have run", c.program(), status),
			"Run the job again with the rules in force, which lets it go on. If it still stops, have its last step print a text, and give that as `racedesk run --marker TEXT`.")
	}
}

// singleStep reports whether the command is a test program, or a harness that is known to go on after a failed test.
func (c *judge) singleStep() bool {
	words, program := c.commandWords(), c.program()
	if program == "go" {
		return slices.Contains(words, "test") && !slices.Contains(words, "run") || slices.ContainsFunc(words, func(word string) bool { return strings.Contains(word, "gotestsum") })
	}
	return c.Record.Format == 0 || slices.Contains([]string{"gotestsum", "ctest", "cargo"}, program) || strings.HasSuffix(program, ".test") ||
		c.Record.Instrumentation != nil && slices.ContainsFunc(c.Record.Instrumentation.Binaries, func(b Binary) bool { return path.Base(b.Name) == program })
}

// program looks past env and its assignments.
func (c *judge) program() string {
	for _, word := range c.commandWords() {
		if word != "env" && !strings.Contains(word, "=") {
			return path.Base(word)
		}
	}
	return ""
}

// The statuses with which a report alone makes a program or its harness exit.
const (
	statusHarness  = 1 // go test, gotestsum, ninja, meson
	statusMake     = 2
	statusCTest    = 8
	statusDetector = 66
	statusNextest  = 100
	statusCargo    = 101
)

func (c *judge) reportsExplain(status int) bool {
	if status == statusDetector || c.option("exitcode") == strconv.Itoa(status) {
		return true
	}
	instrumentation := c.Record.Instrumentation
	if instrumentation != nil && c.reportedBy(parsers.TSan) &&
		slices.ContainsFunc(instrumentation.Binaries, func(b Binary) bool { return path.Base(b.Name) == c.program() }) {
		return false
	}
	runs := func(tools ...string) bool {
		return slices.ContainsFunc(c.commandWords(), func(word string) bool { return slices.Contains(tools, path.Base(word)) })
	}
	testFailed := len(c.tests.Failed) > 0
	switch status {
	case statusHarness:
		return c.reportedBy(parsers.GoRace) || testFailed || runs("ninja", "meson", "cmake")
	case statusMake:
		return runs("make", "gmake", "cmake")
	case statusCTest, statusNextest, statusCargo:
		return testFailed || runs("ctest", "cargo")
	}
	return false
}
