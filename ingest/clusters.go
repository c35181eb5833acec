package ingest

import (
	"errors"

	"github.com/racedesk/racedesk/internal/checkout/owners"
	"github.com/racedesk/racedesk/internal/service/clusters"
	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/triage"
)

func (in *intake) tracker(tx *store.Tx) *clusters.Tracker {
	return clusters.Open(tx, in.project, in.run.ReceivedAt)
}

func (in *intake) repository() triage.RepositoryFacts {
	if in.record == nil || in.record.Repository == nil {
		return triage.RepositoryFacts{}
	}
	return *in.record.Repository
}

// sortReports does the part of clustering that needs no transaction.
func (in *intake) sortReports() error {
	in.reports = in.verdict.Reports(in.logs, in.repository().Source)
	return nil
}

func (in *intake) learnHistory(tx *store.Tx) error {
	return in.tracker(tx).Learn(in.run, in.repository().Ancestry)
}

// keepCodeowners follows the default branch as keepPolicy does.
func (in *intake) keepCodeowners(tx *store.Tx) error {
	text := in.repository().Codeowners
	if text == nil || len(*text) >= owners.MaxSize || !in.run.OnDefaultBranch(in.project) {
		return nil
	}
	kept, err := tx.Codeowners(in.project)
	if err != nil {
		return err
	}
	if older, err := in.isOlderThan(tx, kept.Run, kept.Commit); err != nil || older {
		return err
	}
	return in.tracker(tx).SetCodeowners(store.Codeowners{Text: *text, Run: in.run.ID, Commit: in.run.Commit})
}

func (in *intake) joinClusters(tx *store.Tx) error {
	return in.tracker(tx).File(in.run, in.record, in.reports)
}

// showExcuses has clusters follow a run that was judged again.
func (in *intake) showExcuses(tx *store.Tx) (err error) {
	for _, finding := range in.verdict.Findings {
		if finding.Fingerprint != "" && finding.EarlierRun == "" {
			err = errors.Join(err, in.tracker(tx).Judged(in.run, finding.Fingerprint, finding.Excused()))
		}
	}
	return err
}
