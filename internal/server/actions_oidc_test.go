package server

import (
	"crypto/rand"
	"crypto/rsa"
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/coreos/go-oidc/v3/oidc/oidctest"

	"github.com/racedesk/racedesk/internal/job/client"
	"github.com/racedesk/racedesk/internal/test/testenv"
	"github.com/racedesk/racedesk/triage"
)

const (
	actionsAudience = "https://races.example.com"
	actionsCommit   = "1111111111111111111111111111111111111111"
)

// fakeActionsIssuer serves its keys below a path, as Enterprise Server does.
type fakeActionsIssuer struct {
	url string
	key *rsa.PrivateKey
	// down is the end of the path that fails, if any.
	down atomic.Value
}

func newActionsIssuer(t *testing.T) *fakeActionsIssuer {
	t.Helper()
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		t.Fatal(err)
	}
	issuer := &fakeActionsIssuer{key: key}
	keys := &oidctest.Server{PublicKeys: []oidctest.PublicKey{{PublicKey: key.Public(), KeyID: "k", Algorithm: oidc.RS256}}}
	listening := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if down, _ := issuer.down.Load().(string); down != "" && strings.HasSuffix(r.URL.Path, down) {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		http.StripPrefix("/_services/token", keys).ServeHTTP(w, r)
	}))
	t.Cleanup(listening.Close)
	issuer.url = listening.URL + "/_services/token"
	keys.SetIssuer(issuer.url)
	return issuer
}

func (i *fakeActionsIssuer) token(changes map[string]any) string {
	claims := map[string]any{
		"iss": i.url, "aud": actionsAudience, "exp": time.Now().Add(time.Hour).Unix(), "repository": "acme/shop", "repository_id": "42",
		"run_id": "7", "run_attempt": "2", "event_name": "push", "ref": "refs/heads/fix", "sha": actionsCommit,
	}
	maps.Copy(claims, changes)
	text, _ := json.Marshal(claims)
	return oidctest.SignIDToken(i.key, "k", oidc.RS256, string(text))
}

func newActionsServer(t *testing.T, issuer *fakeActionsIssuer, publicURL string) *apiServer {
	t.Helper()
	a := newAPIServer(t, Config{ActionsIssuer: issuer.url, PublicURL: publicURL})
	a.must(http.StatusOK, "PATCH /api/v1/project"+inShop, `{"repository_id": 42}`)
	return a
}

func TestOnlyAValidOIDCTokenOfTheRepositoryIsTaken(t *testing.T) {
	issuer := newActionsIssuer(t)
	a, list := newActionsServer(t, issuer, actionsAudience), "GET /api/v1/runs"+inShop
	a.must(http.StatusOK, "PATCH /api/v1/project?project=acme/web", `{}`)
	for _, down := range []string{"openid-configuration", "keys"} {
		issuer.down.Store(down)
		if _, err := a.actionsCaller(a.echo.NewContext(httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/", nil), nil),
			issuer.token(nil), &actionsJob{RepositoryID: "42"}); err == nil || !strings.Contains(err.Error(), "cannot read the keys") {
			t.Errorf("with %s down: %v", down, err)
		}
	}
	issuer.down.Store("")
	for name, c := range map[string]struct {
		token, line string
		status      int
	}{
		"valid":                     {issuer.token(nil), list, 200},
		"renamed":                   {issuer.token(map[string]any{"repository": "acme/store"}), list, 200},
		"the name, reused":          {issuer.token(map[string]any{"repository_id": "43"}), list, 403},
		"the id of no repository":   {issuer.token(map[string]any{"repository_id": "0"}), "GET /api/v1/runs?project=acme/web", 403},
		"another project":           {issuer.token(nil), "GET /api/v1/runs?project=acme/web", 403},
		"more than CI may":          {issuer.token(nil), "GET /api/v1/tokens" + inShop, 403},
		"GitHub's usual audience":   {issuer.token(map[string]any{"aud": "https://github.com/acme"}), list, 401},
		"expired":                   {issuer.token(map[string]any{"exp": time.Now().Add(-time.Hour).Unix()}), list, 401},
		"another issuer's name":     {issuer.token(map[string]any{"iss": "https://issuer.example.com"}), list, 401},
		"signed with a strange key": {newActionsIssuer(t).token(map[string]any{"iss": issuer.url}), list, 401},
	} {
		if answer := a.call(c.token, c.line, ""); answer.status != c.status {
			t.Errorf("%s: %d %s, want %d", name, answer.status, answer.body, c.status)
		}
	}
	if answer := newActionsServer(t, issuer, "").call(issuer.token(nil), list, ""); answer.status != 401 || !strings.Contains(answer.body, "--public-url") {
		t.Errorf("with no audience: %d %s", answer.status, answer.body)
	}
}

func TestRunEventAndRefComeFromTheClaims(t *testing.T) {
	issuer := newActionsIssuer(t)
	a := newActionsServer(t, issuer, actionsAudience)
	for _, c := range []struct {
		claims map[string]any
		want   triage.Origin
	}{
		{nil, triage.Origin{Commit: actionsCommit, Branch: "fix"}},
		{map[string]any{"ref": "refs/tags/main"}, triage.Origin{Commit: actionsCommit}},
		{map[string]any{"event_name": "pull_request", "ref": "refs/pull/12/merge", "head_ref": "main"}, triage.Origin{Commit: "abc1234", Branch: "main", PR: 12}},
		{map[string]any{"event_name": "workflow_run", "ref": "refs/heads/main"}, triage.Origin{Commit: "abc1234", Branch: "main", Trust: triage.Relayed}},
		{map[string]any{"event_name": "merge_group"}, triage.Origin{Commit: actionsCommit, Branch: "fix", Trust: triage.Queued}},
	} {
		upload := testenv.Zip(t, map[string]string{"output.log": "ok\n", "record.json": testenv.ScriptRecord(map[string]any{"branch": "main", "pr": 3})})
		answer := a.call(issuer.token(c.claims), "POST /api/v1/runs"+inShop+"&branch=main&run_id=1&pr=4&commit=abc1234", upload)
		var run triage.Run
		a.check(json.Unmarshal([]byte(answer.body), &run))
		if c.want.RunID, c.want.Attempt = "7", 2; run.Origin != c.want {
			t.Errorf("%v: got %s, want %+v", c.claims, answer.body, c.want)
		}
	}
}

func TestTheClientAsksActionsForATokenWithTheServersAudience(t *testing.T) {
	issuer, secret := newActionsIssuer(t), rand.Text()
	a := newActionsServer(t, issuer, actionsAudience)
	runtime := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+secret || r.URL.Query().Get("api-version") != "2.0" || r.URL.Query().Get("audience") != a.base {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		_ = json.NewEncoder(w).Encode(map[string]string{"value": issuer.token(nil)})
	}))
	defer runtime.Close()
	t.Setenv("RACEDESK_SERVER", a.base+"/")
	t.Setenv("RACEDESK_TOKEN", "")
	t.Setenv("ACTIONS_ID_TOKEN_REQUEST_URL", runtime.URL+"/token?api-version=2.0")
	logs := t.TempDir()
	testenv.WriteFiles(t, logs, map[string]string{"race.log": testenv.RaceLog("Push")})
	upload := func(secret string) (client.Run, error) {
		t.Setenv("ACTIONS_ID_TOKEN_REQUEST_TOKEN", secret)
		api, err := client.FromEnv()
		a.check(err)
		return api.Upload(t.Context(), client.Upload{Project: "acme/shop", Paths: []string{logs}})
	}
	if run, err := upload(secret); err != nil || run.RunID != "7" || run.Result != triage.Failed {
		t.Errorf("got %+v, %v", run, err)
	}
	if _, err := upload("stale"); err == nil || !strings.Contains(err.Error(), "id-token: write") {
		t.Errorf("got %v", err)
	}
}
