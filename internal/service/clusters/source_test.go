package clusters_test

import (
	"strings"
	"testing"

	"github.com/racedesk/racedesk/ingest"
	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/internal/test/servicetest"
	"github.com/racedesk/racedesk/triage"
)

func TestMissingSourceIsAskedForAndRedacted(t *testing.T) {
	d := servicetest.New(t, ingest.New)
	d.ChangeProject(triage.ProjectChange{Redact: &[]string{`ACME-\d+`}})
	if err := d.Store.Update(func(tx *store.Tx) error { return tx.ConnectGitHub(true) }); err != nil {
		t.Fatal(err)
	}
	d.Run(servicetest.At([]int{1}, "Push"))
	d.Run(servicetest.At([]int{2}, "Push"))
	waiting := servicetest.Read(d, func(tx *store.Tx) ([]store.Delivery, error) { return tx.Deliveries(d.Project, store.FetchSource) })
	if len(waiting) != 1 || waiting[0].Subject != "1" {
		t.Fatalf("deliveries = %+v", waiting)
	}
	err := d.Clusters.FillSource(d.Project, 1, func(commit, file string) ([]byte, error) {
		if commit != servicetest.Hash(2) || file != "queue/ring.go" {
			t.Errorf("it asked for %s at %s", file, commit)
		}
		return []byte(strings.Repeat("key := \"ACME-1234\"\r\n", 70)), nil
	})
	cluster := d.Cluster(1)
	source := servicetest.Read(d, func(tx *store.Tx) (triage.Sample, error) { return tx.Sample(cluster) }).Source
	if err != nil || len(source) != 2 || source[0].Start != 37 || strings.Count(source[0].Text, "key := ") != 9 || strings.Contains(source[0].Text, "1234") {
		t.Errorf("source = %+v, error %v", source, err)
	}
}
