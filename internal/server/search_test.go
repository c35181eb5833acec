package server

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/racedesk/racedesk/internal/test/testenv"
)

func TestSearchFindsWhatThePageShows(t *testing.T) {
	d := newDeskServer(t)
	d.report("branch=main", "Push")
	method := strings.ReplaceAll(testenv.RaceLog("(*Stock).Label"), "ring.go:41", "stock.go:31")
	moved := strings.Replace(strings.ReplaceAll(method, "stock.go:31", "stock.go:35"), "+0x44\n", "+0x44\n  sort.Slice()\n      /usr/local/go/src/sort/slice.go:27 +0x1\n", 1)
	for _, log := range []string{method, moved} {
		d.must(http.StatusCreated, "POST /api/v1/runs"+inShop+"&branch=main", log)
	}
	d.report("branch=main", "Peek")
	d.act(`"clusters": ["1"], "action": "assign", "owners": ["@acme/Payments"]`)
	d.act(`"clusters": ["1", "3"], "action": "merge"`)
	var cluster clusterJSON
	d.read("/api/v1/clusters/2", &cluster)
	for search, want := range map[string]string{
		"Stock.Label": "2", "(*Stock).Label": "2", "Stock::Label": "2", "stock.go:31": "2", "queue/stock.go:35": "2", "stock.go:36": "",
		"sort.Slice": "2", "slice.go:27": "2", cluster.Fingerprints[0]: "2", "#2": "2", "#3": "1", "#4": "", "#99999": "", "#2 peek": "",
		"@acme/payments": "1", "payments peek": "1", "payments label": "",
	} {
		d.inboxIs("q="+url.QueryEscape(search), want)
	}
	d.act(`"clusters": ["2"], "action": "fix", "commit": "bbbbbbb"`)
	d.inboxIs("q=%232", "2")
}
