package server

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/racedesk/racedesk/internal/test/testenv/browser"
	"github.com/racedesk/racedesk/internal/test/testenv/provider"
)

func init() {
	openTo(triagers, "GET /review/notes", "POST /review/notes", "GET /review/close")
	openTo(admins, "GET /suppressions/import")
}

// seedMeeting gives rules 1 to 7 one need each, in the reverse of the agenda's order, and rule 8 none.
func (a *apiServer) seedMeeting() {
	const main = "branch=main&job=go"
	functions := []string{"Peek", "Drain", "Flush", "Push", "Resize", "Close", "Count", "Steal"}
	a.attested(main, nil, functions...)
	in := func(days int) string { return a.now().AddDate(0, 0, days).Format(time.DateOnly) }
	add := func(fields string, args ...any) {
		a.must(http.StatusCreated, postRule, a.rule(fmt.Sprintf(`"expires_at": %q, `, in(120))+fmt.Sprintf(fields, args...)))
	}
	add(`"cluster": 1, "removal_condition": "the <b>old</b> ring is gone"`)
	add(`"cluster": 2, "expires_at": %q`, in(50))
	a.must(http.StatusOK, "POST /api/v1/suppressions/import"+inShop,
		`{"items": [{"target": "pattern", "pattern": "race:queue.Flush", "reason": "Seen on shutdown.", "suggested_owner": "@acme/ring"}]}`)
	add(`"pattern": "race:queue.Retired"`)
	add(`"pattern": "race:queue.Push"`)
	add(`"cluster": 5, "expires_at": %q, "owner": "@acme/memory"`, in(20))
	add(`"cluster": 6, "removal_condition": "date %s"`, in(30))
	add(`"cluster": 7`)
	for range 6 {
		a.ahead.Add(int64(7 * aDay))
		a.attested(main, nil, functions...)
	}
	a.attested(main, nil, "Push", "PushAll")
}

// shoot saves the page, wide and narrow, light and dark, into the folder that RACEDESK_SCREENSHOTS names, and checks that it fits a phone.
func shoot(t *testing.T, b *browser.Browser, name string) {
	t.Helper()
	for _, width := range []int64{390, 1440} {
		b.Resize(width, 900)
		if browser.Evaluate[bool](b, "document.documentElement.scrollWidth > innerWidth") {
			t.Errorf("%s is wider than %d pixels", name, width)
		}
		if dir := os.Getenv("RACEDESK_SCREENSHOTS"); dir != "" {
			for _, scheme := range []string{"dark", "light"} {
				b.PreferScheme(scheme)
				b.Screenshot(filepath.Join(dir, fmt.Sprintf("%s-%d-%s.png", name, width, scheme)))
			}
		}
	}
}

func TestBrowserHoldsAWholeMeeting(t *testing.T) {
	a, b := newAPIServer(t, Config{}), browser.New(t)
	a.seedMeeting()
	b.Open(a.base + strings.TrimPrefix(a.signInLine(), "GET "))
	b.Follow(`.tabs a[href^="/review"]`)
	says := func(selector string, texts ...string) {
		t.Helper()
		for _, text := range texts {
			if got := b.Text(selector); !strings.Contains(got, text) {
				t.Fatalf("%s does not say %q:\n%s", selector, text, got)
			}
		}
	}
	order := browser.Evaluate[string](b, `[...document.querySelectorAll(".need .rule")].map(r => r.parentNode.id + ":" + r.id).join(" ")`)
	if want := "condition-met:rule-7 expired:rule-6 drifting:rule-5 stale:rule-4 draft:rule-3 expiring:rule-2 manual:rule-1"; order != want {
		t.Fatalf("the agenda is %s", order)
	}
	says("#rule-5", "queue.PushAll", "42 days", "Hit in 7 runs")
	says("#rule-1", "<b>old</b>")
	if offered := browser.Evaluate[string](b, `document.querySelector("#rule-5 [name=pattern]").value`); offered != "race:^example.com/shop/queue.Push$" {
		t.Errorf("the narrower pattern on offer is %q", offered)
	}
	says("#trend", "8 rules (no change), with a median age of 42 days (up 28)")

	act := func(status int, rule, action string, fields ...string) {
		t.Helper()
		form := fmt.Sprintf("#rule-%s [data-action=%s] ", rule, action)
		if browser.Evaluate[bool](b, fmt.Sprintf("document.querySelector(%q).open === false", form)) {
			b.Click(form + "summary")
		}
		for i := 0; i < len(fields); i += 2 {
			field := form + "[name=" + fields[i] + "]"
			browser.Evaluate[string](b, fmt.Sprintf("document.querySelector(%q).value = ''", field))
			b.Type(field, fields[i+1])
		}
		if got := b.Follow(form + "button"); got != status {
			t.Fatalf("%s rule %s: %d\n%s", action, rule, got, b.Text("main"))
		}
	}
	act(http.StatusUnprocessableEntity, "5", "narrow", "pattern", "race:*", "why", "PushAll is a new bug")
	says("#rule-5 [role=alert]", "too broad", "race:^example.com/shop/queue.Push$")
	shoot(t, b, "review")
	// The reason typed above is still in the form.
	act(http.StatusOK, "5", "narrow", "pattern", "race:queue.Push$")
	act(http.StatusOK, "7", "remove", "why", "The date has come")

	a.change(http.StatusOK, "6", `"action": "reassign", "owner": "@acme/heap"`)
	act(http.StatusConflict, "6", "renew", "why", "The fix is in review")
	says("#rule-6", "Someone else changed this first", "@acme/heap")
	act(http.StatusOK, "6", "renew")

	act(http.StatusOK, "4", "remove", "why", "That code is gone")
	act(http.StatusOK, "3", "complete", "removal", "acme/shop#12", "why", "The ring team takes it")
	act(http.StatusOK, "2", "reassign", "owner", "@acme/drain", "why", "They own it now")
	act(http.StatusOK, "2", "keep")
	act(http.StatusOK, "1", "keep")
	says("main", "No rule is waiting for a decision", "6 rules (down 2)")
	shoot(t, b, "decided")
	b.Type("#notes [name=notes]", "Next time in two weeks")
	b.Follow("#notes [value=close]")
	shoot(t, b, "close")
	b.Follow("#close button")
	says(".minutes", "Next time in two weeks", "Narrowed from race:queue.Push to race:queue.Push$, by admin", "PushAll is a new bug",
		"The fix is in review", "Removed, by admin", "The date has come", "Kept", "@acme/heap", "@acme/ring", "@acme/drain")
	shoot(t, b, "minutes")
	a.expectField("/clusters/5", "state", "suppressed")
	a.expectField("/clusters/6", "state", "new")

	b.Follow(`.tabs a[href^="/review"]`)
	says("h1", "review 2")
	says("#rule-1", "Nothing has changed")

	b.Open(a.base + "/clusters/8")
	b.Follow("#suppress")
	says("#preview", "1 known cluster", "queue.Steal")
	b.Type("[name=owner]", "@acme/queue")
	b.Type("[name=reason]", "Found today")
	b.Type("[name=pattern]", "race:queue.Len")
	b.Follow("[name=preview]")
	says("#preview", "9 known clusters")
	says("#preview", "race:^example.com/shop/queue.Steal$")
	shoot(t, b, "new")
	b.Follow("#save")
	says("main", "Suppression 9", "Found today", "Created")
	shoot(t, b, "rule")
	b.Open(a.base + "/clusters/8")
	says("main", "suppressed", "race:queue.Len")
	shoot(t, b, "cluster")
	b.Follow(`.tabs a[href^="/suppressions"]`)
	shoot(t, b, "list")
	b.Follow("#import")
	b.Type("[name=text]", "race:queue.Count\nrace:*")
	b.Follow("[name=preview]")
	shoot(t, b, "import")
}

func TestTwoTriagersHoldAMeetingThatClosesOnce(t *testing.T) {
	a := newSignInServer(t)
	a.attested("", nil, "Push")
	a.must(http.StatusCreated, postRule, a.rule(`"cluster": 1, "removal_condition": "the ring is gone"`))
	join := func(id int, login string) reader {
		a.grantRole("acme/shop", "@"+login, "triager")
		return reader{a.apiServer, a.session("github", provider.Account{ID: id, Login: login})}
	}
	first, second := join(1, "first"), join(2, "second")
	chair, minute := first.form("/review"+inShop, "/review/notes", ""), second.form("/review"+inShop, "/review/notes", "")
	late := second.form("/review"+inShop, "/suppressions/1", "action=remove")
	question := first.submit(chair.with("then=close&chair=The queue team&notes=One"))
	first.shows(question, http.StatusOK, "Close review 1?", "1 rule undecided")
	rival := second.formIn(second.submit(minute.with("then=close&notes=Two")), "/meetings", "")
	closing := first.formIn(question, "/meetings", "")
	for range 2 {
		first.shows(first.submit(closing), http.StatusOK, "Minutes of review 1", "Chaired by The queue team", "<li>One</li>", "<li>Two</li>")
	}
	second.shows(second.submit(rival), http.StatusConflict, "has closed review 1", "Read its minutes")
	second.shows(second.submit(late.with("why=It is gone")), http.StatusConflict, "has closed review 1", "It is gone")
	a.expectField("/review"+inShop, "meeting", "2")
}

func TestBrowserPagesThroughALongAgenda(t *testing.T) {
	a, b := newAPIServer(t, Config{}), browser.New(t)
	var rules []string
	for i := range 60 {
		rules = append(rules, fmt.Sprintf(`{"target": "pattern", "pattern": "race:queue.Step%d$"}`, i))
	}
	a.must(http.StatusOK, "POST /api/v1/suppressions/import"+inShop, `{"items": [`+strings.Join(rules, ",")+`]}`)
	a.must(http.StatusCreated, postRule, a.rule(`"pattern": "race:queue.Push", "removal_condition": "the ring is gone"`))
	b.Open(a.base + strings.TrimPrefix(a.signInLine(), "GET "))
	shows := func(want string) {
		t.Helper()
		if got := browser.Evaluate[string](b, `(r => r[0].id + " to " + r.at(-1).id)([...document.querySelectorAll(".need .rule")])`); got != want {
			t.Fatalf("the page shows %s, want %s", got, want)
		}
	}
	b.Follow(`.tabs a[href^="/review"]`)
	shows("rule-1 to rule-25")
	b.Follow(`a[rel=next]`)
	shows("rule-26 to rule-50")
	shoot(t, b, "review-paged")

	// A refusal, and then a decision, each come back to the same stretch of the agenda.
	b.Click("#rule-30 [data-action=narrow] summary")
	b.Type("#rule-30 [data-action=narrow] [name=pattern]", "race:*")
	b.Type("#rule-30 [data-action=narrow] [name=why]", "A try")
	if status := b.Follow("#rule-30 [data-action=narrow] button"); status != http.StatusUnprocessableEntity {
		t.Fatalf("status %d", status)
	}
	shows("rule-26 to rule-50")
	b.Follow("#rule-30 [data-action=keep] button")
	shows("rule-26 to rule-51")

	b.Follow(`.agenda a[href$="#manual"]`)
	shows("rule-52 to rule-61")
}
