package server

import (
	"html"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/racedesk/racedesk/internal/server/signin"
	"github.com/racedesk/racedesk/internal/service/accounts"
	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/internal/test/testenv/provider"
)

// signInServer is a server whose people come from a fake provider of both kinds.
type signInServer struct {
	*apiServer
	fake *provider.Provider
}

func newSignInServer(t *testing.T) signInServer {
	t.Helper()
	fake := provider.Start(t)
	client := signin.Client{ID: provider.ClientID, Secret: fake.Secret}
	gitHub, gitHubErr := signin.GitHub(fake.URL, client)
	oidc, err := signin.OIDC(fake.URL, "", client)
	if err != nil || gitHubErr != nil {
		t.Fatal(err, gitHubErr)
	}
	fake.SetDown(true)
	defer fake.SetDown(false)
	return signInServer{newAPIServer(t, Config{SignIn: []signin.Provider{gitHub, oidc}}), fake}
}

// cookieOf returns the last cookie that an answer sets, as a Cookie header.
func cookieOf(answer apiAnswer) (pair string) {
	for _, line := range answer.header.Values("Set-Cookie") {
		pair, _, _ = strings.Cut(line, ";")
	}
	return pair
}

// begin goes as far as the provider's consent, and returns the request that comes back with its cookie.
func (a signInServer) begin(kind, next string, account provider.Account) (callback, cookie string) {
	a.t.Helper()
	a.fake.Become(account)
	start := a.call("", "GET /signin/"+kind+"?next="+url.QueryEscape(next), "")
	request, err := http.NewRequestWithContext(a.t.Context(), http.MethodGet, start.header.Get("Location"), nil)
	a.check(err)
	response, err := http.DefaultClient.Do(request)
	a.check(err)
	defer func() { _ = response.Body.Close() }()
	page, err := io.ReadAll(response.Body)
	a.check(err)
	return "GET " + html.UnescapeString(regexp.MustCompile(`/signin/[^"]+`).FindString(string(page))), cookieOf(start)
}

func (a signInServer) finish(kind, next string, account provider.Account) apiAnswer {
	a.t.Helper()
	callback, cookie := a.begin(kind, next, account)
	return a.call("", callback, "", "Cookie", cookie)
}

// session signs an account in, and returns its cookie.
func (a signInServer) session(kind string, account provider.Account) string {
	a.t.Helper()
	answer := a.finish(kind, "/", account)
	if answer.status != http.StatusSeeOther {
		a.t.Fatalf("signing in with %s: %d %s", kind, answer.status, answer.body)
	}
	return cookieOf(answer)
}

func (a signInServer) grantRole(project, name, role string) {
	a.t.Helper()
	a.must(http.StatusOK, "POST /api/v1/members?project="+project, `{"name": "`+name+`", "role": "`+role+`"}`)
}

func (a signInServer) expect(status int, cookie, line, body string) apiAnswer {
	a.t.Helper()
	answer := a.call("", line, body, "Cookie", cookie, "Sec-Fetch-Site", "same-origin")
	if answer.status != status {
		a.t.Errorf("%s: %d %.300s, want %d", line, answer.status, answer.body, status)
	}
	return answer
}

const readShop = "GET /api/v1/runs" + inShop

func TestRolesFollowTheAccountAndNotItsName(t *testing.T) {
	for kind, name := range map[string]string{"github": "@Payments-Dev", "oidc": "Payments@example.com"} {
		a := newSignInServer(t)
		account := provider.Account{ID: 7, Login: "payments-dev", Email: "payments@example.com", Teams: []string{"acme/Payments"}}
		a.grantRole("acme/shop", name, "viewer")
		first := a.session(kind, account)
		a.expect(http.StatusOK, first, readShop, "")
		person, err := store.Read(a.store, func(tx *store.Tx) (store.Person, error) { return tx.Person(1) })
		a.check(err)
		if handles := (caller{person: &person}).handles(); !slices.Contains(handles, "@acme/payments") || !slices.Contains(handles, strings.ToLower(name)) {
			t.Errorf("%s: handles = %q", kind, handles)
		}

		account.ID = 8
		a.expect(http.StatusNotFound, a.session(kind, account), readShop, "")
		a.expect(http.StatusOK, a.session(kind, provider.Account{ID: 7, Login: "renamed", Email: "renamed@example.com"}), readShop, "")

		a.expect(http.StatusForbidden, first, "GET /settings"+inShop, "")
		a.grantRole("acme/shop", "renamed@example.com", "admin")
		a.expect(http.StatusOK, first, "GET /settings"+inShop, "")
		a.must(http.StatusOK, "PATCH /api/v1/members/2"+inShop, `{"role": "viewer"}`)
		a.expect(http.StatusForbidden, first, "GET /settings"+inShop, "")
		a.must(http.StatusNoContent, "DELETE /api/v1/members/2"+inShop, "")
		a.expect(http.StatusNotFound, first, readShop, "")
		a.ahead.Store(int64(accounts.PersonSessionLifetime + time.Minute))
		a.expect(http.StatusUnauthorized, first, readShop, "")
	}
}

func TestInvitationsNeedAVerifiedNameInTime(t *testing.T) {
	a := newSignInServer(t)
	a.grantRole("acme/shop", "payments@example.com", "viewer")
	account := provider.Account{ID: 1, Login: "dev", Email: "payments@example.com", Unverified: true}
	a.expect(http.StatusNotFound, a.session("github", account), readShop, "")
	unverified := a.session("oidc", account)
	a.expect(http.StatusNotFound, unverified, readShop, "")
	a.grantRole("acme/shop", "oidc:1", "viewer")
	a.expect(http.StatusOK, unverified, readShop, "")

	a.grantRole("acme/shop", "@lead", "viewer")
	a.expect(http.StatusNotFound, a.session("oidc", provider.Account{ID: 2, Email: "@lead"}), readShop, "")
	onlyInUserInfo := provider.Account{ID: 3, Email: "payments@example.com", Claims: map[string]any{"email": nil, "email_verified": nil}}
	a.expect(http.StatusOK, a.session("oidc", onlyInUserInfo), readShop, "")
	a.ahead.Store(int64(31 * 24 * time.Hour))
	a.expect(http.StatusNotFound, a.session("github", provider.Account{ID: 4, Login: "lead"}), readShop, "")
	for _, body := range []string{`{"name": "lead", "role": "viewer"}`, `{"name": "@acme/payments", "role": "viewer"}`, `{"name": "@lead", "role": "owner"}`} {
		a.must(http.StatusUnprocessableEntity, "POST /api/v1/members"+inShop, body)
	}
}

func TestSignInIsBoundToItsBrowserAndItsClient(t *testing.T) {
	a, account := newSignInServer(t), provider.Account{ID: 1, Login: "dev"}
	for _, kind := range []string{"github", "oidc"} {
		callback, cookie := a.begin(kind, "/", account)
		otherCallback, otherCookie := a.begin(kind, "/", account)
		a.expect(http.StatusUnauthorized, "", callback, "")
		a.expect(http.StatusUnauthorized, otherCookie, callback, "")
		code := regexp.MustCompile(`code=\w+`)
		a.expect(http.StatusUnauthorized, cookie, code.ReplaceAllString(callback, "error=access_denied"), "")
		a.expect(http.StatusBadGateway, cookie, code.ReplaceAllString(callback, code.FindString(otherCallback)), "")
		a.expect(http.StatusSeeOther, cookie, callback, "")
		a.expect(http.StatusBadGateway, cookie, callback, "")
	}
	for claim, value := range map[string]any{"nonce": "other", "aud": "other", "iss": "https://other.example.com", "exp": 1, "sub": ""} {
		account.Claims = map[string]any{claim: value}
		if answer := a.finish("oidc", "/", account); answer.status != http.StatusBadGateway || strings.Contains(cookieOf(answer), "rds_") {
			t.Errorf("an ID token with a wrong %s got %d", claim, answer.status)
		}
	}
}

func TestSignInReturnsOnlyToOwnPages(t *testing.T) {
	a := newSignInServer(t)
	for next, want := range map[string]string{
		"/runs?project=acme/shop&result=failed": "/runs?project=acme/shop&result=failed",
		"https://example.com":                   "/", "//example.com": "/", `/\example.com`: "/", "/\t/example.com": "/", "": "/",
	} {
		if got := a.finish("github", next, provider.Account{ID: 1, Login: "dev"}).header.Get("Location"); got != want {
			t.Errorf("next %q led to %q, want %q", next, got, want)
		}
	}
}

func TestSignInWorksOnceTheProviderIsBack(t *testing.T) {
	a := newSignInServer(t)
	a.fake.SetDown(true)
	a.expect(http.StatusBadGateway, "", "GET /signin/oidc", "")
	a.fake.SetDown(false)
	a.session("oidc", provider.Account{ID: 1})
}
