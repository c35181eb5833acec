package browser

import (
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
)

// Press presses keys, wherever the focus is. "\r" is Enter.
func (b *Browser) Press(keys string) {
	b.t.Helper()
	run(b, "press "+keys, chromedp.KeyEvent(keys))
}

// Submit presses keys of which the last loads another page, and returns that page's HTTP status.
func (b *Browser) Submit(keys string) int {
	b.t.Helper()
	return b.load("press "+keys, chromedp.KeyEvent(keys))
}

// DisableScripts keeps the pages' own scripts from running. Evaluate still works.
func (b *Browser) DisableScripts() {
	b.t.Helper()
	if _, err := chromedp.Call(b.tab, emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: true}); err != nil {
		b.t.Fatalf("disable scripts: %v", err)
	}
}
