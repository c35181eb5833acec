package reindex

import (
	"errors"

	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/triage"
)

// NoteNames has Resume go on with a reindex if a new run names code that the reindex had to leave unnamed.
// Each site does so once.
func NoteNames(tx *store.Tx, project triage.Project, run triage.Run, names triage.SourceNames) (err error) {
	for site := range names {
		if !run.Trust.Untrusted() && tx.AwaitsName(project, site) {
			err = errors.Join(err, tx.SaveNameArrival(project, site, run.ID))
		}
	}
	return err
}

// awaitNames notes the sites that only a later run can name.
func (s *Service) awaitNames(project triage.Project, sites map[string]bool) error {
	if len(sites) == 0 {
		return nil
	}
	return s.Store.Update(func(tx *store.Tx) (err error) {
		for site := range sites {
			err = errors.Join(err, tx.AwaitName(project, site))
		}
		return err
	})
}

// addNames keeps names in a run's record, so that its verdict has the same fingerprints as its filing.
func (s *Service) addNames(run triage.ID, named []triage.Explained) (record *triage.Record, err error) {
	err = s.Store.Update(func(tx *store.Tx) (err error) {
		if record, err = tx.Record(run); err != nil {
			return err
		}
		// Of two entries for the same stacks, the later counts.
		record.Explained = append(record.Explained, named...)
		return tx.SaveRecord(run, *record)
	})
	return record, err
}
