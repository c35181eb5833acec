package server

import (
	"net/http"
	"testing"
	"time"

	"github.com/racedesk/racedesk/internal/service/accounts"
	"github.com/racedesk/racedesk/internal/test/testenv"
	"github.com/racedesk/racedesk/internal/test/testenv/provider"
)

// margin is more than a test takes on a busy machine, since the server's clock also runs by itself.
const margin = time.Hour

func TestSessionsEndOnTimeHoweverMuchTheyAreUsed(t *testing.T) {
	a := newSignInServer(t)
	a.must(http.StatusCreated, "POST /api/v1/runs"+inShop, testenv.RaceLog("Push"))
	a.grantRole("acme/shop", "@dev", "viewer")
	account := provider.Account{ID: 1, Login: "dev"}
	person, admin := reader{a.apiServer, a.session("github", account)}, a.adminReader()
	for _, session := range []struct {
		reader
		lifetime time.Duration
	}{{person, accounts.PersonSessionLifetime}, {admin, accounts.AdminSessionLifetime}} {
		a.ahead.Store(int64(session.lifetime - margin))
		session.shows(session.get("/clusters/1"), http.StatusOK)
		a.ahead.Store(int64(session.lifetime))
		session.shows(session.get("/clusters/1"), http.StatusUnauthorized, "Your session has ended", "?next=%2Fclusters%2F1")
		a.expect(http.StatusUnauthorized, session.cookie, readShop, "")
	}
	a.expect(http.StatusOK, a.session("github", account), readShop, "")
}

func TestASignInLinkLastsADay(t *testing.T) {
	a := newAPIServer(t, Config{})
	for after, want := range map[time.Duration]int{24*time.Hour - margin: http.StatusSeeOther, 24 * time.Hour: http.StatusUnauthorized} {
		link, err := a.SignInPath()
		a.check(err)
		a.ahead.Add(int64(after))
		if got := a.call("", "GET "+link, "").status; got != want {
			t.Errorf("after %s: %d, want %d", after, got, want)
		}
	}
}

func TestAnInvitationLapsesAfterThirtyDaysAndCanBeMadeAgain(t *testing.T) {
	const month = 30 * 24 * time.Hour
	a := newSignInServer(t)
	for _, name := range []string{"@prompt", "@late", "@absent"} {
		a.grantRole("acme/shop", name, "viewer")
	}
	prompt, late := provider.Account{ID: 1, Login: "prompt"}, provider.Account{ID: 2, Login: "late"}
	a.ahead.Store(int64(month - margin))
	a.expect(http.StatusOK, a.session("github", prompt), readShop, "")
	admin := a.adminReader()
	admin.shows(admin.get(shopSettings), http.StatusOK, "invited until", "!invitation lapsed")

	a.ahead.Store(int64(month))
	a.expect(http.StatusOK, a.session("github", prompt), readShop, "")
	session := a.session("github", late)
	a.expect(http.StatusNotFound, session, readShop, "")
	admin.shows(admin.get(shopSettings), http.StatusOK, "!invited until", "invitation lapsed")

	add := admin.form(shopSettings, "/settings/members?", "")
	admin.shows(admin.submit(add.with("member=@absent")), http.StatusOK, "invited until")
	admin.shows(admin.submit(add.with("member=@late")), http.StatusOK, "Added @late", "!invitation lapsed")
	a.expect(http.StatusOK, session, readShop, "")
}
