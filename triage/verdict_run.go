package triage

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/racedesk/racedesk/internal/text/lazyregexp"
	"github.com/racedesk/racedesk/internal/text/plural"
	"github.com/racedesk/racedesk/internal/text/printable"
	"github.com/racedesk/racedesk/parsers"
)

const (
	testRemedy    = "Fix the test, or the code that it tests. The log has its output."
	timeoutRemedy = "Find what hangs, or raise the time limit. Under a race detector a deadlock may show only as a timeout."
	crashRemedy   = "Read the end of the log for the cause, mend it, and run again."
	boundRemedy   = "Make the model smaller, or raise the limit, as with `LOOM_MAX_BRANCHES=100000`. A spin loop needs `loom::thread::yield_now()`."
	buildRemedy   = "Mend the build, and run again."
)

// startRemedies are for the lines of a detector that do not name their cause.
var startRemedies = []struct {
	line   *lazyregexp.Regexp
	remedy string
}{
	{
		lazyregexp.New(`memory (mapping|layout)`),
		"Turn address randomisation off for this job, with `setarch -R` in front of racedesk. " +
			"If a container forbids that, its host needs the kernel setting vm.mmap_rnd_bits=28.",
	},
	{
		lazyregexp.New(`failed to parse suppressions`),
		"Save the detector's file of rules in UTF-8, with LF line ends and no byte order mark. Each line must be empty, a comment or TYPE:PATTERN.",
	},
}

var problemReasons = map[parsers.ProblemKind]Reason{
	parsers.BuildFailed: {CodeBuildFailed, "the build failed", buildRemedy},
	parsers.Timeout:     {CodeTimeout, "a test timed out", timeoutRemedy},
	parsers.Crashed:     {CodeCrashed, "a process crashed", crashRemedy},
	parsers.ModelBound:  {CodeModelBound, "a Loom model ran into its bound", boundRemedy},

	parsers.InstrumentationFailed: {CodeNotInstrumented, "the detector could not start", "Mend what that line names."},
}

func (c *judge) checkProblems() {
	for _, log := range c.Logs {
		for _, problem := range log.Summary.Problems {
			if problem.After == "" {
				c.addProblem(problem, " ("+log.line(problem.Line)+")")
			} else if !c.wasRerun("", problem.After) {
				c.add(CodeCrashed, "Loom aborted the test binary after the conflict in "+problem.After+", so its other tests may never have run",
					"Have cargo start it inside 'racedesk run', and leave `--no-reruns` out. The other tests are then run without it.")
			}
		}
	}
	if c.Record != nil {
		for _, problem := range c.Record.Problems {
			c.addProblem(problem, "")
		}
	}
}

// checkMissing takes a code that it does not know for a missing artifact, so that no entry is dropped.
func (c *judge) checkMissing() {
	for _, reason := range c.Record.Missing {
		if !slices.Contains(codeOrder, reason.Code) || ResultOf([]Reason{reason}) != Incomplete {
			reason.Code = CodeArtifactMissing
		}
		c.add(reason.Code, reason.Message, reason.Remedy)
	}
}

func (c *judge) addProblem(problem parsers.Problem, where string) {
	reason := cmp.Or(problemReasons[problem.Kind], problemReasons[parsers.Crashed])
	for _, known := range startRemedies {
		if problem.Kind == parsers.InstrumentationFailed && known.line.MatchString(problem.Message) {
			reason.Remedy = known.remedy
		}
	}
	c.add(reason.Code, reason.Message+": "+problem.Message+where, reason.Remedy)
}

func (l Log) line(number int) string {
	return fmt.Sprintf("%s, line %d", cmp.Or(l.Name, "log"), number)
}

// checkBareLogs lists failed tests only beside a finding: without a record, nothing else fails a run.
func (c *judge) checkBareLogs() {
	c.add(CodeNoRecord, "there is no record, so nothing shows that the build was instrumented and ran to its end",
		"Run the job as 'racedesk run -- COMMAND', and keep or upload the folder that it writes.")
	if len(c.Logs) == 0 {
		c.addMissingLog()
	}
	if c.has(CodeFinding) {
		c.checkTests()
	}
}

func (c *judge) checkTests() {
	for _, test := range c.tests.Failed {
		// ctest does not show that a report failed a test. Only the rerun does.
		if !test.Explained && !c.reportLostInAbort(test) && (!c.reportedBy(parsers.TSan) || !c.wasRerun(test.Package, test.Name)) {
			c.add(CodeTestFailed, test.Name+in(test.Package)+" failed", testRemedy)
		}
	}
	if c.Record == nil {
		return
	}
	for _, rerun := range c.Record.Reruns {
		if !rerun.Passed && rerun.Doubt == "" && !c.brokeInvariant(rerun.Package, rerun.Test) {
			c.add(CodeTestFailed, rerun.Test+in(rerun.Package)+" has a failure of its own, beside the race", testRemedy)
		}
	}
}

// reportLostInAbort holds for a test whose output went with its aborted binary, and which gave its conflict when it ran again.
func (c *judge) reportLostInAbort(test parsers.FailedTest) bool {
	return slices.ContainsFunc(c.Logs, func(log Log) bool {
		return slices.ContainsFunc(log.Summary.Problems, func(p parsers.Problem) bool { return p.After != "" }) &&
			slices.ContainsFunc(log.Reports, func(r Report) bool {
				return r.Conflict.Detector == parsers.Loom && r.Conflict.Test == test.Name && r.Conflict.Package == test.Package
			})
	})
}

func (c *judge) checkEnding() {
	detail := ""
	if c.Record.EndingDetail != "" {
		detail = " (" + c.Record.EndingDetail + ")"
	}
	switch c.Record.Ending {
	case Exited, "":
	case TimedOut:
		c.add(CodeTimeout, "the command was ended at its time limit"+detail, timeoutRemedy)
	case Cancelled:
		c.add(CodeTimeout, "the job was cancelled before it finished"+detail,
			"Run it again. If the CI system's time limit cancelled it, raise that limit.")
	case NotStarted:
		c.add(CodeCrashed, "the command could not start"+detail, "Check the command's name, and that it is installed.")
	default:
		c.add(CodeCrashed, "the command was killed"+detail, crashRemedy+" SIGKILL often means that memory ran out.")
	}
}

func (c *judge) checkInstrumentation() {
	record := c.Record
	switch {
	case record.Format == 0 && c.AllowAttested:
		c.verdict.Attested = true
	case record.Format == 0:
		c.add(CodeNotInstrumented, "another script wrote the record, so it only attests that the build was instrumented",
			"Run the job as 'racedesk run -- COMMAND', or take that script's word: `racedesk gate --allow-attested DIR`. "+
				"On a server, an admin allows it for later runs: `racedesk project set --project OWNER/REPO --allow-attested`.")
	case record.IsStress():
		c.checkDetectorless()
	case record.Instrumentation == nil || len(record.Instrumentation.Binaries) == 0:
		c.add(CodeNotInstrumented, "no instrumented test binary was seen to run", c.unlessBuildFailed(
			"Build with `-race`, `-fsanitize=thread` or `RUSTFLAGS=\"--cfg loom\"`. Let the job add to GOFLAGS and TSAN_OPTIONS "+
				"without replacing them, or name its executables with `racedesk run --binary PATH`."))
	default:
		c.checkBinaries(record.Instrumentation.Binaries)
	}
}

func (c *judge) checkBinaries(binaries []Binary) {
	instrumented := map[string]bool{}
	for _, binary := range binaries {
		instrumented[binary.Name] = instrumented[binary.Name] || binary.Instrumented
	}
	for _, binary := range binaries {
		if binary.Instrumented {
			continue
		}
		remedy := parsers.Detector(binary.Detector).Info().BuildHint
		if instrumented[binary.Name] {
			// The other build may be for a platform that has no detector.
			remedy = "The job also runs it with the detector. Give racedesk only the command that does, and run the other outside it."
		}
		c.add(CodeNotInstrumented, binary.Name+" is not instrumented: "+binary.Evidence, remedy)
	}
}

func (c *judge) unlessBuildFailed(remedy string) string {
	if c.has(CodeBuildFailed) {
		return buildRemedy
	}
	return remedy
}

// testsRun gives the runner's count or else the log's, which is a lower bound.
func (c *judge) testsRun() TestCounts {
	if c.Record.Tests != nil {
		return *c.Record.Tests
	}
	return TestCounts{Run: c.tests.Passed + len(c.tests.Failed), Skipped: c.tests.Skipped}
}

func (c *judge) checkSomethingRan() {
	if c.tests.Cached > 0 {
		// A go test that racedesk sees uses no cached result, and one that it cannot see proves nothing even when it runs.
		remedy := "Let racedesk see it, which turns that cache off: call it as `go test`, through the PATH that the job is given, or keep $GOFLAGS."
		if c.Record.Format == 0 {
			remedy = "Add `-count=1` to go test."
		}
		c.add(CodeNothingRan, "the results of "+plural.Count(c.tests.Cached, "package")+" came from Go's test cache", remedy)
		return
	}
	counts := c.testsRun()
	started := len(c.tests.Failed) > 0 || c.has(CodeFinding) && c.verdict.RaceCount > 0
	// A program without a test framework prints nothing when it is clean.
	silent := c.Record.Format == 0 && c.Record.Tests == nil && c.tests.Empty+c.tests.Skipped == 0 &&
		(c.Record.Detector == string(parsers.TSan) || c.verdict.RaceCount > 0)
	switch {
	case counts.Run > 0, started, silent, len(c.Logs) == 0 && c.Record.Tests == nil:
	case counts.Skipped > 0:
		c.add(CodeNothingRan, "every test was skipped", "Give the tests what they need to run, or drop the flag that skips them, such as -short.")
	case c.has(CodeTimeout, CodeCrashed):
		c.add(CodeNothingRan, "no test ran to its end", "Deal with the timeout or crash first.")
	case c.Record.IsStress():
		c.add(CodeNothingRan, "no invariant was seen to be checked", c.unlessBuildFailed(
			"Use go test or JCStress, or have the tests write JUnit XML (`pytest --junitxml=junit.xml`) and give the workload `reports: [junit.xml]`."))
	default:
		c.add(CodeNothingRan, "no test ran", c.unlessBuildFailed("Check that the packages, build tags and name filters of the command select some test."))
	}
}

func (c *judge) checkModels() {
	models := c.Record.Models
	if models == nil {
		return
	}
	if models.Count == 0 && c.verdict.RaceCount == 0 && !c.has(CodeModelBound) {
		c.add(CodeNothingRan, "no Loom model ran", c.unlessBuildFailed(parsers.Loom.Info().BuildHint))
	}
	for _, bound := range models.Undeclared {
		c.add(CodeModelBound, bound, c.declareRemedy(models.Needed))
	}
}

func (c *judge) declareRemedy(needed Bounds) string {
	workload, declared := printable.YAMLWord(c.Record.WorkloadProfile), cmp.Or(c.Record.Workload, &Workload{})
	if needed == (Bounds{}) {
		return "Lift the bound, or declare it under the workload " + workload + " in .racedesk.yaml, which makes it part of the scope."
	}
	var bounds []string
	for key, limit := range declared.Bounds.Admitting(needed).All() {
		bounds = append(bounds, fmt.Sprintf("%s: %d", key, limit))
	}
	entry := fmt.Sprintf("`workloads: {%s: {bounds: {%s}}}`", workload, strings.Join(bounds, ", "))
	if declared.ReliedOn() {
		return "Lift the bound, or make it part of the scope: " + InitCommand + " gives this job a copy of the workload that has it. " +
			"To loosen the workload itself, for every job that uses it, merge " + entry + " into .racedesk.yaml."
	}
	return "Lift the bound, or make it part of the scope: " + InitCommand + " puts " + entry + " into .racedesk.yaml."
}

func (c *judge) checkExclusions() {
	for _, e := range c.Record.Exclusions {
		if reason, blocks := e.Blocks(c.terms); blocks {
			c.add(reason.Code, reason.Message, reason.Remedy)
		}
	}
	for _, hit := range c.verdict.NativeHits {
		message := fmt.Sprintf("the detector hid %s under %s", plural.Count(hit.Count, "report"), hit.Pattern)
		if slices.ContainsFunc(c.Record.Exclusions, func(e Exclusion) bool { return e.Name == hit.Pattern && e.Concern == HidesUnapproved }) {
			c.add(CodeUnexplainedExclusion, message+", and cannot tell the races that the rule was approved for from new ones",
				"Take the rule from the detector, and give it to 'racedesk run --suppressions' alone. To excuse all that its pattern matches, "+
					"give it its four parts in the detector's file, with no 'cluster:', 'approved:' or 'variable:' line.")
		} else if hit.Rule == nil {
			// racedesk run has read the detector's file, and lists its rules as exclusions.
			listed := slices.ContainsFunc(c.Record.Exclusions, func(e Exclusion) bool { return e.Kind == ExcludedBySuppression && e.Name == hit.Pattern })
			if c.Record.Format == 0 || !listed && !slices.Contains(RuntimeRules, hit.Pattern) {
				c.add(CodeUnexplainedExclusion, message+", which is no known rule", nativeRemedy)
			}
		} else if problem := hit.Rule.ProblemIn(c.Job, c.terms); problem != "" {
			c.add(CodeUnexplainedExclusion, message+", but "+problem, nativeRemedy)
		}
	}
}

// RuntimeRules are ThreadSanitizer's own, for false reports in old libstdc++.
var RuntimeRules = []string{"race:^_M_rep$", "race:^_M_is_leaked$", "race:std::_Sp_counted_ptr_inplace<std::thread::_Impl"}

const nativeRemedy = "Remove the rule, or give it an owner, a reason, a removal condition and an expiry that lies ahead."

func (c *judge) checkChange() {
	change := c.Record.Change
	if change == nil {
		return
	}
	if change.Missing != "" {
		c.add(CodeChangeNotReached, "it is unknown which changed lines ran: "+change.Missing, "Supply what is missing, and run again.")
	}
	for _, gap := range change.Gaps {
		if gap.Waiver == "" {
			c.add(CodeChangeNotReached, fmt.Sprintf("%s:%d%s never ran, and it has %s", gap.Path, gap.Line, in(gap.Function), gap.Touches), GapRemedy)
		}
	}
}

func (c *judge) addMissingLog() {
	c.add(CodeArtifactMissing, cmp.Or(c.LogProblem, "the log is missing"), "Keep the log beside record.json, and upload the whole folder.")
}

func (c *judge) checkLogs() {
	record := c.Record
	if len(c.Logs) == 0 {
		c.addMissingLog()
	} else if record.Marker != "" && !slices.ContainsFunc(c.Logs, func(log Log) bool { return log.HasMarker }) {
		c.add(CodeMarkerMissing, fmt.Sprintf("the log lacks the completion marker %q", record.Marker),
			"Find why the workload stopped early. If a passing Go test prints the marker, run it with `-v`.")
	}
	const remedy = "Redact the log before it is kept ('racedesk run' does), and replace any credential that it held."
	if !strings.EqualFold(record.RedactionStatus, RedactionComplete) {
		c.add(CodeNotRedacted, fmt.Sprintf("redaction_status is %q, not %q", record.RedactionStatus, RedactionComplete), remedy)
		return
	}
	for _, log := range c.Logs {
		for _, leak := range log.Leaks {
			if leak.Blocks {
				c.add(CodeNotRedacted, fmt.Sprintf("the log still holds %s (%s)", leak.What, log.line(leak.Line)), remedy)
			} else {
				c.warn("The log as it came holds %s (%s). The CI system's copy may still show it.", leak.What, log.line(leak.Line))
			}
		}
	}
}

// RedactionComplete is the redaction_status of a log that can count as evidence.
const RedactionComplete = "complete"
