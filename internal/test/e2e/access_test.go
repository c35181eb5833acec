package e2e

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/racedesk/racedesk/internal/test/testenv"
	"github.com/racedesk/racedesk/internal/test/testenv/browser"
	"github.com/racedesk/racedesk/internal/test/testenv/provider"
)

func TestBrowserSignsInWithEachProviderAndManagesAProject(t *testing.T) {
	fake, secretFile := provider.Start(t), filepath.Join(t.TempDir(), "secret")
	if err := os.WriteFile(secretFile, []byte("\ufeff"+fake.Secret+"\r\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	server := testenv.StartServerWith(t, []string{"RACEDESK_SIGNIN_GITHUB_SECRET=" + fake.Secret, "RACEDESK_SIGNIN_OIDC_SECRET_FILE=" + secretFile},
		"--signin-github-client", provider.ClientID, "--github-url", fake.URL,
		"--signin-oidc-client", provider.ClientID, "--signin-oidc-issuer", fake.URL, "--signin-oidc-name", "Acme SSO")
	chromium, admin := browser.New(t), testenv.Command{Env: server.Env()}
	runURL, settingsURL := server.Upload(t, "project=acme/shop", testenv.RaceLog("Push")), server.URL+"/settings?project=acme/shop"
	shows := func(selector, want string) {
		t.Helper()
		if got := chromium.Text(selector); !strings.Contains(got, want) {
			t.Errorf("%s of %s = %q, want %q in it", selector, chromium.URL(), got, want)
		}
	}
	signIn := func(kind, page string, account provider.Account) int {
		fake.Become(account)
		chromium.Open(page)
		shows("main", "Sign in with Acme SSO")
		chromium.Follow(`a[href*="/signin/` + kind + `"]`)
		return chromium.Follow("#allow")
	}

	signIn("github", server.URL, provider.Account{ID: 1, Login: "shop-lead"})
	shows("main", "@shop-lead")
	expectCLI(t, admin, "member grant --project acme/shop @shop-lead admin", 0, "active")
	chromium.Open(settingsURL)
	chromium.Type("[name=token]", "<b>nightly")
	chromium.Follow("#tokens .primary")
	ci := testenv.Command{Env: append(server.Env(), "RACEDESK_TOKEN="+chromium.Text(".secret"))}
	expectCLI(t, ci, "suppressions list --project acme/shop", 0)
	chromium.Type("[name=member]", "payments@example.com")
	chromium.Follow("#members .primary")
	shows("#members", "invited until")
	shows("#tokens", "<b>nightly")
	shows("#tokens", "Last used")
	chromium.Click("#tokens summary")
	chromium.Follow("#tokens .confirm button")
	expectCLI(t, ci, "suppressions list --project acme/shop", 2, "revoked")
	chromium.Type("[name=default_branch]", "trunk")
	chromium.Type("[name=redact]", "order-(")
	chromium.Follow("#project .primary")
	shows("#project", "Not done")
	browser.Evaluate[string](chromium, `document.querySelector("[name=redact]").value += "x)"`)
	chromium.Follow("#project .primary")
	expectCLI(t, admin, "project list", 0, "trunk", "order-(x)")
	chromium.Follow(".account button")

	if status := signIn("oidc", runURL, provider.Account{ID: 2, Email: "payments@example.com"}); status != http.StatusOK || chromium.URL() != runURL {
		t.Errorf("signing in led to %s, with %d", chromium.URL(), status)
	}
	shows(".account", "triager")
	expectCLI(t, admin, "member list --project acme/shop", 0, "payments@example.com", "@shop-lead")
	expectCLI(t, admin, "member revoke --project acme/shop payments@example.com", 0)
	if status := chromium.Open(runURL); status != http.StatusNotFound {
		t.Errorf("after the role was revoked: %d", status)
	}
}

func TestServeNamesWhatASignInLacks(t *testing.T) {
	cli := testenv.Command{Dir: t.TempDir(), Env: []string{"RACEDESK_SIGNIN_OIDC_SECRET=x"}}
	expectCLI(t, cli, "serve --signin-github-client id", 2, "RACEDESK_SIGNIN_GITHUB_SECRET")
	expectCLI(t, cli, "serve --signin-oidc-client id", 2, "--signin-oidc-issuer")
	expectCLI(t, cli, "serve --signin-oidc-client id --signin-oidc-issuer http://sso.example.com", 2, "not an https URL")
}
