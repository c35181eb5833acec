package ingest

import (
	"cmp"
	"errors"
	"io/fs"

	"github.com/racedesk/racedesk/internal/evidence"
	"github.com/racedesk/racedesk/internal/service/clusters"
	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/triage"
)

// FillSource reads the lines of a variant's sample from the commit that reported it, and redacts them as a log would be.
func (p *Pipeline) FillSource(project triage.Project, variant triage.ID, read func(commit, file string) ([]byte, error)) error {
	in := &intake{Pipeline: p, upload: Upload{Project: project.Name}}
	sample, err := store.Read(p.store, func(tx *store.Tx) (sample triage.Sample, err error) {
		if sample, err = tx.VariantSample(project, variant); err == nil {
			in.run, err = tx.Run(sample.Run)
		}
		return sample, err
	})
	if err = errors.Join(err, in.loadProject()); err != nil || len(sample.Source) > 0 {
		return err
	}
	sample.Source = evidence.Excerpts([]parsers.Conflict{sample.Conflict}, sample.Checkout, in.redactor, func(file string) []byte {
		text, failure := read(cmp.Or(in.run.TestedCommit, in.run.Commit), file)
		if !errors.Is(failure, fs.ErrNotExist) {
			err = errors.Join(err, failure)
		}
		return text
	})
	if err != nil {
		return err
	}
	return p.store.Update(func(tx *store.Tx) error { return clusters.Open(tx, project, p.now()).AddSource(sample) })
}
