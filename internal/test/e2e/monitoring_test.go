package e2e

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"html"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/racedesk/racedesk/internal/test/testenv"
	"github.com/racedesk/racedesk/internal/test/testenv/provider"
)

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !holds(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("it never came about that " + what)
		}
	}
}

// quoteRequest answers as a careless server does: with all that it was sent.
func quoteRequest(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	_, credential, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(http.StatusInternalServerError)
	_ = json.NewEncoder(w).Encode(map[string]string{"message": fmt.Sprintf("cannot serve %s to %s with %s", r.URL, credential, body)})
}

func TestMetricsFollowWhatGoesWrong(t *testing.T) {
	t.Parallel()
	gitHub, token := httptest.NewServer(http.HandlerFunc(quoteRequest)), rand.Text()
	t.Cleanup(gitHub.Close)
	server := testenv.StartServerWith(t, []string{"RACEDESK_METRICS_TOKEN=" + token, "RACEDESK_GITHUB_TOKEN=" + rand.Text()}, "--github-url", gitHub.URL)
	scraper := newVisitor(t, nil)
	scrape := func() string {
		return scraper.expect(http.StatusOK, "GET "+server.URL+"/metrics", "", "Authorization", "Bearer "+token).body
	}
	value := func(series string) float64 {
		t.Helper()
		_, rest, _ := strings.Cut(scrape(), "\nracedesk_"+series+" ")
		text, _, _ := strings.Cut(rest, "\n")
		number, err := strconv.ParseFloat(text, 64)
		if err != nil {
			t.Fatalf("there is no racedesk_%s", series)
		}
		return number
	}
	expectValues := func(want map[string]float64) {
		t.Helper()
		for series, number := range want {
			// A request is counted after its answer is sent.
			eventually(t, fmt.Sprint(series, " is ", number), func() bool { return value(series) == number })
		}
	}
	expectValues(map[string]float64{`uploads_total{outcome="failed"}`: 0, "write_failures_total": 0, `github_errors_total{cause="server-error"}`: 0})
	for _, line := range []string{"GET /", "GET /api/v1/projects", "POST /api/v1/runs?project=acme/shop", "GET /api/v1/runs?project=acme/shop"} {
		scraper.expect(http.StatusUnauthorized, strings.Replace(line, " ", " "+server.URL, 1), "", "Authorization", "Bearer "+token)
	}

	for range 2 {
		server.Upload(t, "project=acme/shop&pr=1&commit="+sha("a"), testenv.RaceLog("Push"))
	}
	server.Do(t, http.MethodGet, "/made-up", nil)
	server.Do(t, "MADEUP", "/healthz", nil)
	expectValues(map[string]float64{
		`uploads_total{outcome="stored"}`: 1, `uploads_total{outcome="repeated"}`: 1, `uploads_total{outcome="refused"}`: 1, `runs_total{result="failed"}`: 1,
		`http_requests_total{route="POST /api/v1/runs",status="201"}`: 1, `http_requests_total{route="unknown",status="404"}`: 1,
	})
	if text := strings.ToLower(scrape()); strings.Contains(text, "madeup") || strings.Contains(text, "made-up") || strings.Contains(text, "acme") {
		t.Error("a label took its value from a request")
	}
	for _, series := range []string{"deliveries_waiting", "deliveries_failing", "delivery_failures_total", `github_errors_total{cause="server-error"}`} {
		eventually(t, series+" rose", func() bool { return value(series) > 0 })
	}
	if database, free, disk := value("database_size_bytes"), value("disk_free_bytes"), value("disk_size_bytes"); database <= 0 || free <= 0 || free+database > disk {
		t.Errorf("the database takes %v of a disk of %v with %v free", database, disk, free)
	}

	logs := filepath.Join(server.Data, "logs")
	must(t, os.Rename(logs, logs+".away"))
	must(t, os.WriteFile(logs, nil, 0o600))
	server.Do(t, http.MethodPost, "/api/v1/runs?project=acme/shop", strings.NewReader(testenv.RaceLog("Pop")))
	must(t, os.Remove(logs))
	must(t, os.Rename(logs+".away", logs))
	expectValues(map[string]float64{`uploads_total{outcome="failed"}`: 1, "write_failures_total": 1})
}

// secretHunt drives a server through all that handles a secret, and remembers each one.
type secretHunt struct {
	visitor
	server  *testenv.Server
	secrets map[string]string
	// careless makes the sign-in provider quote the requests for a token.
	careless atomic.Bool
}

func (h *secretHunt) keep(what, secret string) string {
	h.t.Helper()
	if len(secret) < 16 {
		h.t.Fatalf("%s is %q, which is no secret", what, secret)
	}
	h.secrets[secret] = what
	return secret
}

func (h *secretHunt) asAdmin(status int, line, body string) (answer struct{ URL, Token string }) {
	h.t.Helper()
	text := h.expect(status, strings.Replace(line, " ", " "+h.server.URL, 1), body, "Authorization", "Bearer "+h.server.AdminToken).body
	_ = json.Unmarshal([]byte(text), &answer)
	return answer
}

func startSecretHunt(t *testing.T, format string) *secretHunt {
	h := &secretHunt{visitor: newVisitor(t, nil), secrets: map[string]string{}}
	fake := provider.Start(t)
	fake.Become(provider.Account{ID: 1, Login: "shop-lead", Email: "lead@example.com"})
	inner, err := url.Parse(fake.URL)
	must(t, err)
	// To the server this is GitHub: people can sign in there, and all else fails.
	signIns := httputil.NewSingleHostReverseProxy(inner)
	gitHub := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.Contains(r.URL.Path, "/repos/") || h.careless.Load() && r.Method == http.MethodPost {
			quoteRequest(w, r)
		} else {
			signIns.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(gitHub.Close)
	h.server = testenv.StartServerWith(t, []string{
		"RACEDESK_METRICS_TOKEN=" + h.keep("the metrics token", rand.Text()),
		"RACEDESK_GITHUB_TOKEN=" + h.keep("GitHub's token", rand.Text()),
		"RACEDESK_GITHUB_WEBHOOK_SECRET=" + h.keep("the secret of GitHub's webhook", rand.Text()),
		"RACEDESK_SIGNIN_GITHUB_SECRET=" + h.keep("the client secret", fake.Secret), "RACEDESK_SIGNIN_OIDC_SECRET=" + fake.Secret,
	}, "--log-format", format, "--github-url", gitHub.URL, "--signin-github-client", provider.ClientID,
		"--signin-oidc-client", provider.ClientID, "--signin-oidc-issuer", fake.URL)
	h.keep("the admin token", h.server.AdminToken)
	kept, err := os.ReadFile(filepath.Join(h.server.Data, "admin-token"))
	must(t, err)
	h.keep("the data folder's admin token", strings.TrimSpace(string(kept)))
	return h
}

func (h *secretHunt) useLink(link string) {
	_, code, _ := strings.Cut(link, "code=")
	h.keep("a sign-in link", code)
	h.keep("a session", h.expect(http.StatusSeeOther, "GET "+link, "").cookies[0].Value)
	newVisitor(h.t, nil).expect(http.StatusUnauthorized, "GET "+link, "")
	h.expect(http.StatusSeeOther, "POST "+h.server.URL+"/signout", "", "Sec-Fetch-Site", "same-origin")
}

var consentLink = regexp.MustCompile(`href="(.*?)"`)

func (h *secretHunt) signInWith(kind string, status int) {
	begun := h.expect(http.StatusSeeOther, "GET "+h.server.URL+"/signin/"+kind, "")
	attempt, err := url.ParseQuery(begun.cookies[len(begun.cookies)-1].Value)
	must(h.t, err)
	h.keep("a PKCE verifier", attempt.Get("verifier"))
	consent := h.expect(http.StatusOK, "GET "+begun.header.Get("Location"), "").body
	callback, err := url.Parse(html.UnescapeString(consentLink.FindStringSubmatch(consent)[1]))
	must(h.t, err)
	h.keep("an OAuth code", callback.Query().Get("code"))
	h.keep("an OAuth state", callback.Query().Get("state"))
	for _, cookie := range h.expect(status, "GET "+callback.String(), "").cookies {
		if cookie.Value != "" {
			h.keep("a session", cookie.Value)
		}
	}
}

func (h *secretHunt) failWebhooks() {
	receiver := httptest.NewServer(http.HandlerFunc(quoteRequest))
	h.t.Cleanup(receiver.Close)
	hangsUp := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	h.t.Cleanup(hangsUp.Close)
	for project, host := range map[string]string{"acme/shop": receiver.Listener.Addr().String(), "acme/web": hangsUp.Listener.Addr().String()} {
		address := fmt.Sprintf("http://hook:%s@%s/%s?key=%s",
			h.keep("a webhook's password", rand.Text()), host, h.keep("a webhook's path", rand.Text()), h.keep("a webhook's query", rand.Text()))
		h.asAdmin(http.StatusOK, "PATCH /api/v1/project?project="+project, "{}")
		h.asAdmin(http.StatusOK, "PUT /api/v1/webhook?project="+project, fmt.Sprintf(`{"url": %q}`, address))
		h.asAdmin(http.StatusOK, "POST /api/v1/webhook/test?project="+project, "")
	}
}

func (h *secretHunt) upload() {
	token := h.keep("a project token", h.asAdmin(http.StatusCreated, "POST /api/v1/tokens?project=acme/shop", `{"name": "ci"}`).Token)
	inLog, runs := h.keep("a token in a log", "ghp_"+rand.Text()), "POST "+h.server.URL+"/api/v1/runs?project=acme/shop&pr=1&commit="+sha("a")
	h.expect(http.StatusCreated, runs, "using "+inLog+" and "+token+"\n"+testenv.RaceLog("Push"), "Authorization", "Bearer "+token)
	if stored := h.server.Get(h.t, "/api/v1/runs/1/log"); strings.Contains(stored, token) {
		h.t.Error("a stored log holds one of racedesk's own tokens")
	}
	h.expect(http.StatusUnprocessableEntity, runs, testenv.Zip(h.t, map[string]string{"record.json": inLog, inLog: "x"}), "Authorization", "Bearer "+token)
	h.expect(http.StatusUnauthorized, runs+"&token="+token, "", "Authorization", "Bearer "+h.keep("a mistyped token", rand.Text()))
	h.expect(http.StatusUnauthorized, runs, "", "Authorization", token)
	h.expect(http.StatusUnauthorized, "POST "+h.server.URL+"/api/v1/github/webhook", inLog, "X-Hub-Signature-256", "sha256="+h.keep("a signature", sha("c")))
	h.asAdmin(http.StatusNotFound, "GET /"+token, "")
	h.asAdmin(http.StatusNotFound, "GET /api/v1/runs?project=acme/"+token, "")
	h.asAdmin(http.StatusMethodNotAllowed, token+" /healthz", "")
}

func TestTheServersOutputHoldsNoSecret(t *testing.T) {
	t.Parallel()
	for _, format := range []string{"text", "json"} {
		t.Run(format, func(t *testing.T) {
			t.Parallel()
			h := startSecretHunt(t, format)
			h.failWebhooks()
			h.upload()
			h.useLink(h.server.SignInURL)
			h.useLink(h.asAdmin(http.StatusCreated, "POST /api/v1/signin-links", "").URL)
			h.signInWith("oidc", http.StatusSeeOther)
			h.signInWith("github", http.StatusSeeOther)
			h.careless.Store(true)
			h.signInWith("github", http.StatusBadGateway)
			// The search proves nothing unless the failures are logged, with what the other side said.
			for _, logged := range []string{
				"a sign-in failed.*cannot serve", "GitHub answered 500.*cannot serve", `127.0.0.1:\d+ answered 500`, "acme/web.*cannot reach", "POST /api/v1/runs.*acme/shop.*422",
			} {
				eventually(t, "the log has "+logged, func() bool { return regexp.MustCompile(logged).MatchString(h.server.Log(t)) })
			}

			stdout, log := h.server.StopAndRead(t)
			// The first start prints its link, once, for the person who started it.
			output := strings.Replace(stdout, h.server.SignInURL, "", 1) + log
			for line := range strings.Lines(output) {
				for secret, what := range h.secrets {
					if strings.Contains(line, secret) {
						t.Errorf("the output holds %s: %s", what, line)
					}
				}
			}
			for line := range strings.Lines(log) {
				var entry struct {
					Time       time.Time
					Level, Msg string
				}
				if isJSON := json.Unmarshal([]byte(line), &entry) == nil && entry.Level != "" && entry.Msg != ""; isJSON != (format == "json") {
					t.Errorf("a line is not %s: %s", format, line)
				}
			}
		})
	}
}
