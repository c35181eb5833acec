package webhooks

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/triage"
)

func TestLogTextMentionsNobody(t *testing.T) {
	const hostile = "<!channel> @here <@U1>\n[sign in](https://example.com) > &amp;"
	cluster := triage.Cluster{ID: 1, Title: hostile, Location: hostile, Owners: []string{"@acme/web"}}
	text := MessageOf("acme/shop", store.Notification{Event: store.ClusterNew, Cluster: cluster}).body("http://races.test").Text
	// Our own link and line break are the only ones.
	for sign, want := range map[string]int{"<": 1, ">": 1, "://": 1, "\n": 1, "@here": 0, "@acme": 0, "](": 0, "&amp;amp;": 2} {
		if got := strings.Count(text, sign); got != want {
			t.Errorf("%q holds %q %d times, want %d", text, sign, got, want)
		}
	}
}

func TestFailuresDoNotQuoteTheURL(t *testing.T) {
	receiver := httptest.NewServer(http.RedirectHandler("/moved", http.StatusFound))
	post := Post{URL: receiver.URL + "/secret-path"}
	redirected := post.Send(t.Context())
	receiver.Close()
	for want, err := range map[string]error{"answered 302": redirected, "cannot reach": post.Send(t.Context())} {
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret-path") {
			t.Errorf("the error is %v, want %q and no path", err, want)
		}
	}
}

// checkAddress only reads its argument: nothing is dialled here.
func TestLinkLocalAddressesAreRefused(t *testing.T) {
	for host, refused := range map[string]bool{"fe80::7": true, "169.254.7.7": true, "::ffff:169.254.7.7": true, "127.0.0.1": false, "chat.test": false} {
		if err := checkAddress(host); (err != nil) != refused {
			t.Errorf("%s: %v", host, err)
		}
	}
}
