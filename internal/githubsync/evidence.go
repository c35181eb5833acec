package githubsync

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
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
}

func artifactName(artifact github.Artifact) string { return fmt.Sprint("artifact ", artifact.ID) }

func enqueueFetch(tx *store.Tx, project triage.Project, workflow int64, commit string) error {
	return tx.Enqueue(project, fetchEvidence, strconv.FormatInt(workflow, 10), workflowOf{commit})
}

func (t *task) fetchEvidence() error {
	id, _ := strconv.ParseInt(t.delivery.Subject, 10, 64)
	artifacts, err := t.repo.Artifacts(t.ctx, id)
	listed := len(artifacts)
	if err == nil {
		artifacts, err = t.notFetched(artifacts)
	}
	if err == nil && len(artifacts) > 0 {
		err = t.fetchAll(id, artifacts, len(artifacts) < listed)
	}
	// A workflow run that was deleted has no evidence left to wait for.
	if github.NotFound(err) && len(artifacts) == 0 {
		err = nil
	}
	// The check says whether evidence is awaited, so it follows when that changes.
	var of workflowOf
	if (err != nil || t.delivery.Problem != "") && json.Unmarshal(t.delivery.Payload, &of) == nil && of.Commit != "" {
		err = errors.Join(err, t.Store.Update(func(tx *store.Tx) error { return tx.Enqueue(t.project, store.DeliverCommit, of.Commit, nil) }))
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
	upload.Origin.Job, upload.Origin.Attempt = jobOf(artifact)
	upload.Body = strings.NewReader(fmt.Sprintf("racedesk could not read the artifact %s: %s\n", artifact.Name, problem))
	_, _, err := t.Ingest.Ingest(t.ctx, upload)
	return err
}

// actionArtifact is the action's name for the artifact of a job that goes by its id alone.
var actionArtifact = regexp.MustCompile(`^` + github.ArtifactPrefix + `([\w-]{1,100})-(\d{1,4})-[[:alnum:]]{8}$`)

// jobOf names the job and the attempt of an artifact that cannot be read, so that a rerun replaces it.
// Where its name does not tell them, it gets a job of its own: the rerun may be that of another leg.
func jobOf(artifact github.Artifact) (job string, attempt int) {
	match := actionArtifact.FindStringSubmatch(artifact.Name)
	if match == nil {
		return fmt.Sprintf("%.60s", artifact.Name), 0
	}
	attempt, _ = strconv.Atoi(match[2])
	return match[1], attempt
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
