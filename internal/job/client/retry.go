package client

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/cenkalti/backoff/v5"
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

// maxStalls bounds the tries that hang, since each of them takes so long.
const maxStalls = 2

// retry runs attempt until it succeeds, fails for good, or has used up the retries.
func (c *Client) retry(ctx context.Context, attempt func() error) error {
	// The jitter keeps the jobs of a matrix from coming back all at once.
	waits := backoff.ExponentialBackOff{InitialInterval: c.firstWait, Multiplier: 2, MaxInterval: longestWait, RandomizationFactor: 0.25}
	stalls := 0
	for tries := 0; ; tries++ {
		err := attempt()
		if errors.Is(err, errStalled) {
			stalls++
		}
		if err == nil || !IsRetryable(err) || tries >= c.Retries || stalls == maxStalls || ctx.Err() != nil {
			return err
		}
		wait := waits.NextBackOff()
		if answer, ok := errors.AsType[*Error](err); ok && answer.retryAfter > 0 {
			wait = max(wait, answer.retryAfter+rand.N(answer.retryAfter*2/3))
		}
		if c.OnRetry != nil {
			c.OnRetry(err, wait)
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return fmt.Errorf("%w, and then: %w", err, context.Cause(ctx))
		}
	}
}

// retryWatched is retry for a request that a job waits on. After a stall it allows twice the time.
func (c *Client) retryWatched(ctx context.Context, attempt func(context.Context, *watchdog) error) error {
	timeout := c.stallTimeout
	return c.retry(ctx, func() error {
		err := c.watched(ctx, timeout, attempt)
		if errors.Is(err, errStalled) {
			timeout *= 2
		}
		return err
	})
}

// IsRetryable reports whether the same request may succeed later.
func IsRetryable(err error) bool {
	if answer, ok := errors.AsType[*Error](err); ok {
		return answer.Status >= http.StatusInternalServerError ||
			answer.Status == http.StatusTooManyRequests || answer.Status == http.StatusRequestTimeout
	}
	_, network := errors.AsType[unreachable](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	return network && !untrusted
}

// IsRejected reports whether the server found fault with what was sent, so that the same upload will never be stored.
func IsRejected(err error) bool {
	answer, ok := errors.AsType[*Error](err)
	return ok && slices.Contains([]int{http.StatusBadRequest, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity}, answer.Status)
}

// retryAfter reads the header in both its forms. A date is held against the server's clock, where that is given.
func retryAfter(header http.Header) time.Duration {
	value := header.Get("Retry-After")
	seconds, _ := strconv.Atoi(value)
	if until, err := http.ParseTime(value); err == nil {
		now, err := http.ParseTime(header.Get("Date"))
		if err != nil {
			now = time.Now()
		}
		seconds = int(until.Sub(now) / time.Second)
	}
	return time.Duration(max(0, min(seconds, int(longestWait/time.Second)))) * time.Second
}
