package browser

import (
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
)

// Reload loads the page again, and returns its HTTP status.
func (b *Browser) Reload() int {
	b.t.Helper()
	return b.load("reload", chromedp.Reload())
}

// ChooseFile picks a file for a field that takes one.
func (b *Browser) ChooseFile(selector, path string) {
	b.t.Helper()
	run(b, "choose a file for "+selector, chromedp.SetUploadFiles(chromedp.CSS(selector), []string{path}))
}

// PreferScheme sets the colour scheme, "light" or "dark".
func (b *Browser) PreferScheme(scheme string) {
	b.t.Helper()
	media := emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}}
	if _, err := chromedp.Call(b.tab, emulation.SetEmulatedMedia, media); err != nil {
		b.t.Fatalf("prefer the %s scheme: %v", scheme, err)
	}
}
