package runner

import (
	"cmp"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/racedesk/racedesk/internal/evidence"
	"github.com/racedesk/racedesk/internal/evidence/policy"
	"github.com/racedesk/racedesk/internal/job/probe"
	"github.com/racedesk/racedesk/internal/test/testenv"
	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/triage"
)

// runScript runs a shell script in place of a detector job. It finds a race report in $RACE.
func runScript(t *testing.T, dir, script string, options Options) (verdict triage.Verdict, out string) {
	t.Helper()
	options.Command = []string{testenv.Tool(t, "sh"), "-c", script}
	options.Dir, options.Out = dir, cmp.Or(options.Out, t.TempDir())
	options.Env = append(options.Env, "PATH="+os.Getenv("PATH"), "RACE="+testenv.RaceLog("Push"))
	verdict, err := Run(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	return verdict, options.Out
}

const racyScript = `printf %s "$RACE"; exit 66`

func readFile(t *testing.T, path ...string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestRunWritesAFolderThatLoadsToTheSameVerdict(t *testing.T) {
	verdict, out := runScript(t, t.TempDir(), racyScript, Options{})
	if verdict.Result != triage.Failed || verdict.RaceCount != 1 || verdict.Record.ExitCode != 66 {
		t.Fatalf("got %s with %d races: %v", verdict.Result, verdict.RaceCount, verdict.Reasons)
	}
	loaded, err := evidence.Load(out)
	loaded.Now = time.Now()
	if again := triage.Decide(loaded); err != nil || !slices.Equal(again.Reasons, verdict.Reasons) {
		t.Errorf("loaded again: %v, %v", again.Reasons, err)
	}
	for _, name := range []string{evidence.PacketFile, evidence.SARIFFile, evidence.CodeQualityFile} {
		if !strings.Contains(readFile(t, out, name), "Push") {
			t.Errorf("%s does not show the race", name)
		}
	}
}

func TestRunHidesSecretsAndTheServerToken(t *testing.T) {
	var console strings.Builder
	secret := strings.Repeat("s3cr", 5)
	_, out := runScript(t, t.TempDir(), `echo "token ${RACEDESK_TOKEN-unset}, saw $DB_PASSWORD" # `+secret+"\n"+racyScript, Options{
		Env: []string{"RACEDESK_TOKEN=" + strings.Repeat("t", 20), "DB_PASSWORD=" + secret}, Console: &console,
	})
	if !strings.Contains(console.String(), "token unset, saw ") || strings.Contains(console.String(), secret) {
		t.Errorf("the console has %q", console.String())
	}
	for _, name := range []string{evidence.LogFile, evidence.RecordFile, evidence.PacketFile, evidence.SARIFFile, evidence.CodeQualityFile} {
		if strings.Contains(readFile(t, out, name), secret) {
			t.Errorf("%s holds the secret", name)
		}
	}
}

func TestRunWithoutEvidenceNeverPasses(t *testing.T) {
	for _, test := range []struct {
		script  string
		options Options
		want    triage.Code
	}{
		{"true", Options{}, triage.CodeNotInstrumented},
		{"echo started", Options{Marker: "all done"}, triage.CodeMarkerMissing},
		{"exec sleep 60", Options{Timeout: 50 * time.Millisecond}, triage.CodeTimeout},
	} {
		if verdict, _ := runScript(t, t.TempDir(), test.script, test.options); verdict.Result == triage.Passed || !hasReason(verdict, test.want) {
			t.Errorf("%q: got %s with %v, want %s", test.script, verdict.Result, verdict.Reasons, test.want)
		}
	}
}

func TestRunThatCannotStartRemovesTheEarlierRecord(t *testing.T) {
	_, out := runScript(t, t.TempDir(), "true", Options{})
	testenv.WriteFiles(t, out, map[string]string{"notes.txt": "mine"})
	if _, err := Run(t.Context(), Options{Out: out}); err == nil {
		t.Error("a run with no command gave no error")
	}
	if left, _ := os.ReadDir(out); len(left) != 1 || left[0].Name() != "notes.txt" {
		t.Errorf("the folder holds %v", left)
	}
}

func TestAUsersFileIsNotOverwritten(t *testing.T) {
	out := t.TempDir()
	testenv.WriteFiles(t, out, map[string]string{evidence.RulesFile: "mine"})
	if err := clearFolder(out); err == nil || readFile(t, out, evidence.RulesFile) != "mine" {
		t.Errorf("error %v", err)
	}
}

func TestAStressRunTakesOnlyFreshReports(t *testing.T) {
	dir := t.TempDir()
	testenv.WriteFiles(t, dir, map[string]string{
		policy.FileName: "workloads: {soak: {stress: true, reports: ['*.xml']}}", "old.xml": "<!-- stale -->",
	})
	verdict, _ := runScript(t, dir, "true", Options{Workload: "soak"})
	if problems := verdict.Record.Problems; len(problems) != 1 || !strings.Contains(problems[0].Message, "did not write the report") {
		t.Errorf("with no new report: %+v", problems)
	}
	_, out := runScript(t, dir, "echo '<!-- fresh -->' > new.xml", Options{Workload: "soak"})
	if log := readFile(t, out, evidence.LogFile); !strings.Contains(log, "fresh") || strings.Contains(log, "stale") {
		t.Errorf("the log is %q", log)
	}
}

func TestTheRecordNamesTheFirstInstrumentedDetector(t *testing.T) {
	r := &run{}
	r.record.Instrumentation = &triage.Instrumentation{}
	detectors := r.mergeObservations([]probe.Observation{
		{Detector: parsers.TSan, Binaries: []triage.Binary{{Name: "plain"}}, Tests: &triage.TestCounts{Run: 2}},
		{},
		{Detector: parsers.GoRace, Binaries: []triage.Binary{{Name: "queue.test", Instrumented: true}}, Tests: &triage.TestCounts{Run: 3}},
	}, nil)
	if len(detectors) != 2 || r.record.Detector != string(parsers.GoRace) || r.record.Tests.Run != 5 {
		t.Errorf("detectors %v, record %+v", detectors, r.record)
	}
}

func TestAProbesReportsStartOnANewLine(t *testing.T) {
	var file strings.Builder
	out := &log{file: &file, console: io.Discard}
	for _, text := range []string{"no line end", "first\n", "second\n"} {
		_, _ = io.WriteString(out, text)
		out.startLine = true
	}
	if file.String() != "no line end\nfirst\nsecond\n" {
		t.Errorf("got %q", file.String())
	}
}
