package parsers

import "cmp"

// Detector names the tool that printed a report.
type Detector string

// The detectors whose output is read.
const (
	GoRace    Detector = "go-race"
	GoRuntime Detector = "go-runtime"
	TSan      Detector = "tsan"
	Loom      Detector = "loom"
	Helgrind  Detector = "helgrind"
	DRD       Detector = "drd"
	Miri      Detector = "miri"
	// Stress is no detector: it is a test of invariants, in a log that has StressHeading.
	Stress Detector = "stress"
)

// DetectorInfo is what the rest of racedesk needs to know about a detector.
type DetectorInfo struct {
	// Label is its name for people, such as "ThreadSanitizer".
	Label string
	// ThreadNoun is its word for a thread.
	ThreadNoun string
	// Family is the detector that stands for this one in a run's record and in a suppression rule.
	// For most that is the detector itself.
	Family Detector
	// Languages are those whose code it can check: "go", "c" (with C++) and "rust". Callers must not change it.
	Languages []string
	// BuildHint tells a user how to build a program so that the detector checks it.
	BuildHint string
	// OptionsVariable is the environment variable that holds its sanitizer options, if it takes any.
	OptionsVariable string
	// ReadsSuppressions is true if rules in ThreadSanitizer's format, such as "race:Push", apply to its reports.
	ReadsSuppressions bool
	// ReportsLocks is true if a report lists the locks held at each access.
	ReportsLocks bool
	// NoCreationStacks is true if no report says where a thread was started.
	NoCreationStacks bool
	// EndsProcess is true if the process cannot go on after a report.
	EndsProcess bool
	// NamedByTest is true if the test tells more about a report than its stacks do.
	NamedByTest bool
	// TestFailure is true if a report is a check that failed in a test, and shows no racing accesses.
	TestFailure bool
}

type detectorRow struct {
	name Detector
	// markers start its reports, and hand each to its grammar.
	markers []marker
	DetectorInfo
}

// detectors has a row for each detector. A row and a grammar are enough for its reports to be
// clustered, to fail a run and to be suppressed by cluster. Only a probe can make a run pass.
var detectors = []detectorRow{
	{GoRace, goRaceMarkers, DetectorInfo{
		Label: "Go race detector", ThreadNoun: "goroutine", Languages: []string{"go"},
		BuildHint:       "Build the tests with `-race`, and do not undo it in -gcflags.",
		OptionsVariable: "GORACE", ReadsSuppressions: true,
	}},
	{GoRuntime, goFatalMarkers, DetectorInfo{Label: "Go runtime", ThreadNoun: "goroutine", Family: GoRace, EndsProcess: true}},
	{TSan, tsanMarkers, DetectorInfo{
		Label: "ThreadSanitizer", Languages: []string{"c", "rust"},
		BuildHint:       "Pass `-fsanitize=thread` to every compile step, and not to the link step alone.",
		OptionsVariable: "TSAN_OPTIONS", ReadsSuppressions: true, ReportsLocks: true,
	}},
	{Loom, rustPanicMarkers, DetectorInfo{
		Label: "Loom", Languages: []string{"rust"},
		BuildHint:        "Build with `RUSTFLAGS=\"--cfg loom\"`, and run a test that calls loom::model.",
		NoCreationStacks: true, NamedByTest: true,
	}},
	{Helgrind, helgrindMarkers, DetectorInfo{Label: "Helgrind", ReportsLocks: true}},
	{DRD, drdMarkers, DetectorInfo{Label: "DRD", NoCreationStacks: true}},
	{Miri, miriMarkers, DetectorInfo{Label: "Miri", EndsProcess: true}},
	{Stress, stressMarkers, DetectorInfo{Label: "Stress test", NoCreationStacks: true, NamedByTest: true, TestFailure: true}},
}

// Detectors lists the detectors whose output is read.
func Detectors() []Detector {
	names := make([]Detector, len(detectors))
	for i := range detectors {
		names[i] = detectors[i].name
	}
	return names
}

// Info describes the detector. One that is not among Detectors, as a record may name, gets the defaults.
func (d Detector) Info() DetectorInfo {
	var info DetectorInfo
	for i := range detectors {
		if detectors[i].name == d {
			info = detectors[i].DetectorInfo
			break
		}
	}
	info.Label = cmp.Or(info.Label, string(d))
	info.ThreadNoun = cmp.Or(info.ThreadNoun, "thread")
	info.Family = cmp.Or(info.Family, d)
	info.BuildHint = cmp.Or(info.BuildHint, "Build it with the detector, and run again.")
	return info
}
