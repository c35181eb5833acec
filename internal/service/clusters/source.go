package clusters

import (
	"errors"

	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/triage"
)

// askForSource has GitHub asked for the lines that a variant's sample came without.
func (t *Tracker) askForSource(run triage.Run, sample triage.Sample) error {
	if len(sample.Source) > 0 || run.Trust.Untrusted() || !triage.IsCommitHash(run.Commit) || !t.tx.OnGitHub(t.project) {
		return nil
	}
	return t.tx.Enqueue(t.project, store.FetchSource, sample.Variant.String(), nil)
}

// AddSource gives a variant's sample the lines that were read for it, unless another has taken its place.
func (t *Tracker) AddSource(read triage.Sample) error {
	variant, err := t.tx.Variant(read.Variant)
	kept, keptErr := t.tx.VariantSample(t.project, read.Variant)
	if err := errors.Join(err, keptErr); err != nil || kept.Run != read.Run || len(read.Source) == 0 {
		return err
	}
	variant.Worth = read.Quality()
	cluster, err := t.tx.Cluster(t.tx.ClusterOfVariant(t.project, variant))
	if err != nil {
		return err
	}
	return errors.Join(t.tx.SaveVariant(t.project, &variant), t.tx.SaveVariantSample(t.project, variant.Fingerprint, read),
		t.offerSample(&cluster, read, false), t.save(&cluster))
}
