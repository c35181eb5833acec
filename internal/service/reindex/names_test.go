package reindex_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/racedesk/racedesk/ingest"
	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/internal/test/servicetest"
	"github.com/racedesk/racedesk/internal/test/testenv"
	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/triage"
)

// specRun uploads a race in a spec. Only a run that is named has the source's name for it.
func specRun(d *servicetest.Desk, closure, spec string, named bool) triage.Run {
	return d.Run(specJob(d, closure, spec, named))
}

func specJob(d *servicetest.Desk, closure, spec string, named bool) servicetest.Job {
	conflicts, _, err := parsers.Parse(strings.NewReader(testenv.RaceLog(closure)))
	d.Must(err)
	job := servicetest.At([]int{d.RunCount() + 1}, closure)
	job.Record = map[string]any{
		"format": triage.RecordFormat, "checkout": triage.Checkout{Root: "/build/shop"},
		"repository": triage.RepositoryFacts{Source: triage.Source{
			{File: "queue/ring.go", Line: 41, Start: 40, Text: "It(\"" + spec + "\", func() {\nsize++ // " + spec},
			{File: "queue/ring.go", Line: 60, Start: 60, Text: "return size"},
		}},
	}
	if conflicts[0].Accesses[0].Within = spec; named {
		job.Record["explained"] = triage.ExplainedOf(conflicts)
	}
	return job
}

func TestReindexGivesEarlierRunsTheNameOfTheirSpec(t *testing.T) {
	d := servicetest.New(t, ingest.New)
	specRun(d, "init.func1.1", "grows", false)
	specRun(d, "init.func1.2", "drains", false)
	d.Decide(1, triage.Decision{Action: triage.SetSeverity, Severity: "high"})
	d.Suppress(1)
	// A spec was added at the top, so "grows" has the number that "drains" had.
	specRun(d, "init.func1.2", "grows", true)

	result := reindex(d)
	d.ReevaluateAll()
	if result.Changed != 1 || !slices.Equal(result.Merged, []triage.ID{3}) || len(result.Rules) != 1 {
		t.Fatalf("result = %+v", result)
	}
	moved := d.WantState(1, triage.ClusterSuppressed, "after the reindex")
	if moved.Occurrences != 2 || moved.Severity != "high" || len(moved.Fingerprints) != 1 || d.Cluster(2).Occurrences != 1 {
		t.Errorf("cluster 1 = %+v", moved)
	}
	if codes := servicetest.Codes(specRun(d, "init.func1.1", "wraps", true).Reasons); !strings.Contains(codes, string(triage.CodeFinding)) {
		t.Errorf("the spec that took the old number got %q", codes)
	}
	if again := reindex(d); again.Changed != 0 {
		t.Errorf("a second reindex gave %+v", again)
	}
	d.WantConsistent("after the reindex")
}

func TestOneReindexDoesThoughTheNamesComeLater(t *testing.T) {
	d := servicetest.New(t, ingest.New)
	specRun(d, "init.func1.1", "grows", false)
	specRun(d, "init.func1.2", "drains", false)
	d.Suppress(1)
	d.Suppress(2)
	reindex(d)

	for i, spec := range []string{"grows", "drains"} {
		// The specs have changed places.
		specRun(d, []string{"init.func1.2", "init.func1.1"}[i], spec, true)
		d.Restart()
		d.ReevaluateAll()
		if moved := d.WantState(triage.ID(i+1), triage.ClusterSuppressed, "once "+spec+" is named"); moved.Occurrences != 2 {
			t.Errorf("cluster %d = %+v", i+1, moved)
		}
	}
	specRun(d, "init.func1.2", "grows", true)
	if run := servicetest.Read(d, func(tx *store.Tx) (triage.ID, error) { return tx.NameArrival(d.Project), nil }); run != 0 {
		t.Errorf("run %d asks for a further reindex", run)
	}
	if again := reindex(d); again.Changed != 0 {
		t.Errorf("a second reindex gave %+v", again)
	}
	d.WantConsistent("after the reindex")
}

func TestAForkDoesNotLeadARuleToAnotherSpec(t *testing.T) {
	d := servicetest.New(t, ingest.New)
	specRun(d, "init.func1.2", "drains", false)
	d.Suppress(1)
	reindex(d)
	// The fork gives one spec the number of the other.
	fork := specJob(d, "init.func1.2", "grows", false)
	fork.Trust = triage.Fork
	d.Run(fork)

	for _, spec := range []string{"grows", "drains"} {
		specRun(d, "init.func1.1", spec, true)
		reindex(d)
		d.ReevaluateAll()
	}
	d.WantState(1, triage.ClusterSuppressed, "once both are named")
	for spec, want := range map[string]bool{"grows": true, "drains": false} {
		if codes := servicetest.Codes(specRun(d, "init.func1.1", spec, true).Reasons); strings.Contains(codes, string(triage.CodeFinding)) != want {
			t.Errorf("%s got %q", spec, codes)
		}
	}
	d.WantConsistent("after the reindex")
}
