package clusters_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/racedesk/racedesk/ingest"
	"github.com/racedesk/racedesk/internal/service/clusters"
	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/internal/test/servicetest"
	"github.com/racedesk/racedesk/internal/test/testenv"
	"github.com/racedesk/racedesk/triage"
)

func wantStanding(d *servicetest.Desk, id triage.ID, want string) {
	d.T.Helper()
	c := d.Cluster(id)
	if got := strings.Join(strings.Fields(fmt.Sprint(c.State, " ", c.Severity, " ", c.Owners)), " "); got != want || c.MergedInto != 0 {
		d.T.Errorf("cluster %s is %q (merged into %s), want %q", id, got, c.MergedInto, want)
	}
}

func merge(into triage.ID) triage.Decision { return triage.Decision{Action: triage.Merge, Into: into} }

func fixedIn(commit int) triage.Decision {
	return triage.Decision{Action: triage.MarkFixed, Commit: servicetest.Hash(commit)}
}

var undo = triage.Decision{Action: triage.Undo}

// at uploads a bare log of the default branch, from the first of a line of commits.
func at(d *servicetest.Desk, line []int, log string) triage.Run {
	job := servicetest.At(line)
	job.Record["commit"], job.RunID = job.Commit, fmt.Sprint(d.RunCount())
	return d.Send(job.Origin, testenv.Zip(d.T, map[string]string{"record.json": testenv.ScriptRecord(job.Record), "output.log": log}))
}

func TestWhatIsDecidedDuringAMergeOutlastsItsUndo(t *testing.T) {
	d := servicetest.New(t, ingest.New)
	d.Run(servicetest.At([]int{2, 1}, "Push", "Pop"))
	d.Decide(2, fixedIn(3))
	d.Run(servicetest.At([]int{4, 3, 2}, "Pop"))
	d.Decide(2, triage.Decision{Action: triage.SetSeverity, Severity: "critical"})
	d.Decide(2, triage.Decision{Action: triage.Assign, Owners: []string{"@acme/queue"}})
	d.Decide(2, merge(1))
	wantStanding(d, 1, "regressed critical [@acme/queue]")

	d.Decide(1, triage.Decision{Action: triage.SetSeverity, Severity: "low"})
	d.Decide(1, triage.Decision{Action: triage.Confirm})
	d.Decide(2, undo)
	// The other's fix must not close it.
	wantStanding(d, 1, "new low []")
	wantStanding(d, 2, "regressed critical [@acme/queue]")
}

func TestSplittingOffWhatWasMergedInUndoesTheMerge(t *testing.T) {
	for ticked, want := range map[string]triage.ID{"Push": 1, "Pop": 2} {
		d := servicetest.New(t, ingest.New)
		d.Log(testenv.RaceLog("Push", "Pop", "Peek"))
		d.Decide(2, triage.Decision{Action: triage.Assign, Owners: []string{"@acme/queue"}})
		d.Decide(3, merge(2))
		d.Decide(2, merge(1))
		split := triage.Decision{Action: triage.Split, SplitBy: triage.ByPath}
		for _, group := range d.Groups(1, triage.ByPath) {
			if strings.Contains(fmt.Sprint(group.Sides), "queue."+ticked) {
				split.Keys = append(split.Keys, group.Key)
			}
		}
		if got := d.Decide(1, split); got.ID != want || len(got.Fingerprints) != 1 || len(d.AllClusters()) != 2 {
			t.Errorf("splitting off %s gave %+v", ticked, got)
		}
		wantStanding(d, 1, "new []")
		wantStanding(d, 2, "new [@acme/queue]")
	}
}

func TestARegressionGoesWithTheHalfThatRegressed(t *testing.T) {
	d := servicetest.New(t, ingest.New)
	d.Run(servicetest.At([]int{2, 1}, "Push", "Pop"))
	d.Decide(2, merge(1))
	d.Decide(1, fixedIn(3))
	d.Run(servicetest.At([]int{4, 3, 2}, "Pop"))
	wantStanding(d, 1, "regressed []")
	d.Decide(2, undo)
	wantStanding(d, 1, "fixed []")
	wantStanding(d, 2, "regressed []")

	at(d, []int{5, 4}, servicetest.RaceAt("Push", 45))
	part := d.SplitLatest(1, triage.ByLines)
	wantStanding(d, 1, "fixed []")
	wantStanding(d, part.ID, "regressed []")
	d.Decide(part.ID, triage.Decision{Action: triage.SetSeverity, Severity: "high"})
	d.Decide(part.ID, undo)
	wantStanding(d, 1, "regressed high []")
}

func TestEachHalfOfASplitNamesItsFirstReportAfterTheFix(t *testing.T) {
	d := servicetest.New(t, ingest.New)
	at(d, []int{2, 1}, servicetest.RaceAt("Push", 41))
	d.Decide(1, fixedIn(4))
	at(d, []int{5, 4, 2}, servicetest.RaceAt("Push", 41))
	first := at(d, []int{6, 5}, servicetest.RaceAt("Push", 45))
	at(d, []int{7, 6}, servicetest.RaceAt("Push", 45))
	if got := d.SplitLatest(1, triage.ByLines).Fix.Regression; got == nil || got.Run != first.ID {
		t.Errorf("the part regressed in %+v, want run %s", got, first.ID)
	}
}

func TestAProofGoesWithTheRaceThatItProved(t *testing.T) {
	d := servicetest.New(t, ingest.New)
	d.Run(servicetest.At([]int{3, 2, 1}))
	d.Run(servicetest.At([]int{2, 1}, "Push", "Pop"))
	proof := storeProof(d, servicetest.Hash(3), d.Cluster(2).Fingerprints[0])
	d.Decide(2, merge(1))
	d.Must(d.Track(func(t *clusters.Tracker) error { return t.Verify(1, proof, servicetest.Hash(3), "ci") }))
	wantStanding(d, 1, "fixed []")
	d.Decide(2, undo)
	wantStanding(d, 1, "confirmed []")
	wantStanding(d, 2, "fixed []")
}

func TestUndoingAMergeOfFormat2HandsOverARegressionOrAProof(t *testing.T) {
	merged := func() *servicetest.Desk {
		d := servicetest.New(t, ingest.New)
		d.Run(servicetest.At([]int{3, 2, 1}))
		d.Run(servicetest.At([]int{2, 1}, "Push", "Pop"))
		whole := d.Decide(2, merge(1))
		whole.Workings.Shares = nil
		d.Must(d.Store.Update(func(tx *store.Tx) error {
			_, err := tx.SaveCluster(d.Project, &whole)
			return err
		}))
		return d
	}
	d := merged()
	d.Decide(1, fixedIn(3))
	d.Run(servicetest.At([]int{4, 3, 2}, "Pop"))
	d.Decide(2, undo)
	wantStanding(d, 1, "fixed []")
	wantStanding(d, 2, "regressed []")

	d = merged()
	proof := storeProof(d, servicetest.Hash(3), d.Cluster(2).Fingerprints[0])
	d.Must(d.Track(func(t *clusters.Tracker) error { return t.Verify(1, proof, servicetest.Hash(3), "ci") }))
	d.Decide(2, undo)
	wantStanding(d, 1, "confirmed []")
	wantStanding(d, 2, "fixed []")
}

func TestAClusterShowsTheDefaultBranchsLatestReport(t *testing.T) {
	d := servicetest.New(t, ingest.New)
	shows := func(when, location string, run triage.Run) {
		t.Helper()
		cluster := d.Cluster(1)
		sample := servicetest.Read(d, func(tx *store.Tx) (triage.Sample, error) { return tx.Sample(cluster) })
		if cluster.Location != "queue/ring.go:"+location || sample.Run != run.ID {
			t.Errorf("%s it is at %s, from run %s", when, cluster.Location, sample.Run)
		}
	}
	inPull := func(line int, trust triage.Trust) triage.Run {
		return d.Send(servicetest.At([]int{line}).InPull(7, trust).Origin, servicetest.RaceAt("Push", line))
	}
	inPull(90, triage.Fork)
	shows("after the project's own pull request", "91", inPull(91, triage.Own))
	shows("on the default branch", "41", at(d, []int{2, 1}, servicetest.RaceAt("Push", 41)))
	shows("once its lines have moved", "45", at(d, []int{3, 2}, servicetest.RaceAt("Push", 45)))
	latest := at(d, []int{4, 3}, servicetest.RaceAt("Push", 45))
	inPull(92, triage.Own)
	at(d, []int{2, 1}, servicetest.RaceAt("Push", 41))
	shows("after a pull request and a rerun of an old commit", "45", latest)

	at(d, []int{5, 4}, servicetest.RaceAt("Add", 50))
	d.Decide(2, merge(1))
	shows("after a merge", "45", latest)
	shows("under its new name", "51", at(d, []int{6, 5}, servicetest.RaceAt("Add", 51)))
}

func storeProof(d *servicetest.Desk, commit, fingerprint string) triage.ID {
	proof := triage.StoredProof{Commit: commit, Proof: triage.Proof{Format: triage.ProofFormat, Findings: []triage.ProofFinding{{Fingerprint: fingerprint, Fixed: true}}}}
	d.Must(d.Store.Update(func(tx *store.Tx) error {
		_, err := tx.AddProof(d.Project, &proof, []byte(commit))
		return err
	}))
	return proof.ID
}
