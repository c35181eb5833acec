package server

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/racedesk/racedesk/internal/server/forms"
	"github.com/racedesk/racedesk/internal/service/accounts"
	"github.com/racedesk/racedesk/internal/test/testenv"
	"github.com/racedesk/racedesk/internal/test/testenv/provider"
)

const shopSettings = "/settings" + inShop

func newShopReader(t *testing.T) reader {
	t.Helper()
	a := newAPIServer(t, Config{})
	a.must(http.StatusCreated, "POST /api/v1/runs"+inShop, testenv.RaceLog("Push", "Pop"))
	return a.adminReader()
}

func TestOverlappingRepeatsActOnceAndOtherContentActsAgain(t *testing.T) {
	r := newShopReader(t)
	form := r.form(shopSettings, "/settings/tokens?", "")
	tokens := func(want float64) {
		t.Helper()
		if got := r.must(http.StatusOK, "GET /api/v1/tokens"+inShop, "")["total"]; got != want {
			t.Errorf("%v tokens, want %v", got, want)
		}
	}
	var clicks sync.WaitGroup
	for range 8 {
		clicks.Go(func() { r.shows(r.post(form.with("token=nightly")), http.StatusSeeOther) })
	}
	clicks.Wait()
	tokens(1)
	r.shows(r.adminReader().get(shopSettings), http.StatusOK, "!rdp_")
	secret := regexp.MustCompile(`rdp_\w+`).FindString(r.get(shopSettings).body)
	r.shows(r.call(secret, readShop, ""), http.StatusOK)
	r.shows(r.get(shopSettings), http.StatusOK, "nightly", "!rdp_")

	// The second click may come when the first answer is on its way, and the browser then drops that.
	r.shows(r.submit(form.with("token=nightly")), http.StatusOK, secret)
	r.ahead.Store(int64(time.Minute))
	r.shows(r.submit(form.with("token=nightly")), http.StatusOK, "Sent already", "!rdp_")
	tokens(1)
	r.shows(r.submit(form.with("token=weekly")), http.StatusOK, "rdp_", "!"+secret)
	r.submit(r.form(shopSettings, "/settings/tokens?", "").with("token=nightly"))
	tokens(3)
}

func TestARepeatDoesNotActAfterARestart(t *testing.T) {
	r := newShopReader(t)
	form := r.form(shopSettings, "/settings/tokens?", "")
	r.shows(r.submit(form.with("token=nightly")), http.StatusOK, "rdp_")
	// The server is killed in the middle of this one.
	cutOff := form.with("token=weekly")
	request := httptest.NewRequestWithContext(t.Context(), http.MethodPost, cutOff.action, nil)
	request.PostForm = cutOff.values
	digest, err := forms.DigestOf(request)
	r.check(err)
	_, _, err = r.services.Accounts.BeginSubmission(digest[:])
	r.check(err)

	restarted, err := New(Config{Store: r.store, AdminToken: apiAdmin})
	r.check(err)
	listening := httptest.NewServer(restarted)
	t.Cleanup(listening.Close)
	r = (&apiServer{Server: restarted, t: t, base: listening.URL}).adminReader()
	r.shows(r.submit(form.with("token=nightly")), http.StatusOK, "Sent already", "!rdp_")
	refused := r.submit(cutOff)
	r.shows(refused, http.StatusConflict, "see whether it took effect", "!rdp_")
	r.shows(r.submit(r.formIn(refused, "/settings/tokens?", "token=weekly")), http.StatusOK, "rdp_")
	r.shows(r.submit(form.with("token=first sent now")), http.StatusOK, "rdp_")
	r.expectField("/tokens"+inShop, "total", "3")
}

func TestARepeatDoesNotClaimWhatHasBeenUndone(t *testing.T) {
	r := newShopReader(t)
	add := r.form(shopSettings, "/settings/members?", "").with("member=@dev")
	r.shows(r.submit(add), http.StatusOK, "Added @dev")
	r.submit(r.form(shopSettings, "/settings/members/1/revoke", ""))
	r.shows(r.submit(add), http.StatusOK, "Sent already", "!Added @dev")
}

func TestAnOldPageDoesNotUndoAFixThatItDidNotShow(t *testing.T) {
	r := newShopReader(t)
	r.must(http.StatusOK, "POST /api/v1/clusters/1/changes", `{"action": "propose-fix", "commit": "aaaaaaa"}`)
	withdraw, fix := r.form("/clusters/1", "/clusters/1", "action=reopen"), r.form("/clusters/1", "/clusters/1", "action=fix")
	r.must(http.StatusOK, "POST /api/v1/clusters/1/changes", `{"action": "fix", "commit": "aaaaaaa"}`)
	r.shows(r.submit(withdraw), http.StatusConflict, "is now fixed")
	r.shows(r.submit(fix.with("commit=bbbbbbb&note=mine")), http.StatusConflict, "is now fixed", "mine")
	r.expectField("/clusters/1", "state", "fixed")
}

func TestAnOldInboxDoesNotReplaceAFixThatItDidNotShow(t *testing.T) {
	d := newDeskServer(t)
	d.report("branch=main", "Push")
	d.report("branch=main", "Pop")
	r := d.adminReader()
	old := r.form("/clusters"+inShop, "/clusters", "")
	d.act(`"clusters": ["2"], "action": "fix", "commit": "aaaaaaa"`)
	refused := r.submit(old.with("action=fix&commit=bbbbbbb&cluster=1&cluster=2"))
	if r.shows(refused, http.StatusConflict, "2 is now fixed", `value="bbbbbbb"`); strings.Count(refused.body, " checked") != 1 {
		t.Errorf("the refusal lost the tick of the cluster that is still open:\n%s", refused.body)
	}
	r.expectField("/clusters/1", "state", "new")
	r.shows(r.submit(old.with("action=assign&owner=@dev&cluster=1&cluster=2")), http.StatusOK, "2 clusters")
}

func TestAnOldPageReplacesNothingThatItDidNotShow(t *testing.T) {
	const fixed, proposed = `{"action": "fix", "commit": "aaaaaaa"}`, `{"action": "propose-fix", "commit": "aaaaaaa"}`
	const assigned, graded = `{"action": "assign", "owners": ["@theirs"]}`, `{"action": "severity", "severity": "critical"}`
	const proposedAgain = `{"action": "propose-fix", "commit": "bbbbbbb"}`
	for name, c := range map[string]struct{ before, meanwhile, action, typed, refusal string }{
		"owners":               {"", assigned, "assign", "owners=@mine", "is now assigned to @theirs"},
		"a severity":           {"", graded, "severity", "severity=low", "now has critical severity"},
		"a proposal":           {"", proposed, "propose-fix", "commit=ccccccc", "a change to its fix"},
		"another proposal":     {proposed, proposedAgain, "reopen", "", "a change to its fix"},
		"another fix":          {fixed, `{"action": "fix", "commit": "bbbbbbb"}`, "reopen", "", "a change to its fix"},
		"the same owners":      {"", assigned, "assign", "owners=@theirs", ""},
		"something else":       {assigned, graded, "assign", "owners=@mine", ""},
		"owners in the inbox":  {graded, assigned, "", "action=assign&owner=@mine&cluster=1", "is now assigned to @theirs"},
		"a fix in the inbox":   {proposed, proposedAgain, "", "action=fix&commit=ccccccc&cluster=1", "a change to its fix"},
		"others in the inbox":  {graded, proposed, "", "action=severity&severity=low&cluster=1", ""},
		"a confirmed proposal": {"", proposed, "confirm", "", ""},
	} {
		t.Run(name, func(t *testing.T) {
			r := newShopReader(t)
			if c.before != "" {
				r.must(http.StatusOK, "POST /api/v1/clusters/1/changes", c.before)
			}
			page, action, hidden := "/clusters/1", "/clusters/1", "action="+c.action
			if c.action == "" {
				page, action, hidden = "/clusters"+inShop, "/clusters", "form=bulk"
			}
			form := r.form(page, action, hidden)
			r.must(http.StatusOK, "POST /api/v1/clusters/1/changes", c.meanwhile)
			stored := func() string { return r.call(apiAdmin, "GET /api/v1/clusters/1", "").body }
			theirs := stored()
			if c.refusal != "" {
				refused := r.submit(form.with(c.typed))
				if r.shows(refused, http.StatusConflict, c.refusal); stored() != theirs {
					t.Fatalf("the cluster was\n%s and is\n%s", theirs, stored())
				}
				form = r.formIn(refused, action, hidden)
			}
			if r.shows(r.submit(form.with(c.typed)), http.StatusOK); c.refusal != "" && stored() == theirs {
				t.Error("the form that came back changed nothing")
			}
		})
	}
}

func TestAnOldPageDoesNotDismissAReportThatItDidNotShow(t *testing.T) {
	d := newDeskServer(t)
	d.report("branch=main", "Push")
	d.act(`"clusters": ["1"], "action": "fix", "commit": "aaaaaaa"`)
	d.report("branch=main&commit=bbbbbbb", "Push")
	r := d.adminReader()
	keep := r.form("/clusters/1", "/clusters/1", "action=fix")
	d.report("branch=main&commit=ccccccc", "Push")
	refused := r.submit(keep)
	r.shows(refused, http.StatusConflict, "a change to its fix")
	d.report("branch=main&commit=bbbbbbb", "Push")
	r.shows(r.submit(r.formIn(refused, "/clusters/1", "action=fix")), http.StatusOK, "!Keep it fixed")
}

func TestAnOldPageReopensAClusterThatIsStillReported(t *testing.T) {
	d := newDeskServer(t)
	d.report("branch=main", "Push")
	d.act(`"clusters": ["1"], "action": "fix", "commit": "aaaaaaa"`)
	r := d.adminReader()
	reopen := r.form("/clusters/1", "/clusters/1", "action=reopen")
	d.report("branch=main&commit=bbbbbbb", "Push")
	r.shows(r.submit(reopen), http.StatusOK)
	r.expectField("/clusters/1", "state", "confirmed")
}

func TestARefusalShowsWhatItsFormNoLongerHasAFieldFor(t *testing.T) {
	d := newDeskServer(t)
	d.report("branch=main", "Push")
	r := d.adminReader()
	fix := r.form("/clusters/1", "/clusters/1", "action=fix")
	d.act(`"clusters": ["1"], "action": "fix", "commit": "aaaaaaa"`)
	d.report("branch=main&commit=bbbbbbb", "Push")
	r.shows(r.submit(fix.with("commit=ccccccc&note=the+lock+is+per+shard")), http.StatusConflict, "Keep it fixed", "ccccccc", "the lock is per shard")
}

func TestSettingsFromAnOldPageKeepWhatOthersHaveSet(t *testing.T) {
	r := newShopReader(t)
	r.must(http.StatusOK, "PATCH /api/v1/project"+inShop, `{"allow_attested": true, "redact": ["old-1"]}`)
	form := r.form(shopSettings, "/settings?", "")
	r.must(http.StatusOK, "PATCH /api/v1/project"+inShop, `{"allow_attested": false, "default_branch": "trunk", "redact": ["old-1", "theirs-1"]}`)
	form = r.formIn(r.submit(form.with("redact=mine-(")), "/settings?", "")
	saved := r.formIn(r.submit(form.with("redact=mine-1")), "/settings?", "default_branch=trunk&redact=mine-1%0Atheirs-1")
	if saved.values.Has("allow_attested") {
		t.Error("attested records are accepted again")
	}
}

func TestARefusedFormCanBeSentAgainOnceItsCauseIsGone(t *testing.T) {
	r := newShopReader(t)
	r.must(http.StatusOK, "POST /api/v1/members"+inShop, `{"name": "@lead", "role": "admin"}`)
	form := r.form(shopSettings, "/settings/members?", "").with("member=@Lead&role=viewer")
	refused := r.submit(form)
	r.shows(refused, http.StatusConflict, "@lead has the role admin already")
	r.formIn(refused, "/settings/members?", "member=@Lead&role=viewer")
	r.formIn(refused, "/settings/members/1?", "role=admin")
	r.must(http.StatusNoContent, "DELETE /api/v1/members/1"+inShop, "")
	r.shows(r.submit(form), http.StatusOK, "Added @Lead as viewer.")
	r.shows(r.get(shopSettings), http.StatusOK, "!Added")
}

func TestAnAdminCannotAddThemselfAgain(t *testing.T) {
	a := newSignInServer(t)
	a.grantRole("acme/shop", "@lead", "admin")
	r := reader{a.apiServer, a.session("github", provider.Account{ID: 1, Login: "lead", Email: "lead@example.com"})}
	for _, name := range []string{"@LEAD", "lead@example.com", "github:1"} {
		r.shows(r.submit(r.form(shopSettings, "/settings/members?", "").with("member="+name)), http.StatusConflict, "has the role admin already")
	}
}

func TestARefusalKeepsEveryKindOfField(t *testing.T) {
	r := newShopReader(t)
	r.must(http.StatusOK, "PATCH /api/v1/project"+inShop, `{"allow_attested": true, "redact": ["old"]}`)
	form := r.form(shopSettings, "/settings?", "allow_attested=on")
	form.values.Del("allow_attested")
	typed := url.Values{"redact": {"\n</textarea><b>(\nsecond"}, "default_branch": {`"><b>`}}.Encode()
	// The second refusal comes from the page of the first.
	for range 2 {
		refused := r.submit(form.with(typed))
		r.shows(refused, http.StatusUnprocessableEntity, "Not done")
		if form = r.formIn(refused, "/settings?", typed); form.values.Has("allow_attested") || strings.Contains(refused.body, "<b>") {
			t.Errorf("the box is ticked again, or the text became markup: %s", refused.body)
		}
	}
}

func TestWhatWasTypedOutlivesTheSession(t *testing.T) {
	a := newSignInServer(t)
	a.must(http.StatusCreated, "POST /api/v1/runs"+inShop, testenv.RaceLog("Push"))
	a.grantRole("acme/shop", "@dev", "triager")
	r := reader{a.apiServer, a.session("github", provider.Account{ID: 1, Login: "dev"})}
	form := r.form("/clusters/1", "/clusters/1", "action=note").with("note=the lock is per shard")
	a.ahead.Store(int64(accounts.PersonSessionLifetime + time.Minute))
	r.shows(r.submit(form), http.StatusUnauthorized, "session has ended", "the lock is per shard", "/signin/github?next=%2Fclusters%2F1")
	fromElsewhere := r.call("", "POST "+form.action, form.values.Encode(), "Sec-Fetch-Site", "cross-site", "Content-Type", "application/x-www-form-urlencoded")
	r.shows(fromElsewhere, http.StatusUnauthorized, "!the lock is per shard")
}

func TestAFailedSignInOffersAnotherToTheSamePage(t *testing.T) {
	a, account := newSignInServer(t), provider.Account{ID: 1, Login: "dev"}
	const again = "/signin/github?next=%2Fruns%2F7"
	a.fake.SetDown(true)
	start := a.call("", "GET /signin/oidc?next=/runs/7", "")
	reader{apiServer: a.apiServer}.shows(start, http.StatusBadGateway, "could not be reached", again)
	a.fake.SetDown(false)
	callback, cookie := a.begin("github", "/runs/7", account)
	r, code := reader{a.apiServer, cookie}, regexp.MustCompile(`code=\w+`)
	r.shows(r.get(code.ReplaceAllString(callback[len("GET "):], "error=access_denied")), http.StatusUnauthorized, "access_denied", again)
	r.shows(r.get(code.ReplaceAllString(callback[len("GET "):], "code=wrong")), http.StatusBadGateway, again)
	// The attempt's own cookie has expired, and the other is left.
	r.cookie = cookieOf(start)
	r.shows(r.get(callback[len("GET "):]), http.StatusUnauthorized, "took too long", again)
}
