// Package signin asks GitHub or an OpenID Connect provider who is at the browser.
package signin

import (
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"time"

	"golang.org/x/oauth2"

	"github.com/racedesk/racedesk/internal/store"
)

// Provider is one way to sign in. Making one needs no network, so one that is down stops only sign-ins.
type Provider interface {
	// Kind is "github" or "oidc", and Label is the name that people know the provider by.
	Kind() string
	Label() string
	// Start returns the provider's page to which the browser goes.
	Start(ctx context.Context, attempt Attempt) (string, error)
	// Finish trades the code with which the browser came back for the account. Its ID is not set.
	Finish(ctx context.Context, attempt Attempt, code string) (store.Person, error)
}

// Client is racedesk's registration with a provider.
type Client struct{ ID, Secret string }

func (c Client) config(endpoint oauth2.Endpoint, attempt Attempt, scopes ...string) *oauth2.Config {
	return &oauth2.Config{ClientID: c.ID, ClientSecret: c.Secret, Endpoint: endpoint, RedirectURL: attempt.Callback, Scopes: scopes}
}

// Attempt holds the secrets that tie the end of one sign-in to its start.
type Attempt struct {
	Callback               string
	State, Nonce, Verifier string
}

// NewAttempt begins a sign-in that comes back to callback.
func NewAttempt(callback string) Attempt {
	return Attempt{Callback: callback, State: rand.Text(), Nonce: rand.Text(), Verifier: oauth2.GenerateVerifier()}
}

var httpClient = &http.Client{Timeout: 20 * time.Second}

func withClient(ctx context.Context) context.Context {
	return context.WithValue(ctx, oauth2.HTTPClient, httpClient)
}

// parseAddress refuses plain HTTP beyond this machine, because secrets and keys travel there.
func parseAddress(text string) (*url.URL, error) {
	address, err := url.Parse(text)
	if err == nil && address.Host != "" && address.RawQuery == "" && address.User == nil {
		local := address.Hostname() == "localhost" || net.ParseIP(address.Hostname()).IsLoopback()
		if address.Scheme == "https" || address.Scheme == "http" && local {
			return address, nil
		}
	}
	return nil, fmt.Errorf("%q is not an https URL", text)
}
