package client

import (
	"context"
	"net/http"

	"github.com/racedesk/racedesk/internal/api"
)

// Check has the server check its data, and waits for as long as that takes.
func (c *Client) Check(ctx context.Context) (report api.CheckReport, err error) {
	transport := c.http.Transport.(*http.Transport).Clone()
	transport.ResponseHeaderTimeout = 0
	untimed := *c
	untimed.http = &http.Client{Transport: transport, CheckRedirect: c.http.CheckRedirect}
	err = untimed.call(ctx, http.MethodPost, "/check", nil, nil, &report)
	if err == nil && !report.Consistent && len(report.Problems) == 0 {
		err = c.notRacedesk()
	}
	return report, err
}
