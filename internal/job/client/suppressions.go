package client

import (
	"context"
	"errors"
	"net/http"

	"github.com/racedesk/racedesk/internal/api"
	"github.com/racedesk/racedesk/suppressions"
)

// ListRules gives a project's suppressions with their state and usage, newest first.
func (c *Client) ListRules(ctx context.Context, project string, withRemoved bool) ([]suppressions.Item, error) {
	query := inProject(project)
	query.Set("limit", "500")
	if withRemoved {
		query.Set("removed", "true")
	}
	return listAll[suppressions.Item](ctx, c, "/suppressions", query)
}

// Suppressions gives the rules that a run of the project is judged by. A project that is new has none.
func (c *Client) Suppressions(ctx context.Context, project string) ([]suppressions.Rule, error) {
	data, err := c.ExportRules(ctx, project, "json", "")
	if answer, ok := errors.AsType[*Error](err); ok && answer.Status == http.StatusNotFound {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	file, err := suppressions.Read(data)
	return file.Rules, err
}

// ExportRules gives a project's suppressions as a native, json or csv file. job is the one that a native file is for.
func (c *Client) ExportRules(ctx context.Context, project, format, job string) (file []byte, err error) {
	query := inProject(project)
	query.Set("format", format)
	query.Set("job", job)
	err = c.getWatched(ctx, "/suppressions/export", query, (*rawAnswer)(&file))
	return file, err
}

// rawAnswer takes an answer as it is, and not as JSON.
type rawAnswer []byte

// PreviewRule shows what a new rule would hide, or why it would be refused.
func (c *Client) PreviewRule(ctx context.Context, project string, request api.AddRequest) (preview api.Preview, err error) {
	err = c.call(ctx, http.MethodPost, "/suppressions/preview", inProject(project), request, &preview)
	return preview, err
}

// AddRule saves a new rule.
func (c *Client) AddRule(ctx context.Context, project string, request api.AddRequest) (item suppressions.Item, err error) {
	err = c.call(ctx, http.MethodPost, "/suppressions", inProject(project), request, &item)
	return item, err
}

// ImportRules brings the rules of a file into the registry.
func (c *Client) ImportRules(ctx context.Context, project string, request api.ImportRequest) ([]api.Imported, error) {
	var list struct{ Items []api.Imported }
	err := c.call(ctx, http.MethodPost, "/suppressions/import", inProject(project), request, &list)
	return list.Items, err
}

// Adopt plans or saves one rule for each open cluster.
func (c *Client) Adopt(ctx context.Context, project string, request api.AdoptRequest) ([]suppressions.Adoption, error) {
	var list struct{ Items []suppressions.Adoption }
	err := c.call(ctx, http.MethodPost, "/suppressions/adopt", inProject(project), request, &list)
	return list.Items, err
}

// Agenda gives the open meeting.
func (c *Client) Agenda(ctx context.Context, project string) (agenda suppressions.Agenda, err error) {
	if err = c.call(ctx, http.MethodGet, "/review", inProject(project), nil, &agenda); err == nil && agenda.Meeting == 0 {
		err = c.notRacedesk()
	}
	return agenda, err
}
