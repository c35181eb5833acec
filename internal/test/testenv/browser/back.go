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
	for end := time.Now().Add(patience); time.Now().Before(end); time.Sleep(20 * time.Millisecond) {
		// This fails, or gets no answer, while one page gives way to the other.
		ctx, cancel := context.WithTimeout(b.tab, 2*time.Second)
		arrived, _ := chromedp.Run(ctx, chromedp.Evaluate[bool](`!window.left && document.readyState == "complete"`))
		if cancel(); arrived {
			return
		}
	}
	b.t.Fatal("Back led nowhere")
}
