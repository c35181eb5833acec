package server

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

func init() { openTo(admins, "GET /api/v1/webhook") }

const hookSecret = "/services/only-the-admin-knows"

// chatRoom receives a webhook's messages, unless it is down.
type chatRoom struct {
	*deskServer
	mutex    sync.Mutex
	down     bool
	messages []string
}

func newChatRoom(t *testing.T) *chatRoom {
	room := &chatRoom{deskServer: newDeskServer(t)}
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		room.mutex.Lock()
		defer room.mutex.Unlock()
		var message struct{ Text string }
		if room.down || r.URL.Path != hookSecret || json.NewDecoder(r.Body).Decode(&message) != nil {
			http.Error(w, r.URL.Path, http.StatusServiceUnavailable)
			return
		}
		room.messages = append(room.messages, message.Text)
	}))
	t.Cleanup(receiver.Close)
	room.must(http.StatusOK, "PATCH /api/v1/project"+inShop, "")
	room.must(http.StatusOK, "PUT /api/v1/webhook"+inShop, fmt.Sprintf(`{"url": %q}`, receiver.URL+hookSecret))
	return room
}

// hears lets the server work, and checks how each message since the last call starts.
func (r *chatRoom) hears(starts ...string) {
	r.t.Helper()
	r.check(r.services.Webhooks.NotifyOfExpiries())
	r.check(r.outbox.Drain(r.t.Context()))
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if !slices.EqualFunc(r.messages, starts, strings.HasPrefix) {
		r.t.Errorf("the messages are %q, want %q", r.messages, starts)
	}
	r.messages = nil
}

func (r *chatRoom) setDown(down bool) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.down = down
}

func TestWebhookNotifiesOfNewAndRegressedClustersOnce(t *testing.T) {
	room := newChatRoom(t)
	room.report("pr=7", "Push")
	room.hears()
	room.report("branch=main", "Push")
	room.hears("New in acme/shop: <" + room.base + "/clusters/1|data race: ")
	room.report("branch=main", "Push")
	room.act(`"clusters": ["1"], "action": "fix", "commit": "bbbbbbb"`)
	room.hears()
	room.report("branch=main&commit=bbbbbbb", "Push")
	room.report("branch=main&commit=bbbbbbb", "Push")
	room.hears("Regressed in acme/shop")
}

func TestWebhookNotifiesOfEachExpiryOnce(t *testing.T) {
	room := newChatRoom(t)
	room.report("branch=main", "Push")
	room.must(http.StatusCreated, "POST /api/v1/suppressions"+inShop, fmt.Sprintf(
		`{"cluster": "1", "owner": "@acme/web", "reason": "benign", "removal_condition": "fix verified", "expires_at": %q}`,
		time.Now().Add(30*aDay).Format(time.RFC3339)))
	room.hears("New")
	room.ahead.Store(int64(20 * aDay))
	room.hears("Expiring soon in acme/shop: <" + room.base + "/suppressions/1|1 suppression>\nEnds on ")
	room.ahead.Add(int64(aDay))
	room.hears()
}

func TestWebhookIsRetriedAndStaysSecret(t *testing.T) {
	room := newChatRoom(t)
	room.setDown(true)
	room.report("branch=main", "Push")
	room.hears()
	for _, path := range []string{"/api/v1/webhook", "/settings", "/deliveries"} {
		if shown := room.call(apiAdmin, "GET "+path+inShop, "").body; !strings.Contains(shown, "answered 503") || strings.Contains(shown, hookSecret) {
			t.Errorf("%s shows\n%s", path, shown)
		}
	}
	room.setDown(false)
	room.ahead.Store(int64(time.Hour))
	room.must(http.StatusOK, "POST /api/v1/webhook/test"+inShop, "")
	room.hears("New", "Test")

	room.report("branch=main", "Pop")
	room.must(http.StatusOK, "DELETE /api/v1/webhook"+inShop, "")
	room.hears()
	room.must(http.StatusConflict, "POST /api/v1/webhook/test"+inShop, "")
	room.must(http.StatusUnprocessableEntity, "PUT /api/v1/webhook"+inShop, `{"url": "the team's channel"}`)
}
