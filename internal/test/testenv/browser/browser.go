// Package browser drives a headless Chromium for tests of the pages.
package browser

import (
	"context"
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/racedesk/racedesk/internal/test/testenv"
)

// patience only ends a step that hangs, so it is far longer than a busy machine needs.
const patience = 2 * time.Minute

// Browser is one tab with an empty profile. A step that fails ends the test.
type Browser struct {
	t   testing.TB
	tab context.Context
}

// New starts Chromium, and stops it when the test ends.
func New(t testing.TB) *Browser {
	t.Helper()
	options := slices.Concat(chromedp.DefaultExecAllocatorOptions[:], []chromedp.ExecAllocatorOption{
		chromedp.ExecPath(testenv.Chromium(t)),
		chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true),
		chromedp.Flag("disable-background-networking", true),
		chromedp.Flag("disable-component-update", true),
		chromedp.Flag("disable-sync", true),
		chromedp.Flag("hide-scrollbars", true),
		chromedp.StartTimeout(patience),
		chromedp.WSURLReadTimeout(patience),
		chromedp.WindowSize(1280, 900),
	})
	if os.Geteuid() == 0 {
		// Chromium refuses to start its sandbox as root.
		options = append(options, chromedp.NoSandbox)
	}
	allocator, stopChromium := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(stopChromium)
	tab, closeTab := chromedp.NewContext(allocator)
	t.Cleanup(closeTab)
	if err := chromedp.Do(tab); err != nil {
		t.Fatalf("start Chromium: %v", err)
	}
	return &Browser{t: t, tab: tab}
}

// Open loads a page, and returns its HTTP status.
func (b *Browser) Open(url string) int {
	b.t.Helper()
	return b.load("open "+url, chromedp.Navigate(url))
}

// Follow clicks a link or button that loads another page, and returns that page's HTTP status.
func (b *Browser) Follow(selector string) int {
	b.t.Helper()
	return b.load("follow "+selector, chromedp.Click(chromedp.CSS(selector)))
}

// FollowScript runs statements, in one task, that load another page, and returns that page's HTTP status.
func (b *Browser) FollowScript(statements string) int {
	b.t.Helper()
	return b.load("run "+statements, chromedp.Evaluate[chromedp.Void]("{"+statements+"}"))
}

// Click clicks something that stays on the page.
func (b *Browser) Click(selector string) {
	b.t.Helper()
	run(b, "click "+selector, chromedp.Click(chromedp.CSS(selector)))
}

// Type types into a field.
func (b *Browser) Type(selector, text string) {
	b.t.Helper()
	run(b, "type into "+selector, chromedp.SendKeys(chromedp.CSS(selector), text))
}

// Choose picks a menu's option by its label. Typing that would not do, as a pause between two keys starts the search anew.
func (b *Browser) Choose(selector, label string) {
	b.t.Helper()
	if !Evaluate[bool](b, fmt.Sprintf(`(menu => (menu.selectedIndex = [...menu.options].findIndex(option => option.label == %q)) >= 0)`+
		`(document.querySelector(%q))`, label, selector)) {
		b.t.Fatalf("%s has no option %q", selector, label)
	}
}

// Text returns the visible text of the first element that matches.
func (b *Browser) Text(selector string) string {
	b.t.Helper()
	return run(b, "read "+selector, chromedp.Text(chromedp.CSS(selector)))
}

// URL returns the address of the page.
func (b *Browser) URL() string {
	b.t.Helper()
	return run(b, "read the address", chromedp.Location())
}

// Resize sets the size of the viewport.
func (b *Browser) Resize(width, height int64) {
	b.t.Helper()
	run(b, "resize", chromedp.EmulateViewport(width, height))
}

// Screenshot writes the whole page to a PNG file.
func (b *Browser) Screenshot(path string) {
	b.t.Helper()
	if err := os.WriteFile(path, run(b, "take a screenshot", chromedp.FullScreenshot(100)), 0o600); err != nil {
		b.t.Fatal(err)
	}
}

// Evaluate returns the value of a JavaScript expression. The page's security policy does not apply to it.
func Evaluate[T any](b *Browser, expression string) T {
	b.t.Helper()
	return run(b, "evaluate "+expression, chromedp.Evaluate[T](expression))
}

func (b *Browser) load(what string, step chromedp.Action[chromedp.Void]) int {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.tab, patience)
	defer cancel()
	response, err := chromedp.RunResponse(ctx, step)
	if err != nil {
		b.t.Fatalf("%s: %v", what, err)
	}
	return int(response.Status)
}

func run[T any](b *Browser, what string, action chromedp.Action[T]) T {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.tab, patience)
	defer cancel()
	value, err := chromedp.Run(ctx, action)
	if err != nil {
		b.t.Fatalf("%s: %v", what, err)
	}
	return value
}
