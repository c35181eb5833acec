package client

import (
	"cmp"
	"context"
	"io"
	"net/http"
	"net/url"
	"strconv"

	"github.com/racedesk/racedesk/triage"
)

// Upload is one run to send.
type Upload struct {
	Project string
	// Origin overrides what the record says, where it is not empty.
	Origin triage.Origin
	// Paths are logs, archives, or folders of them. At most one may be a folder written by run.
	Paths []string
	// Ancestry is for a run whose record has none.
	Ancestry triage.Ancestry
}

// Run is a stored run and the URL of its page.
type Run struct {
	triage.Run
	URL string `json:"url"`
}

// Upload sends a run, and returns it with the server's verdict.
func (c *Client) Upload(ctx context.Context, upload Upload) (Run, error) {
	var run Run
	err := c.post(ctx, "/runs", upload, &run)
	if err == nil && (run.ID == 0 || run.Result == "") {
		err = c.notRacedesk()
	}
	return run, err
}

// post may be tried again, since the server knows a repeat by its content.
func (c *Client) post(ctx context.Context, path string, upload Upload, answer any) error {
	return c.retryWatched(ctx, func(ctx context.Context, watch *watchdog) error {
		form := upload.Form()
		request, err := c.newRequest(ctx, http.MethodPost, path, upload.query(), &watchedBody{ReadCloser: io.NopCloser(form), watchdog: watch})
		if err == nil {
			request.Header.Set("Content-Type", form.ContentType)
			// A refusal then arrives before the body is sent, and is not lost in a broken pipe.
			request.Header.Set("Expect", "100-continue")
			err = c.send(request, answer)
		}
		return cmp.Or(form.Close(), err)
	})
}

func (u Upload) query() url.Values {
	query := inProject(u.Project)
	for name, value := range map[string]string{
		"commit": u.Origin.Commit, "branch": u.Origin.Branch, "run_id": u.Origin.RunID, "job": u.Origin.Job,
		"tested_commit": u.Origin.TestedCommit, "trust": string(u.Origin.Trust),
	} {
		if value != "" {
			query.Set(name, value)
		}
	}
	for name, value := range map[string]int{"pr": u.Origin.PR, "attempt": u.Origin.Attempt} {
		if value != 0 {
			query.Set(name, strconv.Itoa(value))
		}
	}
	return query
}
