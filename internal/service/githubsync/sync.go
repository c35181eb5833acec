// Package githubsync keeps GitHub and a server's store in step. Each piece of its work is a delivery
// in the outbox that names only a subject, and reads the present state of both sides when it is
// made. So deliveries can merge, come late or repeat, and an old result never replaces a newer one.
package githubsync

import (
	"context"
	"errors"

	"github.com/racedesk/racedesk/internal/evidence/bundle"
	"github.com/racedesk/racedesk/internal/github"
	"github.com/racedesk/racedesk/internal/service"
	"github.com/racedesk/racedesk/internal/service/outbox"
	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/triage"
)

// The kinds of delivery, besides the store's.
const (
	openIssue   = "github-open-issue"
	followIssue = "github-issue" // owner/repo#12
	catchUp     = "github-poll"
	readHistory = "github-history"
)

// Sync joins one store to one GitHub.
type Sync struct {
	*service.Services
	GitHub *github.Client
	// Ingest takes in an artifact as an upload.
	Ingest func(context.Context, bundle.Upload) (run triage.Run, created bool, err error)
	// PublicURL is the server's. Without it nothing on GitHub links back.
	PublicURL string
}

// SetConnected says whether verdicts are sent to GitHub. It writes only a change, so that a server starts on a full disk.
func SetConnected(st *store.Store, connected bool) error {
	was, err := store.Read(st, func(tx *store.Tx) (bool, error) { return tx.GitHubConnected(), nil })
	if err != nil || was == connected {
		return err
	}
	return st.Update(func(tx *store.Tx) error { return tx.ConnectGitHub(connected) })
}

// task is one delivery as it is being made.
type task struct {
	*Sync
	ctx      context.Context
	project  triage.Project
	repo     *github.Repo
	delivery store.Delivery
}

// Register teaches a worker the deliveries to and from GitHub.
func (s *Sync) Register(worker *outbox.Worker) {
	for name, kind := range map[string]struct {
		title string
		make  func(*task) error
	}{
		store.DeliverPull:   {"The comment and the check of pull request #", (*task).updatePull},
		store.DeliverCommit: {"The check of commit ", (*task).updateCommit},
		store.FetchSource:   {"The source lines of report ", (*task).fetchSource},
		store.FetchWorkflow: {"The evidence of workflow run ", (*task).fetchEvidence},
		openIssue:           {"The issue for cluster ", (*task).openIssue},
		followIssue:         {"The state of ", (*task).followIssue},
		catchUp:             {"Catching up with GitHub", (*task).catchUp},
		readHistory:         {"CODEOWNERS and the history of fixes", (*task).readHistory},
	} {
		worker.Handle(name, outbox.Kind{
			First: name == store.FetchWorkflow,
			Title: func(delivery store.Delivery) string { return kind.title + delivery.Subject },
			Deliver: func(ctx context.Context, project triage.Project, delivery store.Delivery) error {
				err := kind.make(&task{s, ctx, project, s.GitHub.Repo(project.Name), delivery})
				if limit, ok := errors.AsType[*github.Error](err); ok && !limit.RetryAt.IsZero() {
					return outbox.NotBefore(err, limit.RetryAt)
				}
				return err
			},
		})
	}
}

func (s *Sync) link(path string) string {
	if s.PublicURL == "" {
		return ""
	}
	return s.PublicURL + path
}
