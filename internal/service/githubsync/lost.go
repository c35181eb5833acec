package githubsync

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/racedesk/racedesk/internal/evidence/bundle"
	"github.com/racedesk/racedesk/internal/github"
	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/internal/text/printable"
	"github.com/racedesk/racedesk/triage"
)

// fileDeleted accounts for each artifact that was seen but not fetched, and that GitHub lists no more.
func (f *fetcher) fileDeleted(listed []github.Artifact) error {
	var gone []github.Artifact
	for _, seen := range f.Seen {
		if !slices.ContainsFunc(listed, func(artifact github.Artifact) bool { return artifact.ID == seen.ID }) {
			gone = append(gone, github.Artifact{ID: seen.ID, Name: seen.Name})
		}
	}
	gone, err := f.notFetched(gone)
	for _, artifact := range gone {
		if err := f.fileUnread(artifact.Name, "it was deleted before it was fetched"); err != nil {
			return err
		}
		if err := f.markHandled(artifactName(artifact.ID)); err != nil {
			return err
		}
	}
	return err
}

// accountForAttempts looks for earlier attempts whose artifacts "Re-run all jobs" dropped before any listing.
func (f *fetcher) accountForAttempts(workflow github.Workflow, listed []github.Artifact) error {
	if len(listed) == 0 {
		// A rerun that has just begun gives an empty listing too.
		if again, err := f.repo.Workflow(f.ctx, f.id); err != nil || again != workflow {
			return err
		}
		return f.markHandled(f.attemptName(workflow.Attempt))
	}
	runs, err := f.storedRuns()
	if err != nil {
		return err
	}
	for attempt := 1; attempt < workflow.Attempt; attempt++ {
		// A rerun that drops artifacts drops all, so one that is left vouches for the attempts after it.
		kept := slices.ContainsFunc(listed, func(artifact github.Artifact) bool {
			_, of := jobOf(artifact.Name)
			return of > 0 && of <= attempt
		})
		read, _ := store.Read(f.Store, func(tx *store.Tx) (bool, error) { return tx.Handled(f.attemptName(attempt)), nil })
		if kept || read || hasAttempt(runs, attempt) {
			continue
		}
		// A race would have failed its job.
		passed, err := f.repo.AttemptPassed(f.ctx, f.id, attempt)
		if err == nil && !passed {
			err = f.fileLost(f.attemptName(attempt), attempt, "it did not pass, and was run again before its artifacts could be fetched")
		}
		if err != nil {
			return err
		}
	}
	return f.markHandled(f.attemptName(workflow.Attempt))
}

func (f *fetcher) attemptName(attempt int) string {
	return fmt.Sprintf("attempt %d of workflow run %d", attempt, f.id)
}

// storedRuns gives the runs that the server has of this workflow run.
func (f *fetcher) storedRuns() ([]triage.Run, error) {
	runs, err := store.Read(f.Store, func(tx *store.Tx) ([]triage.Run, error) { return tx.CommitRuns(f.project, f.Commit) })
	return slices.DeleteFunc(runs, func(run triage.Run) bool { return run.RunID != f.delivery.Subject }), err
}

// fileUnread accounts for an artifact that cannot be read, unless its run has come in another way.
func (f *fetcher) fileUnread(artifact, problem string) error {
	runs, err := f.storedRuns()
	if err != nil || isAmong(runs, artifact) {
		return err
	}
	_, attempt := jobOf(artifact)
	return f.fileLost("artifact "+printable.Line(strings.Join(strings.Fields(artifact), " ")), attempt, problem)
}

// fileLost stores an incomplete run for evidence that may have held a race. Like a finding it outlasts
// every rerun, since its job has a name that no real one has.
func (f *fetcher) fileLost(what string, attempt int, problem string) error {
	origin := cmp.Or(f.Origin, triage.Origin{Commit: f.Commit, RunID: f.delivery.Subject, Trust: triage.Relayed})
	origin.Job, origin.Attempt = fmt.Sprintf("%.60s", what), attempt
	lost := fmt.Sprintf("the evidence in %s is lost: %s", what, problem)
	_, _, err := f.Ingest(f.ctx, bundle.Upload{
		Project: f.project.Name, Origin: origin, Vouched: true, Lost: lost, Body: strings.NewReader(lost + "\n"),
	})
	return err
}
