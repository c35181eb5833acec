package server

import (
	"bytes"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/racedesk/racedesk/internal/testenv"
)

// A new route is closed to project tokens and to strangers until it is added to one of these.
var (
	openToAll = []string{"GET /healthz", "HEAD /healthz", "GET /api/openapi.yaml"}
	openToCI  = []string{
		"POST /api/v1/runs", "GET /api/v1/runs", "GET /api/v1/runs/:id",
		"GET /api/v1/commits/:commit", "GET /api/v1/baseline", "GET /api/v1/policy",
		"GET /api/v1/suppressions", "GET /api/v1/suppressions/:id", "GET /api/v1/suppressions/export", "GET /api/v1/review",
	}
)

func TestEveryRouteWithEveryCaller(t *testing.T) {
	a := newAPIServer(t, Config{})
	a.must(http.StatusCreated, "POST /api/v1/runs"+inShop, testenv.RaceLog("Push"))
	a.must(http.StatusCreated, "POST /api/v1/suppressions"+inShop, a.rule(`"cluster": "1"`))
	a.projectToken("acme/shop") // This is token 1, which the walk revokes.
	own, other := a.projectToken("acme/shop"), a.projectToken("acme/web")
	for _, route := range a.echo.Routes() {
		if route.Path == "/signin" || strings.HasPrefix(route.Path, "/assets/") {
			continue
		}
		name := route.Method + " " + route.Path
		for _, who := range []struct {
			name, token string
			allowed     bool
			refusal     int
		}{
			{"nobody", "", false, http.StatusUnauthorized},
			{"a wrong token", own + "x", false, http.StatusUnauthorized},
			{"another project", other, false, http.StatusForbidden},
			{"the project", own, slices.Contains(openToCI, name), http.StatusForbidden},
			{"the admin", apiAdmin, true, 0},
		} {
			status := a.call(who.token, routeParameter.ReplaceAllString(name, "1")+inShop, "").status
			if who.allowed || slices.Contains(openToAll, name) {
				if status == http.StatusUnauthorized || status == http.StatusForbidden || status >= http.StatusInternalServerError {
					t.Errorf("%s answered %s with %d", name, who.name, status)
				}
			} else if status != who.refusal {
				t.Errorf("%s answered %s with %d, want %d", name, who.name, status, who.refusal)
			}
		}
	}
}

func TestLifeOfAProjectToken(t *testing.T) {
	a := newAPIServer(t, Config{})
	token := a.projectToken("acme/shop")
	listed := func() string { return a.call(apiAdmin, "GET /api/v1/tokens"+inShop, "").body }
	if before := listed(); strings.Contains(before, "last_used_at") || strings.Contains(before, token) {
		t.Errorf("before its use: %s", before)
	}
	if answer := a.call(token, "POST /api/v1/runs"+inShop, testenv.CleanLog); answer.status != http.StatusCreated || !strings.Contains(listed(), "last_used_at") {
		t.Errorf("upload %d, then %s", answer.status, listed())
	}
	if answer := a.call(token, "POST /api/v1/runs?project=acme/new", testenv.CleanLog); answer.status != http.StatusForbidden {
		t.Errorf("it made a project: %d", answer.status)
	}
	database, err := os.ReadFile(filepath.Join(a.dir, "racedesk.db"))
	if err != nil || bytes.Contains(database, []byte(token)) {
		t.Errorf("the database holds the token, or cannot be read: %v", err)
	}
	a.must(http.StatusNoContent, "DELETE /api/v1/tokens/1"+inShop, "")
	a.must(http.StatusNotFound, "DELETE /api/v1/tokens/1"+inShop, "")
	if answer := a.call(token, "GET /api/v1/runs/1", ""); answer.status != http.StatusUnauthorized {
		t.Errorf("a revoked token got %d", answer.status)
	}
}

func (a *apiServer) signInLine() string {
	link := a.must(http.StatusCreated, "POST /api/v1/signin-links", "")["url"].(string)
	_, query, _ := strings.Cut(link, "/signin")
	return "GET /signin" + query
}

func (a *apiServer) sessionCookie(line string) *http.Cookie {
	a.t.Helper()
	cookie, err := http.ParseSetCookie(a.call("", line, "").header.Get("Set-Cookie"))
	a.check(err)
	return cookie
}

func TestSessionCookie(t *testing.T) {
	a := newAPIServer(t, Config{})
	line := a.signInLine()
	cookie := a.sessionCookie(line)
	if !cookie.HttpOnly || cookie.SameSite != http.SameSiteLaxMode || cookie.Secure {
		t.Errorf("cookie = %+v", cookie)
	}
	const write = "PATCH /api/v1/project" + inShop
	for _, test := range []struct {
		line    string
		headers []string
		status  int
	}{
		{"GET /api/v1/projects", nil, http.StatusOK},
		{write, nil, http.StatusForbidden},
		{write, []string{"Sec-Fetch-Site", "same-site"}, http.StatusForbidden},
		{write, []string{"Origin", "null"}, http.StatusForbidden},
		{write, []string{"Origin", a.base}, http.StatusOK},
		{write, []string{"Sec-Fetch-Site", "same-origin"}, http.StatusOK},
		{line, nil, http.StatusSeeOther},
		{"POST /signout", []string{"Origin", a.base}, http.StatusSeeOther},
		{"GET /api/v1/projects", nil, http.StatusUnauthorized},
		{line, nil, http.StatusUnauthorized},
	} {
		if answer := a.call("", test.line, "", append(test.headers, "Cookie", cookie.Name+"="+cookie.Value)...); answer.status != test.status {
			t.Errorf("%s %v: %d, want %d", test.line, test.headers, answer.status, test.status)
		}
	}
}

func TestLinksAndSessionsExpireAndStayOutOfTheLog(t *testing.T) {
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = log.Close() }()
	a := newAPIServer(t, Config{PublicURL: "https://races.example.com", Log: slog.New(slog.NewTextHandler(log, &slog.HandlerOptions{Level: slog.LevelDebug}))})
	cookie, unused := a.sessionCookie(a.signInLine()), a.signInLine()
	a.ahead.Store(int64(sessionLifetime + time.Minute))
	link, session := a.call("", unused, ""), a.call("", "GET /api/v1/projects", "", "Cookie", cookie.Name+"="+cookie.Value)
	if !cookie.Secure || link.status != http.StatusUnauthorized || session.status != http.StatusUnauthorized {
		t.Errorf("secure %t, link %d, session %d", cookie.Secure, link.status, session.status)
	}
	text, err := os.ReadFile(log.Name())
	a.check(err)
	if logged := string(text); !strings.Contains(logged, "/signin") || strings.Contains(logged, "rdl_") || strings.Contains(logged, "rds_") || strings.Contains(logged, apiAdmin) {
		t.Errorf("the log is %s", logged)
	}
}
