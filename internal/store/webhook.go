package store

import (
	"errors"
	"time"

	"github.com/racedesk/racedesk/suppressions"
	"github.com/racedesk/racedesk/triage"
)

// WebhookKind is the kind of the deliveries that go to a project's webhook.
const WebhookKind = "webhook"

var (
	webhooks = newTable[Webhook]("webhooks") // project
	notified = newBucket("notified")         // project, subject
)

// Webhook is where a project's notifications go. It is kept apart from the project, because URL is a secret.
type Webhook struct {
	URL string `json:"url"`
	// Origin is the address at which its admin reached the server, for links when there is no public URL.
	Origin string    `json:"origin"`
	SetAt  time.Time `json:"set_at"`
	SetBy  string    `json:"set_by"`
}

// Webhook returns a project's webhook, if it has one.
func (tx *Tx) Webhook(project triage.Project) (Webhook, bool, error) {
	return webhooks.find(tx, idKey(project.ID))
}

// HasWebhook reports whether a project has a webhook.
func (tx *Tx) HasWebhook(project triage.Project) bool {
	return webhooks.in(tx).Get(idKey(project.ID)) != nil
}

// SaveWebhook sets a project's webhook, and makes what has been failing due at once.
func (tx *Tx) SaveWebhook(project triage.Project, webhook Webhook) error {
	return errors.Join(webhooks.put(tx, idKey(project.ID), webhook), tx.RetryDeliveriesNow(project))
}

// DeleteWebhook removes a project's webhook. What waits for it is then dropped.
func (tx *Tx) DeleteWebhook(project triage.Project) error {
	return errors.Join(webhooks.in(tx).Delete(idKey(project.ID)), tx.RetryDeliveriesNow(project))
}

// NotificationEvent is what a notification is about.
type NotificationEvent string

// The events.
const (
	ClusterNew          NotificationEvent = "cluster-new"
	ClusterRegressed    NotificationEvent = "cluster-regressed"
	SuppressionExpiring NotificationEvent = "suppression-expiring"
	WebhookTest         NotificationEvent = "test"
)

// Notification is the payload of a delivery to a webhook. It holds things as they were at the time.
type Notification struct {
	Event   NotificationEvent   `json:"event"`
	Cluster triage.Cluster      `json:"cluster,omitzero"`
	Rules   []suppressions.Item `json:"rules,omitempty"`
}

// Notified reports whether MarkNotified was called for a subject.
func (tx *Tx) Notified(project triage.Project, subject string) bool {
	return notified.in(tx).Get(idKey(project.ID).text(subject)) != nil
}

// MarkNotified notes that a notification has gone into the outbox.
func (tx *Tx) MarkNotified(project triage.Project, subject string) error {
	return notified.mark(tx, idKey(project.ID).text(subject))
}
