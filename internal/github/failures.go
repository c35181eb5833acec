package github

import (
	"net/http"
	"sync/atomic"
)

// failures counts the requests that went wrong. An answer such as 404 is often the expected one, and is left out.
type failures struct{ unreachable, rateLimited, denied, serverError atomic.Uint64 }

func (f *failures) noteStatus(status int) {
	switch {
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		f.denied.Add(1)
	case status >= http.StatusInternalServerError:
		f.serverError.Add(1)
	}
}

// Failures returns how many requests have gone wrong so far, by cause.
func (c *Client) Failures() map[string]uint64 {
	return map[string]uint64{
		"unreachable": c.failures.unreachable.Load(), "rate-limited": c.failures.rateLimited.Load(),
		"denied": c.failures.denied.Load(), "server-error": c.failures.serverError.Load(),
	}
}
