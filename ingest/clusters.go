package ingest

import (
	"github.com/racedesk/racedesk/internal/checkout/owners"
	"github.com/racedesk/racedesk/internal/service/baselines"
	"github.com/racedesk/racedesk/internal/service/clusters"
	"github.com/racedesk/racedesk/internal/service/reindex"
	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/triage"
)

func (in *intake) tracker(tx *store.Tx) *clusters.Tracker {
	return clusters.Open(tx, in.Project, in.Run.ReceivedAt)
}

func (in *intake) repository() triage.RepositoryFacts {
	if in.Record == nil || in.Record.Repository == nil {
		return triage.RepositoryFacts{}
	}
	return *in.Record.Repository
}

func (in *intake) readAncestry() error {
	in.ancestry = in.bundle.ReadAncestry()
	return nil
}

func (in *intake) learnHistory(tx *store.Tx) error {
	return in.tracker(tx).LearnAncestry(in.Run, in.ancestry)
}

// keepCodeowners follows the default branch as keepPolicy does.
func (in *intake) keepCodeowners(tx *store.Tx) error {
	text := in.repository().Codeowners
	if text == nil || len(*text) >= owners.MaxSize || !in.Run.OnDefaultBranch(in.Project) {
		return nil
	}
	kept, err := tx.Codeowners(in.Project)
	if err != nil {
		return err
	}
	if older, err := baselines.IsOlder(tx, in.Project, in.Run, kept.Run, kept.Commit); err != nil || older {
		return err
	}
	return in.tracker(tx).SetCodeowners(store.BranchFile{Text: *text, Run: in.Run.ID, Commit: in.Run.Commit})
}

func (in *intake) joinClusters(tx *store.Tx) error {
	return in.tracker(tx).File(in.Run, in.Record, in.reports)
}

func (in *intake) noteNames(tx *store.Tx) error {
	return reindex.NoteNames(tx, in.Project, in.Run, in.names)
}

func (in *intake) applyProofs(tx *store.Tx) error {
	return in.tracker(tx).ApplyEarlierProofs(in.Verdict.Findings)
}
