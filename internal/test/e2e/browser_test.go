package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/racedesk/racedesk/internal/test/testenv"
	"github.com/racedesk/racedesk/internal/test/testenv/browser"
)

const markupName = `shop::Cart::add(<img src=x onerror=alert(1)>"><script>alert(2)</script>)`

const markupReport = `==================
WARNING: ThreadSanitizer: data race (pid=7)
  Write of size 4 at 0x55d0 by thread T1:
    #0 ` + markupName + ` /build/shop/<b>cart.cc:12:3 (shop+0x10)
    #1 std::mutex::lock() /usr/include/c++/12/bits/std_mutex.h:100 (shop+0x20)
    #2 std::thread::_State::_M_run() /usr/include/c++/12/bits/std_thread.h:210 (shop+0x30)

  Previous read of size 4 at 0x55d0 by main thread:
    #0 main /build/shop/main.cc:9:3 (shop+0x40)

  Thread T1 '<i>worker</i>' (tid=8, running) created by main thread at:
    #0 main /build/shop/main.cc:7:3 (shop+0x50)

SUMMARY: ThreadSanitizer: data race /build/shop/cart.cc:12:3
==================
`

func TestBrowserSignsInAndShowsMarkupAsText(t *testing.T) {
	chromium, server := browser.New(t), testenv.StartServer(t)
	runURL := server.Upload(t, "project=acme/shop&job=<b>tsan", "\x1b[1mstarting\x1b[0m\n"+markupReport)
	shows := func(selector, want string) {
		t.Helper()
		if got := chromium.Text(selector); !strings.Contains(got, want) {
			t.Errorf("%s of %s = %q, want %q in it", selector, chromium.URL(), got, want)
		}
		if n := browser.Evaluate[int](chromium, `document.querySelectorAll("script:not([src^='/assets/']), main :is(img, b, i, [style])").length`); n > 0 {
			t.Errorf("%s has %d elements that the log made", chromium.URL(), n)
		}
	}

	if status := chromium.Open(runURL); status != http.StatusUnauthorized {
		t.Errorf("status before signing in = %d", status)
	}
	shows("h1", "Sign in")

	chromium.Open(server.SignInURL)
	shows(".inbox-row", "<b>cart.cc:12")
	chromium.Follow(".row-title")
	shows(".access", "<i>worker</i>")
	if got := browser.Evaluate[string](chromium, `document.querySelector(".site code").title`); got != markupName {
		t.Errorf("the function's full name = %q", got)
	}
	sideBySide := `(([a, b]) => a.offsetTop == b.offsetTop && a.offsetLeft < b.offsetLeft)(document.querySelectorAll(".access"))`
	if !browser.Evaluate[bool](chromium, sideBySide) {
		t.Error("the accesses are not side by side")
	}
	if strings.Contains(chromium.Text(".access"), "std_mutex.h") {
		t.Error("library frames are not folded")
	}
	chromium.Click(".fold summary")
	shows(".access", "std_mutex.h:100")

	chromium.Follow(`#occurrences a[href*="/log"]`)
	shows(".log", markupName)
	shows("#L1", "starting")
	if !browser.Evaluate[bool](chromium, `document.querySelector(":target") === document.querySelector(".marked")`) {
		t.Error("the link does not lead to the first marked line")
	}
	chromium.Open(runURL)
	shows("h1", "<b>tsan")

	if status := chromium.Follow(".topbar button"); status != http.StatusUnauthorized {
		t.Errorf("status after signing out = %d", status)
	}
}
