package clusters

import (
	"cmp"
	"errors"
	"io/fs"

	"github.com/racedesk/racedesk/internal/evidence"
	"github.com/racedesk/racedesk/internal/service/projects"
	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/internal/text/redact"
	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/triage"
)

// askForSource has GitHub asked for the lines that a variant's sample came without.
func (t *Tracker) askForSource(run triage.Run, sample triage.Sample) error {
	if len(sample.Source) > 0 || run.Trust.Untrusted() || !triage.IsCommitHash(run.Commit) || !t.tx.OnGitHub(t.project) {
		return nil
	}
	return t.tx.Enqueue(t.project, store.FetchSource, sample.Variant.String(), nil)
}

// AddSource gives a variant's sample the lines that were read for it, unless it has got some meanwhile.
func (t *Tracker) AddSource(read triage.Sample) error {
	variant, err := t.tx.Variant(read.Variant)
	kept, keptErr := t.tx.VariantSample(t.project, read.Variant)
	if err := errors.Join(err, keptErr); err != nil || len(kept.Source) > 0 || len(read.Source) == 0 {
		return err
	}
	kept.Source = read.Source
	variant.Worth = kept.Quality()
	cluster, err := t.tx.Cluster(t.tx.ClusterOfVariant(t.project, variant))
	if err != nil {
		return err
	}
	return errors.Join(t.tx.SaveVariant(t.project, &variant), t.tx.SaveVariantSample(t.project, variant.Fingerprint, kept),
		t.resample(&cluster, nil), t.save(&cluster))
}

// FillSource reads the lines of a variant's sample from the commit that reported it, and redacts them as a log would be.
func (s *Service) FillSource(project triage.Project, variant triage.ID, read func(commit, file string) ([]byte, error)) error {
	var run triage.Run
	var redactor *redact.Redactor
	sample, err := store.Read(s.Store, func(tx *store.Tx) (sample triage.Sample, err error) {
		if sample, err = tx.VariantSample(project, variant); err == nil {
			run, err = tx.Run(sample.Run)
		}
		if err == nil {
			redactor, err = projects.Redactor(tx, project)
		}
		return sample, err
	})
	if err != nil || len(sample.Source) > 0 {
		return err
	}
	sample.Source = evidence.Excerpts([]parsers.Conflict{sample.Conflict}, sample.Checkout, redactor, func(file string) []byte {
		text, failure := read(cmp.Or(run.TestedCommit, run.Commit), file)
		if !errors.Is(failure, fs.ErrNotExist) {
			err = errors.Join(err, failure)
		}
		return text
	})
	if err != nil {
		return err
	}
	return s.Store.Update(func(tx *store.Tx) error { return Open(tx, project, s.Now()).AddSource(sample) })
}
