package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/racedesk/racedesk/internal/test/testenv"
	"github.com/racedesk/racedesk/internal/test/testenv/browser"
)

// inboxTab is a signed-in browser on an inbox of three races. The most frequent has a follower.
type inboxTab struct {
	*browser.Browser
	t      *testing.T
	server *testenv.Server
}

func openInbox(t *testing.T) inboxTab {
	server := testenv.StartServer(t)
	tab := inboxTab{browser.New(t), t, server}
	for attempt, functions := range [][]string{{"Push", "Grow"}, {"Push", "Grow"}, {"Push"}, {"Drain"}, {"Drain"}, {"Close"}} {
		server.Upload(t, "project=acme/shop&branch=main&run_id="+strings.Repeat("1", attempt+1), testenv.RaceLog(functions...))
	}
	tab.Open(server.SignInURL)
	return tab
}

// lists checks the rows that match a selector, by the function that each title names.
func (tab inboxTab) lists(rows string, want ...string) {
	tab.t.Helper()
	titles := browser.Evaluate[[]string](tab.Browser, `[...document.querySelectorAll('`+rows+` .row-title')]
		.filter(title => title.checkVisibility()).map(title => title.textContent)`)
	if !slices.EqualFunc(titles, want, strings.Contains) {
		tab.t.Errorf("%s at %s = %q, want %q", rows, tab.URL(), titles, want)
	}
}

func TestBrowserSearchesAndAssignsWithoutScripts(t *testing.T) {
	tab := openInbox(t)
	tab.DisableScripts()
	tab.Open(tab.URL())
	tab.lists(".inbox-row", "Push", "Drain", "Close")
	tab.Type("#search", "drain")
	tab.Follow(".filters button")
	tab.lists(".inbox-row", "Drain")
	tab.Open(tab.URL())
	tab.lists(".inbox-row", "Drain")

	tab.Follow(".filters a")
	tab.Click(`[name=cluster][value="1"]`)
	tab.Click(`[name=cluster][value="4"]`)
	tab.Type(".bulk [name=owner]", "@acme/payments")
	tab.Follow("[value=assign]")
	if got := tab.Text(".notice"); got != "Assigned 2 clusters." {
		t.Errorf("the notice is %q", got)
	}
	tab.Choose("select[name=owner]", "@acme/payments")
	tab.Follow(".filters button")
	tab.lists(".inbox-row", "Push", "Close")
}

func TestBrowserWorksTheInboxByKeyboard(t *testing.T) {
	tab := openInbox(t)
	tab.Press("jf")
	tab.lists(".inbox-row", "Push", "Grow", "Drain", "Close")
	tab.Press("fjjkxjx")
	tab.lists(".inbox-row:has(:checked)", "Drain", "Close")
	tab.Submit("a@acme/web\r")
	tab.lists(`.inbox-row:has([title="@acme/web"])`, "Drain", "Close")

	tab.Submit("/close\r")
	tab.lists(".inbox-row", "Close")
	if address := tab.URL(); !strings.HasSuffix(address, "shop&q=close") {
		t.Errorf("the search is at %s", address)
	}
	tab.Submit("jc")
	if row := tab.Text(".inbox-row"); !strings.Contains(row, "confirmed") {
		t.Errorf("after c the row reads %q", row)
	}
	tab.Submit("jo")
	if address := tab.URL(); !strings.HasSuffix(address, "/clusters/4") {
		t.Errorf("o opened %s", address)
	}
}
