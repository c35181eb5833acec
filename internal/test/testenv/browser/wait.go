package browser

import (
	"context"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
)

// Await waits for a page that has loaded, and on which a JavaScript expression is true.
func (b *Browser) Await(expression string) {
	b.t.Helper()
	for end := time.Now().Add(patience); time.Now().Before(end); time.Sleep(20 * time.Millisecond) {
		// This fails, or gets no answer, while one page gives way to the other.
		ctx, cancel := context.WithTimeout(b.tab, 5*time.Second)
		holds, _ := chromedp.Run(ctx, chromedp.Evaluate[bool](`document.readyState == "complete" && (`+expression+`)`))
		if cancel(); holds {
			return
		}
	}
	b.t.Fatalf("it never came about that %s", expression)
}

// GoBack presses Back, and waits for the page before. One from the browser's cache sends no request to wait for.
func (b *Browser) GoBack() {
	b.t.Helper()
	Evaluate[bool](b, `addEventListener("pageshow", () => delete window.left); window.left = true`)
	// A script that goes back may lose its page before it has answered.
	run(b, "go back", chromedp.Func(func(ctx context.Context, target *chromedp.Target) error {
		history, err := cdp.Call(ctx, target, page.GetNavigationHistory, cdp.Empty{})
		if err == nil {
			_, err = cdp.Call(ctx, target, page.NavigateToHistoryEntry, page.NavigateToHistoryEntryParams{EntryID: history.Entries[history.CurrentIndex-1].ID})
		}
		return err
	}))
	b.Await("!window.left")
}
