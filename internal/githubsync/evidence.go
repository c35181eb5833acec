package githubsync

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/racedesk/racedesk/ingest"
	"github.com/racedesk/racedesk/internal/github"
	"github.com/racedesk/racedesk/internal/outbox"
	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/triage"
)

// runningRecheck is how long a workflow that has not finished is left alone, unless its webhook comes.
const runningRecheck = 2 * time.Minute

// workflowOf is the payload of fetchEvidence. It says which commit must wait if the fetch fails.
type workflowOf struct {
	Commit string `json:"commit"`
	// Begun is what a fetch set out to get. GitHub forgets an artifact that is deleted, and it may have held a race.
	Begun  []begunArtifact `json:"begun,omitempty"`
	Origin triage.Origin   `json:"origin,omitzero"`
}

type begunArtifact struct {
	ID   int64  `json:"id"`
	Name string `json:"name"`
}

func artifactName(artifact github.Artifact) string { return fmt.Sprint("artifact ", artifact.ID) }

func enqueueFetch(tx *store.Tx, project triage.Project, workflow int64, commit string) error {
	subject := strconv.FormatInt(workflow, 10)
	waiting, _, err := tx.Delivery(project, fetchEvidence, subject)
	var of workflowOf
	_ = json.Unmarshal(waiting.Payload, &of)
	of.Commit = commit
	return errors.Join(err, tx.Enqueue(project, fetchEvidence, subject, of))
}

func (t *task) fetchEvidence() error {
	id, _ := strconv.ParseInt(t.delivery.Subject, 10, 64)
	var of workflowOf
	_ = json.Unmarshal(t.delivery.Payload, &of)
	artifacts, err := t.repo.Artifacts(t.ctx, id)
	// A workflow run that was deleted has no evidence left to wait for.
	if err == nil || github.NotFound(err) {
		err = t.fileDeleted(of, artifacts)
	}
	listed := len(artifacts)
	if err == nil {
		artifacts, err = t.notFetched(artifacts)
	}
	if err == nil && len(artifacts) > 0 {
		err = t.fetchAll(id, artifacts, len(artifacts) < listed)
	}
	// The check says whether evidence is awaited, so it follows when that changes.
	if (err != nil || t.delivery.Problem != "") && of.Commit != "" {
		err = errors.Join(err, t.Store.Update(func(tx *store.Tx) error { return tx.Enqueue(t.project, store.DeliverCommit, of.Commit, nil) }))
	}
	return err
}

// fileDeleted makes an incomplete run of each artifact that an earlier try did not get, and GitHub lists no more.
func (t *task) fileDeleted(of workflowOf, listed []github.Artifact) error {
	var gone []github.Artifact
	for _, begun := range of.Begun {
		if !slices.ContainsFunc(listed, func(artifact github.Artifact) bool { return artifact.ID == begun.ID }) {
			gone = append(gone, github.Artifact{ID: begun.ID, Name: begun.Name})
		}
	}
	gone, err := t.notFetched(gone)
	for _, artifact := range gone {
		if err := t.fileUnread(artifact, of.Origin, "it was deleted before it was fetched"); err != nil {
			return err
		}
	}
	return err
}

func (t *task) notFetched(artifacts []github.Artifact) ([]github.Artifact, error) {
	return store.Read(t.Store, func(tx *store.Tx) ([]github.Artifact, error) {
		return slices.DeleteFunc(artifacts, func(artifact github.Artifact) bool { return tx.Handled(artifactName(artifact)) }), nil
	})
}

// fetchAll is told by begun that others of the workflow's artifacts are stored already.
func (t *task) fetchAll(id int64, artifacts []github.Artifact, begun bool) error {
	workflow, err := t.repo.Workflow(t.ctx, id)
	if err != nil {
		return err
	}
	// Only a delivery with a problem holds the check back, so a rerun must not clear that of a fetch that broke off.
	if !workflow.Finished && begun && t.delivery.Problem != "" {
		return errors.New("the workflow is running again, and the rest of its evidence is fetched when it ends")
	}
	// The jobs that finish first must not make the check green.
	if !workflow.Finished {
		return outbox.NotBefore(nil, t.Now().Add(runningRecheck))
	}
	origin, err := t.originOf(workflow)
	if err != nil {
		return err
	}
	// Oldest first, so that a later attempt answers for the reports of an earlier one.
	slices.SortFunc(artifacts, func(a, b github.Artifact) int { return cmp.Compare(a.ID, b.ID) })
	of := workflowOf{Commit: workflow.Commit, Origin: origin}
	for _, artifact := range artifacts {
		of.Begun = append(of.Begun, begunArtifact{artifact.ID, artifact.Name})
	}
	if err := t.Store.Update(func(tx *store.Tx) error { return tx.Enqueue(t.project, fetchEvidence, t.delivery.Subject, of) }); err != nil {
		return err
	}
	for _, artifact := range artifacts {
		if err := t.fetch(artifact, origin); err != nil {
			return err
		}
		if err := t.Store.Update(func(tx *store.Tx) error { return tx.MarkHandled(artifactName(artifact), t.Now()) }); err != nil {
			return err
		}
	}
	return nil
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
		origin.Trust = origin.Trust.Lesser(triage.Relayed)
	}
	return origin, err
}

// fetch stores an artifact that cannot be read as an incomplete run, since it may have held a race.
func (t *task) fetch(artifact github.Artifact, origin triage.Origin) error {
	upload := ingest.Upload{Project: t.project.Name, Origin: origin, Vouched: true}
	problem := "it has expired"
	if !artifact.Expired {
		zip, err := t.repo.Download(t.ctx, artifact)
		if err != nil {
			return err
		}
		defer func() { _ = zip.Close() }()
		download := &watchedReader{Reader: zip}
		upload.Body = download
		_, _, err = t.Ingest.Ingest(t.ctx, upload)
		refusal, refused := errors.AsType[*ingest.Refusal](err)
		if !refused || download.failed {
			return err
		}
		problem = refusal.Message
	}
	return t.fileUnread(artifact, origin, problem)
}

func (t *task) fileUnread(artifact github.Artifact, origin triage.Origin, problem string) error {
	origin.Job, origin.Attempt = jobOf(artifact)
	log := fmt.Sprintf("racedesk could not read the artifact %s: %s\n", artifact.Name, problem)
	_, _, err := t.Ingest.Ingest(t.ctx, ingest.Upload{Project: t.project.Name, Origin: origin, Vouched: true, Body: strings.NewReader(log)})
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
