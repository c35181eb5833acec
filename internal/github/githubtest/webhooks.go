package githubtest

import (
	"bytes"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"net/http"
	"sync"
)

type eventExamples struct {
	Name     string
	Examples []json.RawMessage
}

var loadWebhooks = sync.OnceValues(func() (events []eventExamples, err error) {
	text, err := fixture("webhooks-examples/api.github.com/index.json")
	if err == nil {
		err = json.Unmarshal(text, &events)
	}
	return events, err
})

// Webhook gives a signed request with a real payload of the event, changed to be about the fake's
// repository. It is of that action if there is an example of it.
func (g *GitHub) Webhook(url, event, action string, changes map[string]any) *http.Request {
	g.t.Helper()
	var payload object
	for _, examples := range need(g.t, loadWebhooks) {
		for _, text := range examples.Examples {
			if examples.Name == event && payload["action"] != action {
				payload = nil
				_ = json.Unmarshal(text, &payload)
			}
		}
	}
	body, err := json.Marshal(overlay(overlay(payload, object{"action": action, "repository": object{"full_name": Repository, "id": repoID}}), changes))
	if payload == nil || err != nil {
		g.t.Fatalf("no payload of %s: %v", event, err)
	}
	request, err := http.NewRequestWithContext(g.t.Context(), http.MethodPost, url, bytes.NewReader(body))
	if err != nil {
		g.t.Fatal(err)
	}
	signature := hmac.New(sha256.New, []byte(g.WebhookSecret))
	signature.Write(body)
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("X-GitHub-Event", event)
	request.Header.Set("X-GitHub-Delivery", rand.Text())
	request.Header.Set("X-Hub-Signature-256", "sha256="+hex.EncodeToString(signature.Sum(nil)))
	return request
}
