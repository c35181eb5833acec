package github

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	gh "github.com/google/go-github/v66/github"
)

// MaxWebhookSize is the most that GitHub sends.
const MaxWebhookSize = 25 << 20

// ErrUnsigned is the error for a webhook that does not prove to be GitHub's.
var ErrUnsigned = errors.New("X-Hub-Signature-256 is missing, or was not made with this server's webhook secret")

// Event is the little that racedesk reads of a webhook. It only says where to look: webhooks come
// late and out of order, so the facts are asked of the API.
type Event struct {
	Name, Delivery string `json:"-"`
	Action         string
	Repository     struct {
		FullName string `json:"full_name"`
	}
	Pull       struct{ Number int } `json:"pull_request"`
	Issue      struct{ Number int }
	Comment    struct{ ID int64 }
	Workflow   onCommit `json:"workflow_run"`
	MergeGroup onCommit `json:"merge_group"`
	CheckRun   onCommit `json:"check_run"`
	CheckSuite onCommit `json:"check_suite"`
}

type onCommit struct {
	ID     int64
	Commit string `json:"head_sha"`
}

// ReadWebhook verifies a webhook and reads it. Unlike go-github's own, it takes no empty secret, no
// SHA-1 and no body without end, and an event that it does not know is no error.
func ReadWebhook(request *http.Request, secret string) (Event, error) {
	var event Event
	signature := request.Header.Get(gh.SHA256SignatureHeader)
	if secret == "" || !strings.HasPrefix(signature, "sha256=") {
		return event, ErrUnsigned
	}
	body, err := io.ReadAll(http.MaxBytesReader(nil, request.Body, MaxWebhookSize))
	if err != nil {
		return event, fmt.Errorf("the webhook cannot be read: %w", err)
	}
	if gh.ValidateSignature(signature, body, []byte(secret)) != nil {
		return event, ErrUnsigned
	}
	if err := json.Unmarshal(body, &event); err != nil {
		return event, fmt.Errorf("the webhook's content type must be application/json: %w", err)
	}
	event.Name, event.Delivery = gh.WebHookType(request), gh.DeliveryID(request)
	return event, nil
}
