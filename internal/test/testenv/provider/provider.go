// Package provider fakes a sign-in provider on loopback. One address is both an OpenID Connect
// issuer and a GitHub Enterprise Server, and it checks the client's secret, callback and PKCE.
package provider

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"html"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	"golang.org/x/oauth2"
)

// ClientID is the one client that the provider knows.
const ClientID = "racedesk-under-test"

// Account is who sits at the browser.
type Account struct {
	ID           int
	Login, Email string
	Unverified   bool
	// Teams are written as ORG/TEAM.
	Teams []string
	// Claims replace those of the ID token.
	Claims map[string]any
}

// Provider is the running fake.
type Provider struct {
	URL, Secret string

	key     *ecdsa.PrivateKey
	mu      sync.Mutex
	account Account
	down    bool
	codes   map[string]url.Values
	token   string
}

// Start starts a provider that stops with the test.
func Start(t testing.TB) *Provider {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		t.Fatal(err)
	}
	p := &Provider{Secret: rand.Text(), key: key, codes: map[string]url.Values{}}
	server := httptest.NewServer(http.HandlerFunc(p.serve))
	t.Cleanup(server.Close)
	p.URL = server.URL
	return p
}

// Become makes the next sign-ins those of the account.
func (p *Provider) Become(account Account) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.account = account
}

// SetDown makes every request fail, or ends that.
func (p *Provider) SetDown(down bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.down = down
}

func (p *Provider) serve(w http.ResponseWriter, r *http.Request) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case p.down:
		w.WriteHeader(http.StatusServiceUnavailable)
	case r.URL.Path == "/login/oauth/authorize":
		p.askConsent(w, r.URL.Query())
	default:
		w.Header().Set("Content-Type", "application/json")
		answer := p.answer(r)
		if answer == nil {
			w.WriteHeader(http.StatusUnauthorized)
			answer = map[string]string{"error": "invalid_grant"}
		}
		_ = json.NewEncoder(w).Encode(answer)
	}
}

// askConsent shows a page whose one link leads back to the client.
func (p *Provider) askConsent(w http.ResponseWriter, request url.Values) {
	code := rand.Text()
	p.codes[code] = request
	back := request.Get("redirect_uri") + "?" + url.Values{"code": {code}, "state": {request.Get("state")}}.Encode()
	w.Header().Set("Content-Type", "text/html")
	_, _ = fmt.Fprintf(w, `<a id="allow" href="%s">Allow</a>`, html.EscapeString(back))
}

func (p *Provider) answer(r *http.Request) any {
	switch r.URL.Path {
	case "/.well-known/openid-configuration":
		return map[string]any{
			"issuer": p.URL, "authorization_endpoint": p.URL + "/login/oauth/authorize", "token_endpoint": p.URL + "/login/oauth/access_token",
			"jwks_uri": p.URL + "/keys", "userinfo_endpoint": p.URL + "/userinfo", "id_token_signing_alg_values_supported": []string{"ES256"},
		}
	case "/keys":
		return jose.JSONWebKeySet{Keys: []jose.JSONWebKey{{Key: p.key.Public(), Algorithm: "ES256", Use: "sig"}}}
	case "/login/oauth/access_token":
		return p.trade(r)
	}
	if p.token == "" || r.Header.Get("Authorization") != "Bearer "+p.token {
		return nil
	}
	switch r.URL.Path {
	case "/userinfo":
		return p.profile()
	case "/api/v3/user":
		return map[string]any{"id": p.account.ID, "login": p.account.Login}
	case "/api/v3/user/emails":
		return []any{map[string]any{"email": p.account.Email, "primary": true, "verified": !p.account.Unverified}}
	case "/api/v3/user/teams":
		teams := []any{}
		for _, team := range p.account.Teams {
			org, slug, _ := strings.Cut(team, "/")
			teams = append(teams, map[string]any{"slug": slug, "organization": map[string]string{"login": org}})
		}
		return teams
	}
	return nil
}

func (p *Provider) profile() map[string]any {
	return map[string]any{
		"sub": strconv.Itoa(p.account.ID), "email": p.account.Email, "email_verified": !p.account.Unverified, "groups": p.account.Teams,
	}
}

func (p *Provider) trade(r *http.Request) any {
	id, secret, basic := r.BasicAuth()
	if !basic {
		id, secret = r.FormValue("client_id"), r.FormValue("client_secret")
	}
	request := p.codes[r.FormValue("code")]
	delete(p.codes, r.FormValue("code"))
	if id != ClientID || secret != p.Secret || request.Get("redirect_uri") != r.FormValue("redirect_uri") ||
		request.Get("code_challenge") != oauth2.S256ChallengeFromVerifier(r.FormValue("code_verifier")) {
		return nil
	}
	claims := p.profile()
	maps.Copy(claims, map[string]any{"iss": p.URL, "aud": ClientID, "exp": time.Now().Add(time.Hour).Unix(), "nonce": request.Get("nonce")})
	maps.Copy(claims, p.account.Claims)
	signer, err := jose.NewSigner(jose.SigningKey{Algorithm: jose.ES256, Key: p.key}, nil)
	if err != nil {
		return nil
	}
	signed, err := jwt.Signed(signer).Claims(claims).Serialize()
	if err != nil {
		return nil
	}
	p.token = rand.Text()
	return map[string]string{"access_token": p.token, "token_type": "bearer", "id_token": signed}
}
