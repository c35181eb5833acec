package e2e

import (
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/racedesk/racedesk/internal/test/testenv"
	"github.com/racedesk/racedesk/internal/test/testenv/browser"
)

const inDemo = "?project=demo/shop"

func TestDemoWorksFromAnyFolder(t *testing.T) {
	testenv.Binary(t)
	t.Chdir(t.TempDir())
	server := testenv.StartServer(t, "--demo")
	start := server.Get(t, "/")
	for _, want := range []string{"Demo.", "Go race detector", "ThreadSanitizer", "Loom", "Lock-order inversion", "inventory/stock.go:"} {
		if !strings.Contains(start, want) {
			t.Errorf("the start page lacks %q:\n%s", want, start)
		}
	}

	// Get fails on any answer but 200, so the walk shows that no link is dead.
	link := regexp.MustCompile(`(?:href|src)="([^"#]+)`)
	seen := map[string]bool{"/": true}
	for queue := []string{"/"}; len(queue) > 0; queue = queue[1:] {
		for _, match := range link.FindAllStringSubmatch(server.Get(t, queue[0]), -1) {
			path := strings.ReplaceAll(match[1], "&amp;", "&")
			if !strings.HasPrefix(path, "/") || strings.HasPrefix(path, "//") {
				t.Fatalf("%s refers to %s, which is not on this server", queue[0], path)
			}
			if !seen[path] {
				seen[path], queue = true, append(queue, path)
			}
		}
	}
	for _, path := range []string{"/clusters/5", "/runs/8", "/runs/8/log", "/api/v1/runs/8/packet", "/pulls/212" + inDemo, "/proofs/1"} {
		if !seen[path] {
			t.Errorf("no link leads to %s", path)
		}
	}
}

func TestDemoPagesFitAPhone(t *testing.T) {
	chromium, server := browser.New(t), testenv.StartServer(t, "--demo")
	chromium.Resize(360, 740)
	chromium.Open(server.SignInURL)
	for _, path := range []string{
		"/", "/clusters/1", "/clusters/2", "/runs" + inDemo, "/runs/1", "/runs/1/log", "/overview" + inDemo, "/pulls/212" + inDemo,
		"/suppressions" + inDemo, "/review" + inDemo, "/settings" + inDemo, "/proofs/1",
	} {
		if status := chromium.Open(server.URL + path); status != http.StatusOK {
			t.Fatalf("%s: status %d", path, status)
		}
		// Source lines scroll inside their own box, which must fit.
		spilling := browser.Evaluate[[]string](chromium, `[...document.querySelectorAll("body *:not(.source *)")]
			.filter(e => e.getBoundingClientRect().right > 360.5).map(e => e.outerHTML.slice(0, 80))`)
		if len(spilling) > 0 {
			t.Errorf("%s is wider than the screen: %q", path, spilling)
		}
	}
}
