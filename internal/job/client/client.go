// Package client talks to a racedesk server.
package client

import (
	"bytes"
	"context"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/racedesk/racedesk/internal/text/version"
)

const (
	// answerTimeout leaves the server time to queue, and then to read, the largest upload that it takes.
	answerTimeout = admittedFactor*firstStallTimeout + longestWork
	maxAnswer     = 64 << 20
	maxErrorBody  = 64 << 10
)

// ErrNoServer is the error of FromEnv when no server is configured.
var ErrNoServer = errors.New("no server is configured: set RACEDESK_SERVER to its URL, and RACEDESK_TOKEN")

// ErrNoToken is the error of FromEnv when there is a server, and no way to prove who is calling.
var ErrNoToken = errors.New("RACEDESK_TOKEN is not set: CI takes a token from `racedesk token create --project OWNER/REPO`, or under GitHub Actions " +
	"the permission 'id-token: write', and the admin's is the file admin-token in the server's data folder")

// Client is a server's URL and a token for it.
type Client struct {
	// Retries is how often a request that is safe to repeat is sent again after a temporary failure.
	Retries int
	// OnRetry, when set, is told of each failure and of the wait that follows it.
	OnRetry func(cause error, wait time.Duration)

	base         string
	token        string
	identity     actionsIdentity
	http         *http.Client
	firstWait    time.Duration
	stallTimeout time.Duration
}

// FromEnv returns the client that RACEDESK_SERVER and RACEDESK_TOKEN describe.
func FromEnv() (*Client, error) {
	server, token := strings.TrimSpace(os.Getenv("RACEDESK_SERVER")), strings.TrimSpace(os.Getenv("RACEDESK_TOKEN"))
	if server == "" {
		return nil, ErrNoServer
	}
	identity := identityFromEnv()
	if token == "" && identity.url == "" {
		return nil, ErrNoToken
	}
	client, err := newClient(server, token)
	if err == nil {
		client.identity = identity
	}
	return client, err
}

func newClient(server, token string) (*Client, error) {
	parsed, err := url.Parse(server)
	if err != nil || parsed.Host == "" || (parsed.Scheme != "http" && parsed.Scheme != "https") {
		return nil, errors.New("RACEDESK_SERVER must be a URL that starts with http:// or https://")
	}
	if parsed.User != nil || parsed.RawQuery != "" {
		return nil, errors.New("RACEDESK_SERVER must be the server's URL alone, with no password or query")
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.ResponseHeaderTimeout = answerTimeout
	return &Client{
		Retries: DefaultRetries, base: strings.TrimRight(server, "/"), token: token, firstWait: firstWait, stallTimeout: firstStallTimeout,
		http: &http.Client{
			Transport: transport,
			// A redirect would turn a POST into a GET, whose answer says nothing of the upload.
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
	}, nil
}

// Error is an answer other than success.
type Error struct {
	Status     int
	Message    string
	retryAfter time.Duration
}

func (e *Error) Error() string { return fmt.Sprintf("the server answered %d: %s", e.Status, e.Message) }

func (c *Client) newRequest(ctx context.Context, method, path string, query url.Values, body io.Reader) (*http.Request, error) {
	target := c.base + "/api/v1" + path
	if len(query) > 0 {
		target += "?" + query.Encode()
	}
	request, err := http.NewRequestWithContext(ctx, method, target, body)
	if err != nil {
		return nil, err
	}
	token, err := c.bearer(ctx)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+token)
	request.Header.Set("User-Agent", "racedesk/"+version.Number)
	return request, nil
}

// send makes one request, and decodes the answer into out unless that is nil.
func (c *Client) send(request *http.Request, out any) error {
	response, err := c.http.Do(request)
	if err != nil {
		if wrapped, ok := errors.AsType[*url.Error](err); ok {
			err = wrapped.Err
		}
		if _, untrusted := errors.AsType[x509.UnknownAuthorityError](err); untrusted {
			err = fmt.Errorf("%w: add its issuer to the system's certificates, or on Linux name it in SSL_CERT_FILE", err)
		}
		return unreachable{fmt.Errorf("cannot reach %s: %w", c.base, err)}
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode/100 != 2 {
		return errorFrom(response)
	}
	if out == nil {
		return nil
	}
	if stream, ok := out.(download); ok {
		return stream.receive(response.Body)
	}
	answer, err := io.ReadAll(io.LimitReader(response.Body, maxAnswer+1))
	if len(answer) > maxAnswer {
		return fmt.Errorf("the answer of %s is larger than %d MiB", c.base, maxAnswer>>20)
	}
	if err != nil {
		return unreachable{fmt.Errorf("the answer of %s broke off: %w", c.base, err)}
	}
	if raw, ok := out.(*rawAnswer); ok {
		*raw = answer
		return nil
	}
	err = json.NewDecoder(bytes.NewReader(answer)).Decode(out)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		// A proxy may end an answer in good order when the server behind it dies.
		return unreachable{fmt.Errorf("the answer of %s broke off", c.base)}
	}
	if err != nil {
		return c.notRacedesk()
	}
	return nil
}

func (c *Client) notRacedesk() error {
	return fmt.Errorf("%s does not answer as a racedesk server does: check RACEDESK_SERVER", c.base)
}

func errorFrom(response *http.Response) error {
	var body struct{ Message string }
	text, _ := io.ReadAll(io.LimitReader(response.Body, maxErrorBody))
	if json.Unmarshal(text, &body) != nil || body.Message == "" {
		body.Message = http.StatusText(response.StatusCode)
		// Go and nginx both answer so, in plain text, on a port that speaks TLS.
		if response.StatusCode == http.StatusBadRequest && bytes.Contains(text, []byte("HTTPS")) {
			body.Message = "it speaks TLS, so its URL must start with https://"
		}
		if response.StatusCode == http.StatusRequestEntityTooLarge {
			body.Message = "a proxy before it limits the size of requests"
		}
	}
	if target, err := response.Location(); err == nil && response.StatusCode/100 == 3 {
		body.Message = fmt.Sprintf("it redirects to %s://%s, so check RACEDESK_SERVER", target.Scheme, target.Host)
	}
	return &Error{Status: response.StatusCode, Message: body.Message, retryAfter: retryAfter(response.Header)}
}

// call sends in as JSON unless it is nil. Only a GET is retried.
func (c *Client) call(ctx context.Context, method, path string, query url.Values, in, out any) error {
	var body []byte
	if in != nil {
		var err error
		if body, err = json.Marshal(in); err != nil {
			return err
		}
	}
	attempt := func() error {
		request, err := c.newRequest(ctx, method, path, query, bytes.NewReader(body))
		if err != nil {
			return err
		}
		if in != nil {
			request.Header.Set("Content-Type", "application/json")
		}
		return c.send(request, out)
	}
	if method != http.MethodGet {
		return attempt()
	}
	return c.retry(ctx, attempt)
}

// getWatched is a GET that a job waits on, and so one that must not hang.
func (c *Client) getWatched(ctx context.Context, path string, query url.Values, out any) error {
	return c.retryWatched(ctx, func(ctx context.Context, _ *watchdog) error {
		request, err := c.newRequest(ctx, http.MethodGet, path, query, nil)
		if err != nil {
			return err
		}
		return c.send(request, out)
	})
}

// listAll follows a list to its last page.
func listAll[T any](ctx context.Context, c *Client, path string, query url.Values) ([]T, error) {
	var all []T
	for {
		var page struct {
			Items []T
			Next  string
		}
		if err := c.call(ctx, http.MethodGet, path, query, nil, &page); err != nil {
			return nil, err
		}
		if all = append(all, page.Items...); page.Next == "" {
			return all, nil
		}
		query.Set("cursor", page.Next)
	}
}

func inProject(project string) url.Values { return url.Values{"project": {project}} }
