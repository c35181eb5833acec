package server

import (
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/racedesk/racedesk/internal/test/testenv"
	"github.com/racedesk/racedesk/internal/test/testenv/provider"
)

// audience names the callers that a route lets in, besides the server's admin.
type audience []string

var (
	everyone     = audience{"nobody"}
	signedIn     = audience{"viewer", "triager", "admin", "outsider", "stranger"}
	ciAndViewers = audience{"ci", "viewer", "triager", "admin"}
	ciAndAdmins  = audience{"ci", "admin"}
	viewers      = audience{"viewer", "triager", "admin"}
	triagers     = audience{"triager", "admin"}
	admins       = audience{"admin"}
	serverAdmin  = audience{}
)

// audiences states who may do what, apart from the permissions that routes ask for.
// A GET that it does not name is for viewers, and any other route for admins.
var audiences = map[string]audience{}

// openTo adds to that statement. A feature calls it from an init in its own test file.
func openTo(who audience, routes ...string) {
	for _, route := range routes {
		audiences[route] = who
	}
}

// walkFixtures make the things of acme/shop with ID 1 that a route's scope looks for. A feature adds its own.
var walkFixtures []func(*apiServer)

func init() {
	openTo(everyone, "GET /healthz", "HEAD /healthz", "GET /api/openapi.yaml")
	openTo(signedIn, "GET /", "POST /signout")
	openTo(ciAndAdmins, "POST /api/v1/runs")
	openTo(ciAndViewers, "GET /api/v1/runs", "GET /api/v1/runs/:id", "GET /api/v1/commits/:commit", "GET /api/v1/baseline", "GET /api/v1/policy",
		"GET /api/v1/suppressions", "GET /api/v1/suppressions/:id", "GET /api/v1/suppressions/export", "GET /api/v1/review")
	openTo(triagers, "POST /api/v1/suppressions", "POST /api/v1/suppressions/preview", "POST /api/v1/suppressions/:id/changes",
		"POST /api/v1/meetings", "GET /suppressions/new", "POST /suppressions", "POST /suppressions/:id", "POST /meetings",
		"POST /clusters", "POST /api/v1/clusters/changes")
	openTo(admins, "GET /settings", "GET /api/v1/project", "GET /api/v1/tokens", "GET /api/v1/members")
	openTo(serverAdmin, "GET /metrics", "GET /api/v1/projects", "POST /api/v1/signin-links")
}

func audienceOf(route string) audience {
	who, stated := audiences[route]
	switch {
	case stated:
		return who
	case strings.HasPrefix(route, "GET /assets/"):
		return everyone
	case strings.HasPrefix(route, "GET "):
		return viewers
	}
	return admins
}

// walker is one caller, with its credential and the status with which it is turned away.
type walker struct {
	name, token, cookie string
	refusal             int
}

type routeWalk struct {
	signInServer
	walkers []walker
}

func newRouteWalk(t *testing.T) routeWalk {
	t.Helper()
	a := newSignInServer(t)
	a.must(http.StatusCreated, "POST /api/v1/runs"+inShop, testenv.RaceLog("Push"))
	a.must(http.StatusCreated, "POST /api/v1/suppressions"+inShop, a.rule(`"cluster": "1"`))
	// The walk revokes token 1 and member 1, so neither is one of its callers.
	a.projectToken("acme/shop")
	a.grantRole("acme/shop", "@spare", "viewer")
	for _, fixture := range walkFixtures {
		fixture(a.apiServer)
	}
	own := a.projectToken("acme/shop")
	w := routeWalk{a, []walker{
		{name: "nobody", refusal: http.StatusUnauthorized},
		{name: "a wrong token", token: own + "x", refusal: http.StatusUnauthorized},
		{name: "another project's ci", token: a.projectToken("acme/web"), refusal: http.StatusForbidden},
		{name: "ci", token: own, refusal: http.StatusForbidden},
	}}
	a.grantRole("acme/web", "@outsider", "admin")
	for id, name := range []string{"outsider", "stranger", "viewer", "triager", "admin"} {
		refusal := http.StatusNotFound
		if slices.Contains(viewers, name) {
			a.grantRole("acme/shop", "@"+name, name)
			refusal = http.StatusForbidden
		}
		w.walkers = append(w.walkers, walker{name: name, cookie: a.session("github", provider.Account{ID: id + 1, Login: name}), refusal: refusal})
	}
	w.walkers = append(w.walkers, walker{name: "the server's admin", token: apiAdmin})
	return w
}

// routes leaves out signing in, which has tests of its own, and puts signing out last.
func (w routeWalk) routes() []string {
	names := map[string]bool{}
	for _, route := range w.echo.Routes() {
		if name := route.Method + " " + route.Path; !strings.HasPrefix(name, "GET /signin") && name != "POST /signout" {
			names[name] = true
		}
	}
	// Deleting comes after the rest of the alphabet, so that the other routes still find their subjects.
	sorted := slices.Sorted(maps.Keys(names))
	slices.Reverse(sorted)
	return append(sorted, "POST /signout")
}

func (w routeWalk) visit(who walker, route, query, site string) apiAnswer {
	return w.call(who.token, routeParameter.ReplaceAllString(route, "1")+query, "", "Cookie", who.cookie, "Sec-Fetch-Site", site)
}

func (w routeWalk) walker(name string) walker {
	return w.walkers[slices.IndexFunc(w.walkers, func(who walker) bool { return who.name == name })]
}

var inlineCode = regexp.MustCompile(`<style|<script>|<[^>]* (style|on[a-z]+)="`)

func TestEveryRouteWithEveryCaller(t *testing.T) {
	w := newRouteWalk(t)
	for _, route := range w.routes() {
		let := audienceOf(route)
		if slices.Contains(let, "nobody") {
			if with, without := w.visit(walker{token: apiAdmin}, route, "", ""), w.visit(walker{}, route, "", ""); with.status != without.status {
				t.Errorf("%s answered nobody with %d, and the admin with %d", route, without.status, with.status)
			}
			continue
		}
		if !strings.HasPrefix(route, "GET ") {
			if answer := w.visit(w.walker("admin"), route, inShop, "cross-site"); answer.status != http.StatusForbidden || !strings.Contains(answer.body, "cookie") {
				t.Errorf("%s answered a form of another site with %d", route, answer.status)
			}
		}
		for _, who := range w.walkers {
			w.checkAnswer(who, route, let, w.visit(who, route, inShop, "same-origin"))
		}
	}
}

func (w routeWalk) checkAnswer(who walker, route string, let audience, answer apiAnswer) {
	refusal := who.refusal
	if len(let) == 0 && refusal == http.StatusNotFound {
		refusal = http.StatusForbidden
	}
	hidden := strings.Contains(answer.body, "no role in its project")
	if slices.Contains(let, who.name) || who.token == apiAdmin {
		if hidden || answer.status == http.StatusUnauthorized || answer.status == http.StatusForbidden || answer.status >= http.StatusInternalServerError {
			w.t.Errorf("%s refused %s with %d: see openTo and walkFixtures", route, who.name, answer.status)
		}
	} else if answer.status != refusal || refusal == http.StatusNotFound && !hidden {
		w.t.Errorf("%s answered %s with %d, want %d: see openTo and walkFixtures", route, who.name, answer.status, refusal)
	}
	if who.refusal == http.StatusNotFound && strings.Contains(answer.body+answer.header.Get("Location"), "acme/shop") {
		w.t.Errorf("%s names the project to %s", route, who.name)
	}
	policy := answer.header.Get("Content-Security-Policy")
	if !strings.HasPrefix(policy, "default-src 'none'") || strings.Contains(policy, "unsafe") {
		w.t.Errorf("%s has the security policy %q", route, policy)
	}
	if found := inlineCode.FindString(answer.body); found != "" && strings.HasPrefix(answer.header.Get("Content-Type"), "text/html") {
		w.t.Errorf("%s has %q, which its security policy blocks", route, found)
	}
}

func TestIDsOfAnotherProjectAreOutOfReach(t *testing.T) {
	w, inWeb := newRouteWalk(t), "?project=acme/web"
	outsider := w.walker("outsider")
	for _, route := range w.routes() {
		if strings.Contains(route, ":id") && len(audienceOf(route)) > 0 {
			if answer := w.visit(outsider, route, inWeb, "same-origin"); answer.status != http.StatusNotFound || strings.Contains(answer.body, "acme/shop") {
				t.Errorf("%s answered %d %.200s", route, answer.status, answer.body)
			}
		}
	}
	for line, body := range map[string]string{
		"POST /api/v1/suppressions" + inWeb:            w.rule(`"cluster": "1"`),
		"POST /api/v1/suppressions/preview" + inWeb:    `{"cluster": "1"}`,
		"GET /suppressions/new" + inWeb + "&cluster=1": "",
	} {
		answer := w.call("", line, body, "Cookie", outsider.cookie, "Sec-Fetch-Site", "same-origin")
		if answer.status == http.StatusCreated || strings.Contains(answer.body, "ring.go") || strings.Contains(answer.body, "Push") {
			t.Errorf("%s answered %d %.300s", line, answer.status, answer.body)
		}
	}
	absent := w.expect(http.StatusNotFound, outsider.cookie, "GET /api/v1/runs?project=acme/none", "")
	if present := w.expect(http.StatusNotFound, outsider.cookie, readShop, ""); present.body != absent.body {
		t.Errorf("a project that exists gives %s, and another %s", present.body, absent.body)
	}
	w.expect(http.StatusNotFound, outsider.cookie, "POST /api/v1/tokens?project=acme/none", `{"name": "ci"}`)
}
