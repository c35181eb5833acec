package server

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/racedesk/racedesk/internal/test/testenv"
	"github.com/racedesk/racedesk/triage/diagnosis"
)

// formCase says where a route's form is, and what to type into it.
type formCase struct {
	// page has the form whose action starts as given, and that sends the fields in hidden.
	page, action, hidden string
	// good is accepted. bad is refused, and is empty for a form that has nothing to get wrong.
	good, bad string
	prepare   func(hubServer)
}

// formCases has a case for each page route that takes a POST.
var formCases = map[string]formCase{
	"/projects":                    {page: "/projects", action: "/projects", good: "name=acme/till", bad: "name=my till"},
	"/settings":                    {page: shopSettings, action: "/settings?", good: "default_branch=trunk", bad: "redact=order-("},
	"/settings/tokens":             {page: shopSettings, action: "/settings/tokens?", good: "token=nightly", bad: "token=" + strings.Repeat("é", 99)},
	"/settings/tokens/:id/revoke":  {page: shopSettings, action: "/settings/tokens/1/revoke"},
	"/settings/members":            {page: shopSettings, action: "/settings/members?", good: "member=@ops", bad: "member=Jane Doe&role=admin"},
	"/settings/members/:id":        {page: shopSettings, action: "/settings/members/1?", good: "role=admin"},
	"/settings/members/:id/revoke": {page: shopSettings, action: "/settings/members/1/revoke"},
	"/settings/webhook":            {page: shopSettings, action: "/settings/webhook", good: "url=https://hooks.invalid/never-called", bad: "url=hooks"},
	"/deliveries":                  {page: "/deliveries" + inShop, action: "/deliveries", prepare: failADelivery},
	"/clusters": {
		page: "/clusters" + inShop, action: "/clusters?", good: "cluster=2&action=assign&owner=@ops", bad: "cluster=2&action=assign&owner=Jane Doe",
	},
	"/clusters/:id":       {page: "/clusters/2", action: "/clusters/2", hidden: "action=assign", good: "owners=@ops", bad: "owners=Jane Doe&note=hers"},
	"/clusters/:id/issue": {page: "/clusters/2", action: "/clusters/2/issue", prepare: deliverMeanwhile},
	"/clusters/:id/diagnoses": {
		page: "/clusters/1", action: "/clusters/1/diagnoses", hidden: "answer=", prepare: addDiagnosis,
		good: "analyst=second&answer=" + url.QueryEscape(scriptedAnswer), bad: "analyst=second&answer=Finding: a guess",
	},
	"/clusters/:id/reproductions": {page: "/clusters/1", action: "/clusters/1/reproductions", good: "run=2", bad: "run=99", prepare: addDiagnosis},
	"/suppressions": {
		page: "/suppressions/new" + inShop + "&cluster=2", action: "/suppressions?", good: "owner=@ops&reason=harmless", bad: "owner=@ops&reason=harmless&expires=2001-01-01",
	},
	"/suppressions/:id": {page: "/suppressions/1", action: "/suppressions/1", hidden: "action=renew", good: "why=still needed", bad: "why=late&expires=2001-01-01"},
	"/suppressions/import": {
		page: "/suppressions/import" + inShop, action: "/suppressions/import", good: "text=race:queue.Pop", bad: "text=[{&owner=@ops",
	},
	"/review/notes": {page: "/review" + inShop, action: "/review/notes", good: "notes=brief&then=return"},
	"/meetings":     {page: "/review/close" + inShop + "&meeting=1", action: "/meetings"},
}

func failADelivery(h hubServer) {
	receiver := httptest.NewServer(http.NotFoundHandler())
	h.t.Cleanup(receiver.Close)
	h.must(http.StatusOK, "PUT /api/v1/webhook"+inShop, `{"url": "`+receiver.URL+`"}`)
	h.must(http.StatusOK, "POST /api/v1/webhook/test"+inShop, "")
	h.check(h.outbox.Drain(h.t.Context()))
}

func deliverMeanwhile(h hubServer) {
	ctx, stop := context.WithCancel(h.t.Context())
	var worker sync.WaitGroup
	worker.Go(func() { h.outbox.Run(ctx) })
	h.t.Cleanup(func() { stop(); worker.Wait() })
}

func addDiagnosis(h hubServer) {
	h.must(http.StatusCreated, "POST /api/v1/runs"+inShop+"&run_id=2", testenv.RaceLog("Push"))
	brief := diagnosis.Excerpt{File: "ring.go", First: 7, Lines: []string{"r.count++"}}.Markdown("")
	post := func(path string, body map[string]string) {
		text, err := json.Marshal(body)
		h.check(err)
		h.must(http.StatusCreated, "POST /api/v1/clusters/1/"+path, string(text))
	}
	post("briefs", map[string]string{"text": brief})
	post("diagnoses", map[string]string{"brief": "1", "answer": scriptedAnswer})
}

func TestEveryFormActsOnceAndKeepsWhatWasTyped(t *testing.T) {
	for route := range newAPIServer(t, Config{}).routes {
		path, posts := strings.CutPrefix(route, "POST ")
		// Signing out leaves no session to send a repeat with.
		if !posts || isAPI(path) || path == "/signout" {
			continue
		}
		t.Run(path, func(t *testing.T) {
			c, found := formCases[path]
			if !found {
				t.Fatal("add the route to formCases")
			}
			h := newHubServer(t)
			h.must(http.StatusCreated, "POST /api/v1/runs"+inShop, testenv.RaceLog("Push", "Pop"))
			h.must(http.StatusCreated, "POST /api/v1/suppressions"+inShop, h.rule(`"cluster": "1"`))
			h.must(http.StatusOK, "POST /api/v1/members"+inShop, `{"name": "@dev", "role": "viewer"}`)
			h.projectToken("acme/shop")
			if c.prepare != nil {
				c.prepare(h)
			}
			form := h.form(c.page, c.action, c.hidden)
			if c.bad != "" {
				form = h.checkRefusal(c, form)
			}
			h.checkRepeats(form.with(c.good))
		})
	}
}

// checkRefusal returns the form of the page that came back, with the bad input taken out again.
func (r reader) checkRefusal(c formCase, form pageForm) pageForm {
	refused := r.post(form.with(c.bad))
	r.shows(refused, http.StatusUnprocessableEntity, `role="alert"`)
	typed, err := url.ParseQuery(c.bad)
	r.check(err)
	// A button's value is no field's.
	typed.Del("action")
	again := r.formIn(refused, c.action, typed.Encode())
	for name := range typed {
		again.values[name] = form.values[name]
	}
	return again
}

var noticeOfAction = regexp.MustCompile(`class="notice[^>]*role="status".{0,80}`)

func (r reader) checkRepeats(form pageForm) {
	signedOut := reader{apiServer: r.apiServer}.post(form)
	for _, name := range form.texts {
		r.shows(signedOut, http.StatusUnauthorized, strings.TrimSpace(form.values.Get(name)))
	}
	answers := make([]apiAnswer, 3)
	var clicks sync.WaitGroup
	for i := range answers {
		clicks.Go(func() { answers[i] = r.post(form) })
	}
	clicks.Wait()
	location := answers[0].header.Get("Location")
	for _, answer := range answers {
		if r.shows(answer, http.StatusSeeOther); answer.header.Get("Location") != location {
			r.t.Errorf("one click led to %s, and another to %s", location, answer.header.Get("Location"))
		}
	}
	r.shows(r.get(location), http.StatusOK)
	if again := noticeOfAction.FindString(r.get(location).body); again != "" {
		r.t.Errorf("a reload shows %s", again)
	}
	r.ahead.Add(int64(time.Minute))
	r.shows(r.submit(form), http.StatusOK, "Sent already")
}
