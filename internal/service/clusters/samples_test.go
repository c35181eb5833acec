package clusters_test

import (
	"slices"
	"testing"

	"github.com/racedesk/racedesk/ingest"
	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/internal/test/servicetest"
	"github.com/racedesk/racedesk/triage"
)

func TestARepeatedReportKeepsTheEarlierLinesSearchable(t *testing.T) {
	d := servicetest.New(t, ingest.New)
	sample := func() triage.Sample {
		cluster := d.Cluster(1)
		return servicetest.Read(d, func(tx *store.Tx) (triage.Sample, error) { return tx.Sample(cluster) })
	}
	at(d, []int{2, 1}, servicetest.RaceAt("Push", 41))
	at(d, []int{3, 2}, servicetest.RaceAt("Push", 45))
	moved := sample()
	latest := at(d, []int{4, 3}, servicetest.RaceAt("Push", 45))
	if got := sample(); got.Run != latest.ID || len(got.Others) == 0 || !slices.Equal(got.Others, moved.Others) {
		t.Errorf("the sample is of run %s with the other lines %q, and was %q", got.Run, got.Others, moved.Others)
	}
}
