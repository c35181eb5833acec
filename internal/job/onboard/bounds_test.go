package onboard

import (
	"reflect"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/racedesk/racedesk/internal/evidence/policy"
	"github.com/racedesk/racedesk/internal/test/testenv"
	"github.com/racedesk/racedesk/triage"
)

func TestBoundsLoosenNoWorkloadThatOtherJobsMayUse(t *testing.T) {
	const all = `shared_resource: "a: b", operations: [push, "no"], concurrency: 2, cancellation: none, iterations: 9, marker: "007", stress: true, reports: ["*.xml"]`
	for _, c := range []struct{ name, before, job, profile, gets, after string }{
		{"no policy", "", "", "default", "default", "default: {bounds: {preemptions: 2}}"},
		{"the job's own, with no bounds", "loom: {marker: done}", "loom", "loom", "loom", "loom: {marker: done, bounds: {preemptions: 2}}"},
		{"one that admits them", "default: {bounds: {preemptions: 1}}", "", "default", "default", "default: {bounds: {preemptions: 1}}"},
		{"an inherited default", "default: {marker: done}", "loom", "default", "loom", "loom: {marker: done, bounds: {preemptions: 2}}"},
		{"a wider default", "default: {bounds: {preemptions: 3, seconds: 60}, " + all + "}", "", "default", "default-preemptions-2",
			"default-preemptions-2: {bounds: {preemptions: 2, seconds: 60}, " + all + "}"},
		{"another kind of bound", "deep: {bounds: {seconds: 60}}", "loom", "deep", "deep-preemptions-2", "deep-preemptions-2: {bounds: {preemptions: 2, seconds: 60}}"},
		{"names that are taken", "default: {}, loom: {marker: a}, default-preemptions-2: {marker: b}", "loom", "default", "default-preemptions-2.2",
			"default-preemptions-2.2: {bounds: {preemptions: 2}}"},
	} {
		t.Run(c.name, func(t *testing.T) {
			parse := func(workloads string) []policy.Workload {
				file, err := policy.Parse([]byte("workloads: {" + workloads + "}"))
				if err != nil {
					t.Fatal(err)
				}
				return file.Workloads
			}
			record := triage.Record{Job: c.job, WorkloadProfile: c.profile, Models: &triage.Models{Needed: triage.Bounds{Preemptions: new(2)}}}
			in := Input{Verdict: triage.Verdict{Record: &record}, Root: t.TempDir()}
			testenv.WriteFiles(t, in.Root, map[string]string{policy.FileName: "workloads: {" + c.before + "}\n", workflowFile: ""})
			first, err := Propose(t.Context(), in)
			if err != nil || first.Save(in.Root) != nil || first.Job.Workload.Name != c.gets {
				t.Fatalf("the job is to run as %+v, want %s: %v", first.Job.Workload, c.gets, err)
			}
			saved, err := policy.Read(in.Root)
			if err != nil {
				t.Fatal(err)
			}
			want, got := map[string]policy.Workload{}, map[string]policy.Workload{}
			for _, workload := range append(parse(c.before), parse(c.after)...) {
				want[workload.Name] = workload
			}
			for _, workload := range saved.Workloads {
				got[workload.Name] = workload
			}
			if !reflect.DeepEqual(want, got) {
				t.Error(cmp.Diff(want, got))
			}
			if again, err := Propose(t.Context(), in); err != nil || len(again.Changes) > 0 || again.Job.Workload.Name != c.gets {
				t.Errorf("a second call proposes %+v: %v", again, err)
			}
		})
	}
}
