package client

import (
	"context"
	"errors"
	"io"
	"mime/multipart"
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
}

// Run is a stored run and the URL of its page.
type Run struct {
	triage.Run
	URL string `json:"url"`
}

// Upload sends a run, and returns it with the server's verdict.
func (c *Client) Upload(ctx context.Context, upload Upload) (Run, error) {
	var run Run
	err := c.retry(ctx, func() error {
		return c.postForm(ctx, "/runs", upload.query(), func(form *multipart.Writer) error { return writeForm(form, upload.Paths) }, &run)
	})
	if err == nil && (run.ID == 0 || run.Result == "") {
		err = c.notRacedesk()
	}
	return run, err
}

func (c *Client) postForm(ctx context.Context, path string, query url.Values, write func(*multipart.Writer) error, answer any) error {
	body, pipe := io.Pipe()
	form := multipart.NewWriter(pipe)
	request, err := c.newRequest(ctx, http.MethodPost, path, query, body)
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", form.FormDataContentType())
	// A refusal then arrives before the body is sent, and is not lost in a broken pipe.
	request.Header.Set("Expect", "100-continue")
	written := make(chan error, 1)
	go func() {
		err := write(form)
		pipe.CloseWithError(err)
		written <- err
	}()
	err = c.send(request, answer)
	_ = body.Close()
	if local := <-written; local != nil && !errors.Is(local, io.ErrClosedPipe) {
		return local
	}
	return err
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
