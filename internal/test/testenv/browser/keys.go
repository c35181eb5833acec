package browser

import (
	"context"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

// Press presses keys, wherever the focus is. "\r" is Enter.
func (b *Browser) Press(keys string) {
	b.t.Helper()
	run(b, "press "+keys, keystrokes(keys))
}

// Submit presses keys of which the last loads another page, and returns that page's HTTP status.
func (b *Browser) Submit(keys string) int {
	b.t.Helper()
	return b.load("press "+keys, keystrokes(keys))
}

// keystrokes sends a key's text with its keydown, as a keyboard does. chromedp sends it apart, and
// so types it even when the page has prevented that.
func keystrokes(keys string) chromedp.Action[chromedp.Void] {
	return chromedp.Func(func(ctx context.Context, target *chromedp.Target) error {
		for _, key := range keys {
			events := kb.Encode(key)
			down, up := *events[0], *events[len(events)-1]
			down.Text = string(key)
			for _, event := range []input.DispatchKeyEventParams{down, up} {
				if _, err := cdp.Call(ctx, target, input.DispatchKeyEvent, event); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

// DisableScripts keeps the pages' own scripts from running. Evaluate still works.
func (b *Browser) DisableScripts() {
	b.t.Helper()
	if _, err := chromedp.Call(b.tab, emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: true}); err != nil {
		b.t.Fatalf("disable scripts: %v", err)
	}
}
