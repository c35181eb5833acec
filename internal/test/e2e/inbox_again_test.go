package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/racedesk/racedesk/internal/test/testenv"
	"github.com/racedesk/racedesk/internal/test/testenv/browser"
)

// These are about the second action: after Back, or after someone else's change.

func (tab inboxTab) changeElsewhere(cluster, decision string) {
	tab.t.Helper()
	if status, body := tab.server.Do(tab.t, http.MethodPost, "/api/v1/clusters/"+cluster+"/changes", strings.NewReader(decision)); status != http.StatusOK {
		tab.t.Fatalf("%s: %d %s", decision, status, body)
	}
}

func TestBrowserKeepsTicksAndFiltersTrueAfterBack(t *testing.T) {
	tab := openInbox(t)
	inbox := tab.URL()
	tab.Type("#search", "close")
	tab.Choose("select[name=state]", "New")
	tab.Follow(".filters button")
	tab.lists(".inbox-row", "Close")
	tab.GoBack()
	tab.lists(".inbox-row", "Push", "Drain", "Close")
	if filter := browser.Evaluate[string](tab.Browser, `search.value + search.form.elements.state.value`); filter != "" {
		t.Errorf("the controls say %q over the whole list", filter)
	}

	for round, name := range []string{"with scripts", "without scripts"} {
		if round == 1 {
			tab.DisableScripts()
		}
		tab.Open(inbox)
		tab.Click(`[name=cluster][value="3"]`)
		tab.Type(".bulk [name=commit]", "abcdef1")
		tab.Follow("[value=fix]")
		tab.GoBack()
		if ticked := browser.Evaluate[string](tab.Browser, `[...document.querySelectorAll("[name=cluster]:checked")].map(box => box.value).join()`); ticked != "" && ticked != "3" {
			t.Errorf("%s, Back moved the tick of cluster 3 to %s", name, ticked)
		}
		tab.changeElsewhere("3", `{"action": "reopen"}`)
	}
}

func TestBrowserActsOnlyOnRowsThatWereSeen(t *testing.T) {
	tab := openInbox(t)
	tab.Click("#all")
	expectText(t, tab.Browser, "#chosen", "3 selected")
	tab.Click(".followers summary")
	tab.Click(`[name=cluster][value="2"]`)
	expectText(t, tab.Browser, "#chosen", "4 selected")
	tab.Click(".followers summary")
	tab.Follow("[value=confirm]")
	expectText(t, tab.Browser, ".notice", "Confirmed 3 clusters.")

	tab.changeElsewhere("4", `{"action": "merge", "into": "3"}`)
	tab.Click(`[name=cluster][value="4"]`)
	tab.Type(".bulk [name=commit]", "abcdef1")
	tab.Follow("[value=fix]")
	expectText(t, tab.Browser, "[role=alert]", "4 has become part of cluster 3")
	tab.lists(".inbox-row", "Drain", "Push")

	tab.Open(tab.server.URL + "/clusters/3")
	tab.changeElsewhere("3", `{"action": "merge", "into": "1"}`)
	submitDecision(tab.Browser, "fix", "commit", "abcdef1")
	expectText(t, tab.Browser, "[role=alert]", "3 has become part of cluster 1")
}

// The browser tells of a closed fold in a later task, so each script here acts before that.
func TestBrowserActsOnNoRowThatWasJustFoldedAway(t *testing.T) {
	tab := openInbox(t)
	const tickAndFold = `const one = s => document.querySelector(s), fold = one(".followers");
		fold.open = true; one('[name=cluster][value="2"]').click(); fold.open = false;`
	tab.Click(`[name=cluster][value="3"]`)
	tab.FollowScript(tickAndFold + `one("[value=confirm]").click()`)
	expectText(t, tab.Browser, ".notice", "Confirmed 1 cluster.")

	tab.FollowScript(tickAndFold + `one('.inbox-row:has([value="4"]) .row-title').focus();
		document.activeElement.dispatchEvent(new KeyboardEvent("keydown", {key: "c", bubbles: true}))`)
	tab.Open(tab.server.URL + "/clusters?project=acme/shop&state=confirmed")
	tab.lists(".inbox-row", "Drain", "Close")
}

func TestBrowserOpensWhatTheOverviewCounts(t *testing.T) {
	tab := openInbox(t)
	for _, function := range []string{"Trim", "Swap"} {
		tab.server.Upload(t, "project=acme/shop&pr=7&branch=topic&job="+function, testenv.RaceLog(function))
	}
	tab.changeElsewhere("4", `{"action": "fix", "commit": "abcdef1"}`)
	tab.changeElsewhere("6", `{"action": "fix", "commit": "abcdef1"}`)
	tab.changeElsewhere("3", `{"action": "assign", "owners": ["dev@example.com"]}`)
	tab.Open(tab.server.URL + "/overview?project=acme/shop")
	expectText(t, tab.Browser, "main", "dev@example.com")
	type link struct {
		Address string
		Count   int
	}
	links := browser.Evaluate[[]link](tab.Browser, `[...document.querySelectorAll(".figures a, .ranking a[href*=owner]")].map(a =>
		({address: a.href, count: +(a.querySelector("strong") ?? a.parentElement.lastElementChild).textContent}))`)
	if len(links) != 9 {
		t.Errorf("the links are %v", links)
	}
	for _, link := range links {
		tab.Open(link.Address)
		if rows := browser.Evaluate[int](tab.Browser, `document.querySelectorAll(".inbox-row").length`); rows != link.Count {
			t.Errorf("a count of %d opens %d rows at %s", link.Count, rows, link.Address)
		}
	}
}

func TestBrowserKeepsDecisionsThroughAMergeAndASplit(t *testing.T) {
	tab := openInbox(t)
	tab.changeElsewhere("4", `{"action": "severity", "severity": "critical", "note": "Seen in production."}`)
	tab.changeElsewhere("4", `{"action": "assign", "owners": ["@acme/web"]}`)
	tab.Open(tab.server.URL + "/clusters/4")
	submitDecision(tab.Browser, "merge", "into", "#3")
	expectText(t, tab.Browser, ".cluster-head", "Cluster 3", "critical severity", "Drain")
	expectText(t, tab.Browser, "#owners", "@acme/web")

	tab.Click("#by-path [name=keys]")
	tab.Follow("#by-path button")
	expectText(t, tab.Browser, "main", "the merge was undone", "Cluster 4", "critical severity", "Seen in production.")
	tab.Open(tab.server.URL + "/clusters/3")
	expectText(t, tab.Browser, "#owners", "Nobody")
	expectText(t, tab.Browser, "#history", "merged cluster 4 into cluster 3", "took cluster 4 out of cluster 3")
}
