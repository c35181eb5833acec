package e2e

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/racedesk/racedesk/internal/test/testenv"
	"github.com/racedesk/racedesk/internal/test/testenv/browser"
)

// startImpatientProxy holds back the answer to every other POST until the browser has given up on it, as a second click makes it do.
// It answers GET /held once it has such an answer.
func startImpatientProxy(t *testing.T, server *testenv.Server) (address string, posts *atomic.Int32) {
	target, err := url.Parse(server.URL)
	must(t, err)
	proxy, posts, held := httputil.NewSingleHostReverseProxy(target), new(atomic.Int32), make(chan bool, 2)
	listening := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path == "/held":
			w.Header().Set("Cache-Control", "no-store")
			select {
			case <-held:
			case <-r.Context().Done():
			}
		case r.Method == http.MethodPost && posts.Add(1)%2 == 1:
			proxy.ServeHTTP(httptest.NewRecorder(), r)
			held <- true
			<-r.Context().Done()
		default:
			proxy.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(listening.Close)
	return listening.URL, posts
}

func TestBrowserDoubleClickActsOnce(t *testing.T) {
	server := testenv.StartServer(t)
	address, posts := startImpatientProxy(t, server)
	chromium := browser.New(t)
	server.Upload(t, "project=acme/shop", testenv.RaceLog("Push"))
	chromium.Open(strings.Replace(server.SignInURL, server.URL, address, 1))
	// A tab that is loading takes no commands, so the page itself has to click again.
	clickTwice := func(button string) {
		browser.Evaluate[bool](chromium, `fetch("/held").then(() => document.querySelector("`+button+`").click()); window.clicked = true`)
		chromium.Click(button)
		chromium.Await(`!window.clicked`)
	}

	chromium.Open(address + "/clusters/1")
	chromium.Type("[data-action=note] [name=note]", "the lock is per shard")
	clickTwice("[data-action=note] button")
	if history := chromium.Text("#history:target"); strings.Count(history, "the lock is per shard") != 1 {
		t.Errorf("the history is %q", history)
	}

	chromium.Open(address + "/settings?project=acme/shop")
	chromium.Type("[name=token]", "nightly")
	clickTwice("#tokens .primary")
	ci := testenv.Command{Env: append(server.Env(), "RACEDESK_TOKEN="+chromium.Text(".secret"))}
	expectCLI(t, ci, "suppressions list --project acme/shop", 0)
	if tokens := chromium.Text("#tokens .items"); strings.Count(tokens, "Revoke") != 1 || posts.Load() != 4 {
		t.Errorf("after %d requests the tokens are %q", posts.Load(), tokens)
	}
}

func TestBrowserFormsAfterReloadBackAndRefusalWithoutScripts(t *testing.T) {
	chromium, server := browser.New(t), testenv.StartServer(t)
	chromium.DisableScripts()
	want := func(expression string) {
		t.Helper()
		if !browser.Evaluate[bool](chromium, `{ const one = s => document.querySelector(s), count = s => document.querySelectorAll(s).length; `+expression+` }`) {
			t.Errorf("on %s, not so: %s\n%s", chromium.URL(), expression, chromium.Text("main"))
		}
	}
	const outcomeInView = `(box => box.top >= 0 && box.bottom <= innerHeight)(one(".outcome").getBoundingClientRect())`
	chromium.Resize(390, 700)
	chromium.Open(server.SignInURL)
	chromium.Type("[name=name]", "acme/shop")
	chromium.Follow("#new-project button")
	want(`one("#tokens .outcome").innerText.includes("Created acme/shop")`)

	chromium.Type("[name=token]", "nightly")
	chromium.Follow("#tokens .primary")
	want(`count(".secret") == 1 && ` + outcomeInView)
	chromium.Reload()
	want(`count(".outcome") == 0 && count("#tokens .settings-row") == 1`)

	chromium.Type("[name=member]", "@lead")
	chromium.Follow("#members .primary")
	chromium.GoBack()
	browser.Evaluate[string](chromium, `document.querySelector("[name=member]").value = "@dev"`)
	chromium.Follow("#members .primary")
	want(`count("#members .settings-row") == 2`)

	chromium.Type("[name=member]", "@LEAD")
	if status := chromium.Follow("#members .primary"); status != http.StatusConflict {
		t.Errorf("adding a member again: %d", status)
	}
	want(`one("[name=member]").value == "@LEAD" && one("[name=member]").form.contains(one(".outcome")) && ` + outcomeInView)
}

func TestBrowserShowsNoSecretAndNoFormerRoleAfterBack(t *testing.T) {
	r := newReviewer(t, "Push")
	r.post("/api/v1/members", `{"name": "@dev", "role": "viewer"}`)
	r.DisableScripts()
	r.visit("/settings")
	r.Type("[name=token]", "nightly")
	r.Follow("#tokens .primary")
	r.sees("#tokens", "rdp_")
	r.Follow(`a[href^="/runs"]`)
	r.GoBack()
	r.sees("#tokens", "nightly", "!rdp_")

	const role = "#members .settings-row select"
	r.visit("/settings")
	r.Choose(role, "admin")
	r.Follow(role + " + button")
	r.sees(role, "admin")
	r.post("/api/v1/members", `{"name": "@dev", "role": "viewer"}`)
	r.GoBack()
	r.sees(role, "viewer")
}

func TestBrowserShowsNoFilterThatIsNotAppliedAfterBack(t *testing.T) {
	r := newReviewer(t, "Push")
	r.addRule(`"cluster": 1`, "fix verified", 60)
	r.DisableScripts()
	for _, list := range []string{"/clusters", "/suppressions"} {
		r.visit(list)
		r.Type("#search", "drain")
		r.Follow(".filters button")
		r.GoBack()
		r.sees("#search", "!drain")
	}
}
