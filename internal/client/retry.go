package client

import (
	"context"
	"crypto/tls"
	"errors"
	"math/rand/v2"
	"net/http"
	"strconv"
	"time"
)

const (
	// DefaultRetries waits about 15 seconds in all, which outlasts a restart of the server.
	DefaultRetries = 5
	firstWait      = 500 * time.Millisecond
	longestWait    = time.Minute
)

// unreachable is a failure of the network.
type unreachable struct{ error }

func (u unreachable) Unwrap() error { return u.error }

// retry runs attempt until it succeeds, fails for good, or has used up the retries.
func (c *Client) retry(ctx context.Context, attempt func() error) error {
	backoff := c.firstWait
	for tries := 0; ; tries++ {
		err := attempt()
		if err == nil || !passing(err) || tries >= c.Retries || ctx.Err() != nil {
			return err
		}
		// The jitter keeps the jobs of a matrix from coming back all at once.
		wait := backoff*3/4 + rand.N(backoff/2)
		if answer, ok := errors.AsType[*Error](err); ok {
			wait = max(wait, answer.retryAfter)
		}
		if c.OnRetry != nil {
			c.OnRetry(err, wait)
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return err
		}
		backoff = min(2*backoff, longestWait)
	}
}

// passing reports whether the same request may succeed later.
func passing(err error) bool {
	if answer, ok := errors.AsType[*Error](err); ok {
		return answer.Status >= http.StatusInternalServerError ||
			answer.Status == http.StatusTooManyRequests || answer.Status == http.StatusRequestTimeout
	}
	_, network := errors.AsType[unreachable](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	return network && !untrusted
}

func retryAfter(response *http.Response) time.Duration {
	seconds, _ := strconv.Atoi(response.Header.Get("Retry-After"))
	return time.Duration(min(seconds, int(longestWait.Seconds()))) * time.Second
}
