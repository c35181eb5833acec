package sarif

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/owenrumney/go-sarif/v3/pkg/report/v210/sarif"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/racedesk/racedesk/internal/test/testenv"
	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/suppressions"
	"github.com/racedesk/racedesk/triage"
)

// officialSchema reads the OASIS schema, which go-sarif holds in a constant that it does not export.
func officialSchema(t *testing.T) *jsonschema.Schema {
	t.Helper()
	dir := testenv.Command{}.MustRun(t, "go", "list", "-f", "{{.Dir}}", "github.com/owenrumney/go-sarif/v3/pkg/report/v210/sarif")
	source, err := os.ReadFile(filepath.Join(strings.TrimSpace(dir), "schema.go"))
	must(t, err)
	text, err := jsonschema.UnmarshalJSON(bytes.NewReader(source[bytes.IndexByte(source, '`')+1 : bytes.LastIndexByte(source, '`')]))
	must(t, err)
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	must(t, compiler.AddResource("sarif.json", text))
	return compiler.MustCompile("sarif.json")
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func written(t *testing.T, log Log, limit int) (text []byte, only *sarif.Run) {
	t.Helper()
	var out bytes.Buffer
	must(t, write(&out, log, limit))
	var read sarif.Report
	must(t, json.Unmarshal(out.Bytes(), &read))
	return out.Bytes(), read.Runs[0]
}

func race(first, second string) Finding {
	access := func(op parsers.Op, file string) parsers.Access {
		return parsers.Access{Op: op, Thread: "7", Stack: []parsers.Frame{{Function: "shop.F[int]", File: file, Line: 4}}}
	}
	conflict := parsers.Conflict{Kind: parsers.DataRace, Accesses: []parsers.Access{access(parsers.Write, first), access(parsers.Read, second)}}
	return Finding{triage.Finding{Conflict: conflict, Fingerprint: "v1-ab", Count: 2}, triage.Checkout{Root: "/work"}, "output.log"}
}

func TestDocumentsAreValidAgainstTheSchema(t *testing.T) {
	odd := race(`C:\src\a b.cc`, "/work/##[x] 100%/a:é.go")
	odd.Baseline, odd.Suppression = triage.PreExisting, &suppressions.Judgement{Excused: true}
	twins := race("/usr/lib/a.go", "/usr/lib/a.go")
	twins.Conflict.Accesses[1] = twins.Conflict.Accesses[0]
	log := Log{Job: "race (mac)", Problems: []string{"timeout"}, Findings: []Finding{
		odd, twins, race("", "a:b.go"), {Finding: triage.Finding{Conflict: parsers.Conflict{Kind: parsers.DataRace, Unreported: true}}, LogName: "-"},
	}}
	recorded, err := filepath.Glob(filepath.Join(testenv.Root(), "internal/server/demo/recorded/*-racy/output.log"))
	if err != nil || len(recorded) < 3 {
		t.Fatal("the recorded logs of the three detectors are missing", err)
	}
	for _, path := range recorded {
		text, err := os.ReadFile(path)
		must(t, err)
		_, err = parsers.Scan(bytes.NewReader(text), func(conflict parsers.Conflict) error {
			log.Findings = append(log.Findings, Finding{Finding: triage.Finding{Conflict: conflict, Fingerprint: triage.Fingerprint(conflict)}, LogName: path})
			return nil
		})
		must(t, err)
	}
	schema := officialSchema(t)
	for _, log := range []Log{log, {}} {
		text, _ := written(t, log, maxPacked)
		value, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
		must(t, err)
		must(t, schema.Validate(value))
		if read, err := sarif.FromBytes(text); err != nil || len(read.Runs[0].Results) != len(log.Findings) || bytes.Contains(text, []byte("##[")) {
			t.Errorf("it cannot be read back (%v), or a runner would obey it:\n%s", err, text)
		}
	}
	if schema.Validate(map[string]any{"version": "2.1.0", "runs": []any{map[string]any{}}}) == nil {
		t.Error("the schema takes a run with no tool")
	}
}

func TestResultLocationIgnoresAccessOrder(t *testing.T) {
	_, out := written(t, Log{Findings: []Finding{race("/work/q/b c.go", "/work/q/a.go"), race("/work/q/a.go", "/work/q/b c.go")}}, maxPacked)
	one, swapped := out.Results[0], out.Results[1]
	if !reflect.DeepEqual(one.Locations, swapped.Locations) || !reflect.DeepEqual(one.Locations[0], location("q/a.go", 4)) ||
		!reflect.DeepEqual(one.PartialFingerprints, map[string]string{"racedeskFingerprint/v1": "v1-ab"}) {
		t.Errorf("got %+v and %+v", one, swapped)
	}
	if len(one.RelatedLocations) != 2 || *one.RelatedLocations[0].PhysicalLocation.ArtifactLocation.URI != "q/b%20c.go" || len(one.Stacks) != 2 ||
		!strings.HasSuffix(*one.Message.Text, " [Write by thread 7 at q/b c.go:4](1). [Read by thread 7 at q/a.go:4](2).") {
		t.Errorf("got %+v", one)
	}
}

func TestAGoroutineIsCalledOne(t *testing.T) {
	finding := race("/work/a.go", "/work/b.go")
	finding.Conflict.Detector = parsers.GoRace
	if _, out := written(t, Log{Findings: []Finding{finding}}, maxPacked); !strings.Contains(*out.Results[0].Message.Text, "Read by goroutine 7") {
		t.Error(*out.Results[0].Message.Text)
	}
}

func TestAnAccessInNoFileIsNamedButNotLinked(t *testing.T) {
	_, out := written(t, Log{Findings: []Finding{race("", "/work/a.c"), race("", "")}}, maxPacked)
	half, none := out.Results[0], out.Results[1]
	if len(half.RelatedLocations) != 1 || half.RelatedLocations[0].PhysicalLocation == nil || half.RelatedLocations[0].ID != 2 ||
		!strings.HasSuffix(*half.Message.Text, " Write by thread 7. [Read by thread 7 at a.c:4](2).") {
		t.Errorf("got %q with %+v", *half.Message.Text, half.RelatedLocations)
	}
	if len(none.RelatedLocations) != 0 || strings.Contains(*none.Message.Text, "](") || !reflect.DeepEqual(none.Locations[0], location("output.log", 0)) {
		t.Errorf("got %q with %+v", *none.Message.Text, none.RelatedLocations)
	}
}

func TestOnlyAnIncompleteRunWithNoResultIsUnsuccessful(t *testing.T) {
	problems, findings := []string{"timeout"}, []Finding{race("/work/a.go", "/work/b.go")}
	for _, c := range []struct {
		log  Log
		want bool
	}{{Log{}, true}, {Log{Problems: problems, Findings: findings}, true}, {Log{Problems: problems}, false}} {
		_, out := written(t, c.log, maxPacked)
		if call := out.Invocations[0]; *call.ExecutionSuccessful != c.want || len(call.ToolExecutionNotifications) != len(c.log.Problems) {
			t.Errorf("%+v gave %+v", c.log, call)
		}
	}
}

func TestGitHubsLimitsHoldAndSuppressedFindingsGoFirst(t *testing.T) {
	excused := race("/work/a.go", "/work/b.go")
	excused.Suppression = &suppressions.Judgement{Excused: true, Rule: suppressions.Rule{Owner: "@acme/payments"}}
	log := Log{Findings: []Finding{excused}}
	if _, out := written(t, log, maxPacked); !strings.Contains(*out.Results[0].Suppressions[0].Justification, "@acme/payments") {
		t.Errorf("got %+v", out.Results[0])
	}
	for i := range MaxResults {
		log.Findings = append(log.Findings, race(fmt.Sprintf("/work/%d.go", i), "/work/b.go"))
	}
	_, out := written(t, log, maxPacked)
	if len(out.Results) != MaxResults || slices.ContainsFunc(out.Results, func(r *sarif.Result) bool { return r.Suppressions != nil }) ||
		!strings.HasPrefix(*out.Invocations[0].ToolExecutionNotifications[0].Message.Text, "1 more") {
		t.Errorf("%d results, and %+v", len(out.Results), out.Invocations)
	}
	log.Findings = log.Findings[:400]
	if text, out := written(t, log, 5000); packedSize(text) > 5000 || len(out.Results) == 0 || len(out.Invocations[0].ToolExecutionNotifications) != 1 {
		t.Errorf("%d results in %d bytes", len(out.Results), packedSize(text))
	}
}
