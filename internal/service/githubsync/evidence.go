package githubsync

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/racedesk/racedesk/internal/evidence/bundle"
	"github.com/racedesk/racedesk/internal/github"
	"github.com/racedesk/racedesk/internal/service/outbox"
	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/internal/text/refusal"
	"github.com/racedesk/racedesk/triage"
)

const (
	// runningRecheck is how long a workflow that has not finished is left alone, unless its webhook comes.
	runningRecheck = 2 * time.Minute
	// lostAfter comes before the outbox gives a fetch up, which would let the commit pass without it.
	lostAfter = 7 * 24 * time.Hour
)

func artifactName(id int64) string { return fmt.Sprint("artifact ", id) }

// enqueueFetch remembers the artifacts that were seen, until each is stored or known to be lost.
func enqueueFetch(tx *store.Tx, project triage.Project, workflow int64, commit string, seen ...github.Artifact) error {
	subject := strconv.FormatInt(workflow, 10)
	waiting, _, err := tx.Delivery(project, store.FetchWorkflow, subject)
	fetch, unreadable := waiting.WorkflowFetch()
	fetch.Commit, fetch.Seen, fetch.Uploads = commit, withSeen(fetch.Seen, seen), false
	return errors.Join(err, unreadable, tx.Enqueue(project, store.FetchWorkflow, subject, fetch))
}

func withSeen(seen []store.SeenArtifact, listed []github.Artifact) []store.SeenArtifact {
	for _, artifact := range listed {
		if one := (store.SeenArtifact{ID: artifact.ID, Name: artifact.Name}); !slices.Contains(seen, one) {
			seen = append(seen, one)
		}
	}
	return seen
}

// fetcher is one try at the evidence of a workflow run.
type fetcher struct {
	*task
	store.WorkflowFetch
	id int64
}

func (t *task) fetchEvidence() (err error) {
	f := &fetcher{task: t}
	f.id, _ = strconv.ParseInt(t.delivery.Subject, 10, 64)
	if f.WorkflowFetch, err = t.delivery.WorkflowFetch(); err != nil {
		return err
	}
	err = f.fetchWorkflow()
	if since := t.delivery.FailingSince; err != nil && !errors.Is(err, errRunning) && !since.IsZero() && t.Now().Sub(since) > lostAfter {
		err = f.fileLost("workflow run "+t.delivery.Subject, 0, "GitHub has refused it for a week")
	}
	// The check says whether evidence is awaited, so it follows. A workflow that has none makes no check.
	failure := t.Store.Update(func(tx *store.Tx) error {
		runs, failure := tx.CommitRuns(t.project, f.Commit)
		if failure != nil || f.Commit == "" || len(runs) == 0 && err == nil && t.delivery.Problem == "" {
			return failure
		}
		return tx.Enqueue(t.project, store.DeliverCommit, f.Commit, nil)
	})
	if errors.Is(err, errRunning) {
		err = outbox.NotBefore(nil, t.Now().Add(runningRecheck))
	}
	return cmp.Or(failure, err)
}

// errRunning puts a fetch off: the jobs that finish first must not make the check green.
var errRunning = errors.New("the workflow is still running")

func (f *fetcher) fetchWorkflow() error {
	// The listing is whole only if the workflow had ended before it.
	workflow, unknown := f.repo.Workflow(f.ctx, f.id)
	listed, err := f.repo.Artifacts(f.ctx, f.id)
	if err == nil {
		f.Uploads = f.Uploads && !workflow.Finished
		err = f.note(listed)
	}
	if err = cmp.Or(err, unknown); github.IsNotFound(err) {
		return f.fileDeleted(nil)
	} else if err != nil {
		return err
	}
	if len(f.Seen) > 0 && f.Origin == (triage.Origin{}) {
		origin, err := f.originOf(workflow)
		if err != nil {
			return err
		}
		f.Commit, f.Origin = workflow.Commit, origin
	}
	if err := f.fileDeleted(listed); err != nil {
		return err
	}
	unfetched, err := f.notFetched(listed)
	switch {
	case err != nil:
		return err
	case !workflow.Finished && len(unfetched) == 0:
		return nil
	case !workflow.Finished:
		return cmp.Or(f.awaitEnd(workflow, unfetched), errRunning)
	}
	// Oldest first, so that a later attempt answers for the reports of an earlier one.
	slices.SortFunc(unfetched, func(a, b github.Artifact) int { return cmp.Compare(a.ID, b.ID) })
	for _, artifact := range unfetched {
		if err := f.fetch(artifact); err != nil {
			return err
		}
		if err := f.markHandled(artifactName(artifact.ID)); err != nil {
			return err
		}
	}
	return f.accountForAttempts(workflow, listed)
}

// note stores what is known so far, for a try that finds less on GitHub.
func (f *fetcher) note(listed []github.Artifact) error {
	return f.Store.Update(func(tx *store.Tx) error {
		waiting, _, err := tx.Delivery(f.project, store.FetchWorkflow, f.delivery.Subject)
		stored, unreadable := waiting.WorkflowFetch()
		f.Seen = withSeen(slices.Clip(stored.Seen), listed)
		if err := errors.Join(err, unreadable); err != nil || len(f.Seen) == len(stored.Seen) && f.Uploads == stored.Uploads {
			return err
		}
		return tx.Enqueue(f.project, store.FetchWorkflow, f.delivery.Subject, f.WorkflowFetch)
	})
}

func (f *fetcher) awaitEnd(workflow github.Workflow, unfetched []github.Artifact) error {
	runs, err := f.storedRuns()
	if err != nil {
		return err
	}
	f.Uploads = true
	for _, artifact := range unfetched {
		_, attempt := jobOf(artifact.Name)
		f.Uploads = f.Uploads && (isAmong(runs, artifact.Name) || attempt == 0 && hasAttempt(runs, workflow.Attempt))
	}
	return f.note(nil)
}

func (t *task) notFetched(artifacts []github.Artifact) ([]github.Artifact, error) {
	return store.Read(t.Store, func(tx *store.Tx) ([]github.Artifact, error) {
		return slices.DeleteFunc(slices.Clone(artifacts), func(artifact github.Artifact) bool { return tx.Handled(artifactName(artifact.ID)) }), nil
	})
}

func (t *task) markHandled(name string) error {
	return t.Store.Update(func(tx *store.Tx) error { return tx.MarkHandled(name, t.Now()) })
}

// originOf takes all from GitHub, and nothing from the artifact, which a fork may have written.
func (t *task) originOf(workflow github.Workflow) (origin triage.Origin, err error) {
	origin = triage.Origin{
		Commit: workflow.Commit, Branch: workflow.Branch, RunID: strconv.FormatInt(workflow.ID, 10),
		Trust: triage.TrustOf(workflow.Event, workflow.Fork),
	}
	confirmed := true
	if strings.HasPrefix(workflow.Event, "pull_request") {
		origin.PR, err = t.repo.FindPull(t.ctx, workflow)
		confirmed = origin.PR != 0
	} else if origin.OnDefaultBranch(t.project) {
		// A tag may have the default branch's name.
		confirmed, err = t.repo.IsAncestor(t.ctx, origin.Commit, "refs/heads/"+origin.Branch)
	}
	if !confirmed {
		origin.Trust = origin.Trust.Min(triage.Relayed)
	}
	return origin, err
}

func (f *fetcher) fetch(artifact github.Artifact) error {
	if artifact.Expired {
		return f.fileUnread(artifact.Name, "it has expired")
	}
	zip, err := f.repo.Download(f.ctx, artifact)
	if err != nil {
		return err
	}
	defer func() { _ = zip.Close() }()
	download := &watchedReader{Reader: zip}
	_, _, err = f.Ingest(f.ctx, bundle.Upload{Project: f.project.Name, Origin: f.Origin, Vouched: true, Body: download})
	if refused := refusal.From(err); refused != nil && !download.failed {
		return f.fileUnread(artifact.Name, refused.Message)
	}
	return err
}

// watchedReader tells a download that broke off, which is tried again, from a zip that is damaged.
type watchedReader struct {
	io.Reader
	failed bool
}

func (w *watchedReader) Read(p []byte) (int, error) {
	n, err := w.Reader.Read(p)
	w.failed = w.failed || (err != nil && !errors.Is(err, io.EOF))
	return n, err
}
