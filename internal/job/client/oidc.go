package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"time"
)

const identityTimeout = 30 * time.Second

// actionsIdentity is where a GitHub Actions job with "id-token: write" asks for a token that says who it is.
type actionsIdentity struct{ url, secret string }

func identityFromEnv() actionsIdentity {
	return actionsIdentity{os.Getenv("ACTIONS_ID_TOKEN_REQUEST_URL"), os.Getenv("ACTIONS_ID_TOKEN_REQUEST_TOKEN")}
}

// bearer asks anew each time, since GitHub's tokens last minutes and a job may take hours.
// The audience is the server's URL, so that no other server can use the token.
func (c *Client) bearer(ctx context.Context) (string, error) {
	if c.token != "" {
		return c.token, nil
	}
	ctx, cancel := context.WithTimeout(ctx, identityTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, c.identity.url, nil)
	if err != nil {
		return "", errors.New("ACTIONS_ID_TOKEN_REQUEST_URL is not a URL")
	}
	query := request.URL.Query()
	query.Set("audience", c.base)
	request.URL.RawQuery = query.Encode()
	request.Header.Set("Authorization", "Bearer "+c.identity.secret)
	response, err := c.http.Do(request)
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		return "", unreachable{fmt.Errorf("cannot ask GitHub Actions for an OIDC token: %w", wrapped.Err)}
	} else if err != nil {
		return "", err
	}
	defer func() { _ = response.Body.Close() }()
	var answer struct{ Value string }
	if json.NewDecoder(io.LimitReader(response.Body, maxErrorBody)).Decode(&answer) == nil && answer.Value != "" {
		return answer.Value, nil
	}
	err = fmt.Errorf("GitHub Actions answered %d and gave no OIDC token", response.StatusCode)
	if response.StatusCode >= http.StatusInternalServerError || response.StatusCode == http.StatusTooManyRequests {
		return "", unreachable{err}
	}
	return "", fmt.Errorf("%w: the job needs the permission 'id-token: write'", err)
}
