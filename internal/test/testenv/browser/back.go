package browser

import (
	"context"
	"time"

	"github.com/chromedp/chromedp"
)

// GoBack presses Back, and waits for the page before. One from the browser's cache sends no request to wait for.
func (b *Browser) GoBack() {
	b.t.Helper()
	Evaluate[bool](b, `window.left = true; addEventListener("pageshow", () => delete window.left); history.back(); true`)
	ctx, cancel := context.WithTimeout(b.tab, patience)
	defer cancel()
	for ; ctx.Err() == nil; time.Sleep(20 * time.Millisecond) {
		// This fails while one page gives way to the other.
		if arrived, _ := chromedp.Run(ctx, chromedp.Evaluate[bool](`!window.left && document.readyState == "complete"`)); arrived {
			return
		}
	}
	b.t.Fatal("Back led nowhere")
}
