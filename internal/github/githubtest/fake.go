// Package githubtest is a GitHub Enterprise Server on loopback, with the one private repository acme/shop.
// It fails the test on any request or reply that GitHub's OpenAPI description does not allow, and
// itself enforces what that leaves out: sizes, permissions, paging and rate limits.
package githubtest

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/golang-jwt/jwt/v4"
)

// The repository, and the App that is installed on it.
const (
	Repository = "acme/shop"
	AppID      = 77
	repoID     = 1000
)

// The logins that the fake's tokens have.
const (
	AppLogin     = "racedesk[bot]"
	ActionsLogin = "github-actions[bot]"
	TokenLogin   = "acme-ci"
)

// GitHub is the fake. Its methods are safe to call while it serves.
type GitHub struct {
	// URL is that of the API, and WebURL that of the pages.
	URL, WebURL string
	// Token is a personal one, which cannot write checks. The other two are GITHUB_TOKENs.
	Token, ActionsToken, ReadOnlyToken string
	PrivateKey                         []byte
	WebhookSecret                      string

	t        testing.TB
	spec     *openapi3.T
	storage  string
	appToken string
	mutex    sync.Mutex
	faults   []*Fault
	// grants gives each token's level of each permission.
	grants   map[string]map[string]string
	denied   int
	revoked  map[string]bool
	requests map[string]int
	writes   map[string][]time.Time
	state
}

var appKey = sync.OnceValues(func() (*rsa.PrivateKey, error) { return rsa.GenerateKey(rand.Reader, 2048) })

// New starts a fake that stops with the test.
func New(t testing.TB) *GitHub {
	t.Helper()
	g := &GitHub{
		t: t, spec: need(t, loadSpec), Token: rand.Text(), ActionsToken: rand.Text(), ReadOnlyToken: rand.Text(), WebhookSecret: rand.Text(),
		// An installation's token may be long, with dots and dashes.
		appToken:   "ghs_" + strings.Repeat(rand.Text()+".-_", 20),
		PrivateKey: pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(need(t, appKey))}),
		revoked:    map[string]bool{}, requests: map[string]int{}, writes: map[string][]time.Time{}, state: newState(),
	}
	// Each has what docs/github.md asks for, and no more.
	g.grants = map[string]map[string]string{
		g.Token:         {"pull_requests": "write", "statuses": "write", "issues": "write", "contents": "read"},
		g.ActionsToken:  {"pull_requests": "write", "checks": "write", "contents": "read"},
		g.ReadOnlyToken: {"pull_requests": "read", "checks": "read", "contents": "read"},
		g.appToken:      {"pull_requests": "write", "checks": "write", "issues": "write", "actions": "read", "contents": "read", "merge_queues": "read"},
	}
	mux := http.NewServeMux()
	for _, served := range routes {
		pattern := served.method + " /api/v3" + strings.NewReplacer("{path}", "{path...}", "{basehead}", "{basehead...}").Replace(served.path)
		// A router cannot tell these two from /issues/{issue_number}/comments.
		if strings.Contains(pattern, "/issues/comments/") {
			pattern = strings.Replace(pattern, "/comments/", "/{literal}/", 1)
		}
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) { g.serve(w, r, served) })
	}
	mux.HandleFunc("POST /api/graphql", g.serveViewer)
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		t.Errorf("the fake GitHub does not serve %s %s", r.Method, r.URL)
		w.WriteHeader(http.StatusNotFound)
	})
	api, storage := httptest.NewServer(mux), httptest.NewServer(http.HandlerFunc(g.serveStorage))
	t.Cleanup(api.Close)
	t.Cleanup(storage.Close)
	g.URL, g.WebURL, g.storage = api.URL+"/api/v3", api.URL, storage.URL
	return g
}

// InstallationToken is the App's token for the repository, as a workflow may mint one.
func (g *GitHub) InstallationToken() string { return g.appToken }

// Fault makes requests fail.
type Fault struct {
	// Operation is an operationId of the description, such as issues/create-comment. Empty is any.
	Operation string
	// Skip requests go through first, and then Times of them fail. A negative Times is until Heal.
	Skip, Times int
	Status      int
	Message     string
	Header      http.Header
	// AfterWork has the request take effect, so that only its answer is lost.
	AfterWork bool
	// Before is called before the answer is sent.
	Before func()
}

// Fail adds a fault.
func (g *GitHub) Fail(fault Fault) { g.locked(func() { g.faults = append(g.faults, &fault) }) }

// Heal removes all faults, and leaves the permissions as they are.
func (g *GitHub) Heal() { g.locked(func() { g.faults = nil }) }

// ClearFaults removes all faults, and grants all permissions again.
func (g *GitHub) ClearFaults() { g.locked(func() { g.faults, g.revoked = nil, map[string]bool{} }) }

// Revoke takes a permission, such as "checks", from every token.
func (g *GitHub) Revoke(permission string) { g.locked(func() { g.revoked[permission] = true }) }

// GrantToApp lets the App write with one more permission.
func (g *GitHub) GrantToApp(permission string) {
	g.locked(func() { g.grants[g.appToken][permission] = "write" })
}

// Denied counts the requests that lacked a permission.
func (g *GitHub) Denied() (n int) {
	g.locked(func() { n = g.denied })
	return n
}

// Requests counts the requests of an operation, or for "" all of them, failed ones included.
func (g *GitHub) Requests(operation string) (n int) {
	g.locked(func() { n = g.requests[operation] })
	return n
}

func (g *GitHub) locked(do func()) {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	do()
}

// call is one request, as a route's handler sees it.
type call struct {
	*http.Request
	route  route
	login  string
	header http.Header
}

func (c *call) number(name string) int {
	n, _ := strconv.Atoi(c.PathValue(name))
	return n
}

// decode cannot fail, since the body has been validated.
func (c *call) decode(into any) { _ = json.NewDecoder(c.Body).Decode(into) }

func refusal(status int, message string) (int, any) {
	return status, object{"message": message, "documentation_url": "https://docs.github.com/rest"}
}

func notFound() (int, any) { return refusal(http.StatusNotFound, "Not Found") }

func (g *GitHub) serve(w http.ResponseWriter, r *http.Request, served route) {
	input, err := validateRequest(g.spec, served, r)
	if err != nil {
		if r.Context().Err() == nil {
			g.t.Errorf("%s %s is not a request that GitHub takes: %s", r.Method, r.URL, brief(err))
		}
		w.WriteHeader(http.StatusUnprocessableEntity)
		return
	}
	var status int
	var reply any
	var fault *Fault
	g.locked(func() {
		if fault = g.nextFault(input.Route.Operation.OperationID); fault == nil || fault.AfterWork {
			status, reply = g.answer(&call{Request: r, route: served, header: w.Header()})
		}
	})
	if fault != nil {
		if fault.Before != nil {
			fault.Before()
		}
		maps.Copy(w.Header(), fault.Header)
		status, reply = refusal(fault.Status, fault.Message)
	}
	body, raw := reply.([]byte)
	if !raw {
		w.Header().Set("Content-Type", "application/json")
		if body, err = json.Marshal(reply); err == nil {
			err = validateReply(input, status, w.Header(), body)
		}
		if err != nil {
			g.t.Errorf("the reply to %s %s is not one that GitHub gives: %s", r.Method, r.URL, brief(err))
		}
	}
	w.WriteHeader(status)
	_, _ = w.Write(body)
}

func (g *GitHub) nextFault(operation string) *Fault {
	g.requests[operation]++
	g.requests[""]++
	for _, fault := range g.faults {
		if fault.Times == 0 || (fault.Operation != "" && fault.Operation != operation) {
			continue
		}
		if fault.Skip--; fault.Skip < 0 {
			fault.Times--
			return fault
		}
	}
	return nil
}

func (g *GitHub) answer(c *call) (int, any) {
	_, token, _ := strings.Cut(c.Header.Get("Authorization"), " ")
	c.login = g.loginOf(token)
	permission, write := c.route.permission, c.Method != http.MethodGet
	if (permission == asApp && !isAppToken(token)) || (permission != asApp && c.login == "") {
		return refusal(http.StatusUnauthorized, "Bad credentials")
	}
	if owner := c.PathValue("owner"); owner != "" && !strings.EqualFold(owner+"/"+c.PathValue("repo"), Repository) {
		return notFound()
	}
	level := g.grants[token][permission]
	if permission != "" && permission != asApp && (g.revoked[permission] || level == "" || write && level != "write") {
		g.denied++
		c.header.Set("X-Accepted-GitHub-Permissions", permission+map[bool]string{true: "=write", false: "=read"}[write])
		return refusal(http.StatusForbidden, "Resource not accessible by integration")
	}
	if write && permission != asApp {
		recent := slices.DeleteFunc(g.writes[token], func(at time.Time) bool { return time.Since(at) > time.Minute })
		if g.writes[token] = append(recent, time.Now()); len(recent) >= 80 {
			return refusal(http.StatusForbidden, "You have exceeded a secondary rate limit.")
		}
	}
	return c.route.handle(g, c)
}

func (g *GitHub) loginOf(token string) string {
	return map[string]string{g.Token: TokenLogin, g.ActionsToken: ActionsLogin, g.ReadOnlyToken: ActionsLogin, g.appToken: AppLogin}[token]
}

// serveViewer answers the one GraphQL query, which the description does not cover. Revoke("graphql") refuses it.
func (g *GitHub) serveViewer(w http.ResponseWriter, r *http.Request) {
	var request struct{ Query string }
	if _ = json.NewDecoder(r.Body).Decode(&request); request.Query != "{viewer{databaseId}}" {
		g.t.Errorf("the fake GitHub does not serve the query %q", request.Query)
	}
	reply := object{"errors": []object{{"type": "FORBIDDEN"}}}
	g.locked(func() {
		g.requests[""]++
		if login := g.loginOf(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")); login != "" && !g.revoked["graphql"] {
			reply = object{"data": object{"viewer": object{"databaseId": user(login)["id"]}}}
		}
	})
	_ = json.NewEncoder(w).Encode(reply)
}

func isAppToken(token string) bool {
	var claims jwt.RegisteredClaims
	_, err := jwt.ParseWithClaims(token, &claims, func(*jwt.Token) (any, error) {
		key, err := appKey()
		return key.Public(), err
	})
	return err == nil && claims.Issuer == strconv.Itoa(AppID)
}

// serveStorage is the other host, on which artifacts lie.
func (g *GitHub) serveStorage(w http.ResponseWriter, r *http.Request) {
	if r.Header.Get("Authorization") != "" {
		g.t.Error("the token was sent to the storage of artifacts")
	}
	g.locked(func() {
		for _, artifact := range g.artifacts {
			if r.URL.Path == "/"+strconv.Itoa(artifact.id) {
				_, _ = w.Write([]byte(artifact.Zip))
			}
		}
	})
}
