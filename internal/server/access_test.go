package server

import (
	"bytes"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/racedesk/racedesk/internal/service/accounts"
	"github.com/racedesk/racedesk/internal/test/testenv"
)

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
	a.ahead.Store(int64(accounts.AdminSessionLifetime + time.Minute))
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
