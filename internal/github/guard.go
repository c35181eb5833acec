package github

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	gh "github.com/google/go-github/v66/github"
)

// Error is a request that GitHub refused, or that was held back for a rate limit.
type Error struct {
	Status  int
	Message string
	// RetryAt is set for a rate limit, and says when it ends.
	RetryAt time.Time
}

func (e *Error) Error() string { return e.Message }

func statusOf(err error) int {
	if refused, ok := errors.AsType[*Error](err); ok && refused.RetryAt.IsZero() {
		return refused.Status
	}
	return 0
}

// IsForbidden reports whether GitHub refused for want of a permission, and not for a rate limit.
func IsForbidden(err error) bool { return statusOf(err) == http.StatusForbidden }

// IsNotFound reports whether the thing is not there, or is hidden from the token.
func IsNotFound(err error) bool {
	return statusOf(err) == http.StatusNotFound || statusOf(err) == http.StatusGone
}

// explain strips what the libraries wrap around an error.
func explain(err error) error {
	if refused, ok := errors.AsType[*Error](err); ok {
		return refused
	}
	if limited, ok := errors.AsType[*gh.RateLimitError](err); ok {
		return limitError(limited.Rate.Reset.Time)
	}
	// A download's URL is a secret.
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return fmt.Errorf("the request to GitHub failed: %w", failed.Err)
	}
	return err
}

func limitError(until time.Time) *Error {
	return &Error{http.StatusTooManyRequests, "GitHub's rate limit holds until " + until.UTC().Format(time.TimeOnly) + " UTC", until}
}

// writeLimits are GitHub's limits on creating content.
var writeLimits = []struct {
	count  int
	window time.Duration
}{{80, time.Minute}, {500, time.Hour}}

// guard is the transport below the one that adds the token. It keeps the token on GitHub's host,
// keeps to the rate limits, and turns each refusal into an *Error: go-github takes no 429 for a limit.
type guard struct {
	base     *url.URL
	now      func() time.Time
	failures *failures

	mutex        sync.Mutex
	blockedUntil time.Time
	// strikes counts the limits in a row that named no end.
	strikes int
	writes  []time.Time
}

func newGuard(base *url.URL, failures *failures) *guard {
	return &guard{base: base, now: time.Now, failures: failures}
}

func (g *guard) RoundTrip(request *http.Request) (*http.Response, error) {
	if err := g.admit(request); err != nil {
		if request.Body != nil {
			_ = request.Body.Close()
		}
		return nil, err
	}
	response, err := http.DefaultTransport.RoundTrip(request)
	if err != nil && !errors.Is(request.Context().Err(), context.Canceled) {
		g.failures.unreachable.Add(1)
	}
	if err != nil || response.StatusCode < http.StatusBadRequest {
		return response, err
	}
	defer func() { _ = response.Body.Close() }()
	var body struct{ Message string }
	_ = json.NewDecoder(io.LimitReader(response.Body, 1<<16)).Decode(&body)
	if until, limited := g.noteLimit(response, body.Message); limited {
		g.failures.rateLimited.Add(1)
		return nil, limitError(until)
	}
	g.failures.noteStatus(response.StatusCode)
	message := fmt.Sprintf("GitHub answered %s to %s /%s", response.Status, request.Method, strings.TrimPrefix(request.URL.Path, g.base.Path))
	if body.Message != "" {
		message += ": " + body.Message
	}
	if needed := response.Header.Get("X-Accepted-Github-Permissions"); needed != "" && response.StatusCode == http.StatusForbidden {
		message += " (it needs the permission " + needed + ")"
	}
	return nil, &Error{Status: response.StatusCode, Message: message}
}

func (g *guard) admit(request *http.Request) error {
	if request.URL.Scheme != g.base.Scheme || !strings.EqualFold(request.URL.Host, g.base.Host) {
		return fmt.Errorf("a redirect to %s was not followed, since the token is for %s", request.URL.Host, g.base.Host)
	}
	g.mutex.Lock()
	defer g.mutex.Unlock()
	now := g.now()
	if now.Before(g.blockedUntil) {
		return limitError(g.blockedUntil)
	}
	if request.Method == http.MethodGet || strings.HasSuffix(request.URL.Path, "/access_tokens") {
		return nil
	}
	g.writes = slices.DeleteFunc(g.writes, func(at time.Time) bool { return now.Sub(at) >= time.Hour })
	for _, limit := range writeLimits {
		if n := len(g.writes); n >= limit.count && now.Sub(g.writes[n-limit.count]) < limit.window {
			return limitError(g.writes[n-limit.count].Add(limit.window))
		}
	}
	g.writes = append(g.writes, now)
	return nil
}

// noteLimit tells a rate limit from a refusal, and holds back all requests until it ends.
func (g *guard) noteLimit(response *http.Response, message string) (until time.Time, limited bool) {
	if response.StatusCode != http.StatusForbidden && response.StatusCode != http.StatusTooManyRequests {
		return until, false
	}
	g.mutex.Lock()
	defer g.mutex.Unlock()
	now := g.now()
	seconds, badSeconds := strconv.Atoi(response.Header.Get("Retry-After"))
	reset, badReset := strconv.ParseInt(response.Header.Get("X-Ratelimit-Reset"), 10, 64)
	switch {
	case badSeconds == nil:
		g.blockedUntil = now.Add(time.Duration(seconds) * time.Second)
	case badReset == nil && response.Header.Get("X-Ratelimit-Remaining") == "0":
		g.blockedUntil = time.Unix(reset, 0)
	case response.StatusCode == http.StatusTooManyRequests || strings.Contains(strings.ToLower(message), "rate limit"):
		if now.Sub(g.blockedUntil) > time.Hour {
			g.strikes = 0
		}
		g.blockedUntil = now.Add(time.Minute << min(g.strikes, 5))
		g.strikes++
	default:
		return until, false
	}
	return g.blockedUntil, true
}
