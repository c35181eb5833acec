package e2e

import (
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/racedesk/racedesk/internal/test/testenv"
	"github.com/racedesk/racedesk/internal/test/testenv/browser"
)

// reviewer is a browser that is signed in to a server with the project acme/shop.
type reviewer struct {
	*browser.Browser
	t      *testing.T
	server *testenv.Server
}

func newReviewer(t *testing.T, functions ...string) reviewer {
	r := reviewer{browser.New(t), t, testenv.StartServer(t)}
	r.server.Upload(t, "project=acme/shop&branch=main&job=linux", testenv.RaceLog(functions...))
	r.Open(r.server.SignInURL)
	return r
}

func (r reviewer) visit(path string) { r.Open(r.server.URL + path + "?project=acme/shop") }

// sees fails unless the element has each text. A text that starts with "!" must not be there.
func (r reviewer) sees(selector string, texts ...string) {
	r.t.Helper()
	got := browser.Evaluate[string](r.Browser, fmt.Sprintf("(e => e?.value ?? e?.innerText ?? 'nothing')(document.querySelector(%q))", selector))
	for _, text := range texts {
		if text, absent := strings.CutPrefix(text, "!"); strings.Contains(got, text) == absent {
			r.t.Fatalf("%s has %q: %t\n%s\n\n%s", selector, text, absent, got, r.Text("main"))
		}
	}
}

// fill replaces what is in the fields, which are given as names and texts in turn.
func (r reviewer) fill(form string, fields ...string) {
	r.t.Helper()
	for i := 0; i < len(fields); i += 2 {
		field := form + " [name=" + fields[i] + "]"
		browser.Evaluate[string](r.Browser, fmt.Sprintf("document.querySelector(%q).value = ''", field))
		r.Type(field, fields[i+1])
	}
}

func (r reviewer) act(rule int, action string, fields ...string) {
	r.t.Helper()
	form := fmt.Sprintf("#rule-%d [data-action=%s]", rule, action)
	if action != "keep" {
		r.Click(form + " summary")
		r.fill(form, append(fields, "why", "Agreed")...)
	}
	if status := r.Follow(form + " button"); status != http.StatusOK {
		r.t.Fatalf("%s rule %d: %d\n%s", action, rule, status, r.Text("main"))
	}
}

func (r reviewer) post(path, body string) {
	r.t.Helper()
	if status, answer := r.server.Do(r.t, http.MethodPost, path+"?project=acme/shop", strings.NewReader(body)); status >= http.StatusBadRequest {
		r.t.Fatalf("%s: %d %s", path, status, answer)
	}
}

func (r reviewer) addRule(aim, removal string, days int) {
	r.t.Helper()
	r.post("/api/v1/suppressions", fmt.Sprintf(`{%s, "owner": "@acme/queue", "reason": "A statistic.", "removal_condition": %q, "expires_at": %q}`, aim, removal, inDays(days)))
}

func TestBrowserKeepsAMeetingsNotesAndAsksBeforeItCloses(t *testing.T) {
	r := newReviewer(t, "Push", "Pop", "Peek", "Drain")
	r.addRule(`"pattern": "race:queue.Push"`, "fix verified", 60)
	r.addRule(`"cluster": 2`, "fix verified", 5)
	r.addRule(`"cluster": 3`, "the ring is gone", 60)
	r.addRule(`"cluster": 4`, "fix verified", 60)
	r.server.Upload(t, "project=acme/shop&branch=main&job=linux", testenv.RaceLog("PushA", "PushB", "PushC", "PushD", "PushE"))
	r.visit("/review")

	// Someone else takes a note while this page is open, and a decision follows the last key at once.
	newVisitor(t, nil).expect(http.StatusNoContent, "POST "+r.server.URL+"/review/notes?project=acme/shop", "meeting=1&notes=From+the+other+desk",
		"Authorization", "Bearer "+r.server.AdminToken, "Content-Type", "application/x-www-form-urlencoded")
	r.Click("#rule-2 [data-action=reassign] summary")
	r.fill("#rule-2 [data-action=reassign]", "owner", "@acme/ring", "why", "Theirs now")
	r.Type("[name=notes]", "-race is slow")
	r.Follow("#rule-2 [data-action=reassign] button")
	r.sees("[name=notes]", "From the other desk\n-race is slow")
	r.sees("#expiring #rule-2", "Reassigned from @acme/queue to @acme/ring")
	r.act(2, "renew")
	r.act(2, "reassign", "owner", "@acme/heap")

	r.Click("#rule-1 [data-action=widen] summary")
	r.sees("#rule-1 [data-action=widen] fieldset", "PushA", "PushB", "PushC", "PushD", "PushE")
	r.Click("#rule-1 [data-action=widen] label:last-child input")
	r.Click("#rule-1 [data-action=widen] summary")
	r.act(1, "widen")
	r.sees("#drifting", "matches 4 clusters", "Widened to cluster 9", "!v1-")

	r.act(3, "keep")
	r.Follow("#others .row-title")
	r.act(4, "remove")
	r.sees("#rule-4", "Was for", "!Hides")

	r.visit("/review")
	r.Type("[name=chair]", "The queue team")
	r.Submit("\r")
	r.sees("h1", "review 1")
	r.Follow("#notes [value=close]")
	r.sees("#close", "1 rule undecided", "3 decided", "-race is slow")
	question := r.URL()
	r.Follow("#close button")
	r.sees(".minutes", "Chaired by The queue team", "From the other desk", "-race is slow", "owned by @acme/heap", "Kept, by admin", "Removed, by admin",
		"Widened to cluster 9", "!`", "!\\", "!None")
	r.sees(`.minutes a[href="/suppressions/4"]`, "Rule 4", "queue.Drain")
	r.sees("#markdown textarea", "("+r.server.URL+"/suppressions/4): **removed**")
	r.Open(question)
	r.sees("main", "Review 1 is closed", "!Close and store")

	// A note is saved with no button, unless someone else has closed the meeting: then it is handed back.
	r.visit("/review")
	r.sees("[name=notes]", "!-race")
	r.Type("[name=notes]", "In time")
	r.Await(`document.getElementById("notes-status").textContent == "Saved."`)
	r.post("/api/v1/meetings", `{"number": 2, "by": "the other desk"}`)
	pageShows(t, r.server.Get(t, "/meetings/2?project=acme/shop"), "<li>In time</li>")
	r.Type("[name=notes]", "\nToo late")
	r.Follow("[value=return]")
	r.sees("[role=alert]", "other desk has closed review 2", "Too late")

	r.DisableScripts()
	r.visit("/review")
	r.Follow("#write-notes")
	r.Type("[name=notes]", "No script here")
	r.Follow("[value=return]")
	r.act(3, "keep")
	r.sees("#notes", "No script here")
	if browser.Evaluate[bool](r.Browser, `document.querySelector("[name=notes]").checkVisibility()`) {
		t.Error("with no script to save it, the agenda has a field that a decision would empty")
	}
}

func TestBrowserKeepsNotesThatCouldNotBeSavedAtOnce(t *testing.T) {
	r := newReviewer(t, "Push", "Pop")
	r.addRule(`"cluster": 1`, "fix verified", 5)
	r.addRule(`"cluster": 2`, "fix verified", 5)
	// Until the next page, no answer comes. The request itself may arrive.
	failSaves := func(arrives bool) {
		browser.Evaluate[bool](r.Browser, fmt.Sprintf(`(send => window.fetch = async (...all) => { if (%t) await send(...all); throw "lost" })(fetch); true`, arrives))
	}
	r.visit("/review")
	failSaves(false)
	r.Type("[name=notes]", "Never sent")
	r.act(1, "keep")
	failSaves(true)
	r.Type("[name=chair]", "The queue team")
	r.Click("[name=notes]")
	r.Press("\rNever answered")
	r.act(2, "keep")
	r.Follow("#notes [value=close]")
	r.sees(".note-list", "Never sent\nNever answered", "!answered\nNever")
	r.sees("#close", "Chaired by The queue team")

	r.visit("/review")
	failSaves(false)
	r.Type("[name=notes]", "Too late\n")
	r.post("/api/v1/meetings", `{"number": 1, "by": "the other desk"}`)
	r.Follow("[value=return]")
	r.sees("#notes-late", "Too late", "!Never")
}

func TestBrowserKeepsWhatIsTypedOnOtherCardsUntilSignOut(t *testing.T) {
	r := newReviewer(t, "Push", "Pop")
	r.addRule(`"pattern": "race:queue.Push"`, "fix verified", 60)
	r.addRule(`"cluster": 2`, "fix verified", 5)
	r.server.Upload(t, "project=acme/shop&branch=main&job=linux", testenv.RaceLog("PushA", "PushB"))
	r.visit("/review")
	const widen = "#rule-1 [data-action=widen]"
	r.Click(widen + " summary")
	r.Click(widen + " label:last-child input")
	r.Type(widen+" [name=why]", "The same counter")
	r.act(2, "renew")
	r.sees(widen+"[open] [name=why]", "The same counter")
	r.sees("#rule-2 [data-action=renew] [name=why]", "!Agreed")
	r.Follow(widen + " button")
	r.sees("#rule-1", "Widened to cluster", "The same counter")
	r.sees(widen+" [name=why]", "!The same counter")

	r.Click(widen + " summary")
	r.Type(widen+" [name=why]", "Half a thought")
	r.Follow(".account button")
	if left := browser.Evaluate[string](r.Browser, "JSON.stringify(sessionStorage)"); left != "{}" {
		t.Errorf("signing out left %s in the browser", left)
	}
}

func TestBrowserAddsImportsFiltersAndExportsRules(t *testing.T) {
	r := newReviewer(t, "Push", "Pop", "Peek")
	r.DisableScripts()
	r.visit("/clusters/1")
	r.Follow("#suppress")
	r.fill("form.card", "pattern", "race:queue.Push", "owner", "@acme/queue", "reason", "A statistic")
	r.Follow("#save")
	r.sees("main", "Rule 1 is saved")

	r.visit("/suppressions/new")
	r.fill("form.card", "pattern", "race:queue.Pop", "owner", "@acme/ring", "reason", "A statistic")
	r.Follow("[name=preview]")
	r.Reload()
	r.fill("form.card", "pattern", "race:queue.Peek", "job", "linx")
	r.Follow("#save")
	r.sees("main", "Not saved yet", "queue.Peek", "which was seen in linux")
	r.Follow("#save")
	r.sees("[role=alert]", "Check the name of the job")
	r.Click("[name=meant-job]")
	r.Follow("#save")
	r.sees("#rule-2", "It hides nothing", "Would hide")
	r.act(2, "move", "job", "linux")
	r.sees("#rule-2", "job linux", "Hides", "!nothing")

	dir := t.TempDir()
	// As Windows PowerShell saves it: UTF-16, with a byte order mark.
	testenv.WriteFiles(t, dir, map[string]string{"old.supp": "\xff\xfe" + strings.Join(strings.Split("# From the port.\r\nrace:queue.Pop\r\n\r\nrace:*\r\n", ""), "\x00") + "\x00"})
	r.visit("/suppressions")
	r.Follow("#import")
	r.fill("form.stack", "text", "rase:queue.Pop")
	r.Follow("[name=preview]")
	r.sees("[role=alert]", "line 1")
	r.ChooseFile("[name=file]", filepath.Join(dir, "old.supp"))
	r.fill("form.stack", "owner", "@acme/port")
	r.Follow("[name=preview]")
	r.sees("#preview", "2 added", "too broad")
	pageShows(t, r.server.Get(t, "/api/v1/suppressions?project=acme/shop"), `"total":2`)
	r.Follow("#save")
	r.sees("main", "Imported: 2 added", "it has no removal condition, no expiry", "too broad", "!expires_at")

	r.Choose("[name=state]", "Draft")
	r.Type("#search", "POP from")
	r.Submit("\r")
	r.sees("main", "Suppressions 1", "race:queue.Pop", "!race:*", "!Imported")
	r.Follow(".row-title")
	r.sees("#rule-3", "Would hide")

	r.visit("/suppressions")
	const export = `(form => form.action + "?" + new URLSearchParams(new FormData(form)))(document.querySelector("#export"))`
	pageShows(t, r.server.Get(t, browser.Evaluate[string](r.Browser, export)), "# switched-off: race:queue.Peek\n")
	r.Choose("#export select", "For the job linux")
	pageShows(t, r.server.Get(t, browser.Evaluate[string](r.Browser, export)), "\nrace:queue.Peek\n")
}

func TestBrowserGoesBackInAMeeting(t *testing.T) {
	r := newReviewer(t, "Push", "Pop")
	r.addRule(`"cluster": 1`, "fix verified", 5)
	r.addRule(`"cluster": 2`, "fix verified", 5)
	r.visit("/review")
	r.act(1, "keep")
	r.Type("[name=notes]", "First")
	r.act(2, "renew")
	r.GoBack()
	r.sees("main", "No rule is waiting", "!Rule 1: Kept")
	r.Type("[name=notes]", "Second\n")
	r.Follow("#notes [value=close]")
	r.Follow("#close button")
	r.sees(".minutes", "Second\nFirst", "Kept, by", "Renewed until")
	r.GoBack()
	r.sees("main", "Review 1 is closed", "!Close and store")
	r.GoBack()
	r.sees("h1", "review 2")
	r.sees("[name=notes]", "!First")
}
