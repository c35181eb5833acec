package webhooks

import (
	"cmp"
	"context"
	"encoding/json"
	"strings"
	"time"

	"github.com/racedesk/racedesk/internal/service/outbox"
	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/internal/text/refusal"
	"github.com/racedesk/racedesk/triage"
	"github.com/racedesk/racedesk/views"
)

// Service keeps each project's webhook.
type Service struct {
	Store *store.Store
	Now   func() time.Time
}

// Set gives a project a webhook. origin is the address at which its admin reached the server.
func (s Service) Set(project triage.Project, address, origin, by string) error {
	hook := store.Webhook{URL: strings.TrimSpace(address), Origin: origin, SetAt: s.Now(), SetBy: by}
	if _, err := Host(hook.URL); err != nil {
		return refusal.Invalid.Errorf("%v", err)
	}
	return s.Store.Update(func(tx *store.Tx) error { return tx.SaveWebhook(project, hook) })
}

// Remove takes a project's webhook away.
func (s Service) Remove(project triage.Project) error {
	return s.Store.Update(func(tx *store.Tx) error { return tx.DeleteWebhook(project) })
}

// SendTest queues a test message.
func (s Service) SendTest(project triage.Project) error {
	return s.Store.Update(func(tx *store.Tx) error {
		if !tx.HasWebhook(project) {
			return refusal.Conflict.Errorf("%s has no webhook: set one first", project.Name)
		}
		subject := "test-" + s.Now().UTC().Format(time.RFC3339)
		return tx.Enqueue(project, store.WebhookKind, subject, store.Notification{Event: store.WebhookTest})
	})
}

// Status says how a project's webhook stands. It never holds the URL.
func (s Service) Status(project triage.Project) (views.WebhookStatus, error) {
	return store.Read(s.Store, func(tx *store.Tx) (status views.WebhookStatus, err error) {
		hook, set, err := tx.Webhook(project)
		if !set {
			return status, err
		}
		status = views.WebhookStatus{Set: true, SetAt: hook.SetAt, SetBy: hook.SetBy}
		status.Host, _ = Host(hook.URL) // It was checked when it was set.
		waiting, err := tx.Deliveries(project, store.WebhookKind)
		status.Waiting = len(waiting)
		for _, delivery := range waiting {
			if delivery.Problem != "" {
				status.Problem = delivery.Problem
			}
		}
		return status, err
	})
}

// Register teaches a worker to deliver notifications. publicURL may be empty.
func (s Service) Register(worker *outbox.Worker, publicURL string) {
	worker.Handle(store.WebhookKind, outbox.Kind{
		Title: notificationTitle,
		Deliver: func(ctx context.Context, project triage.Project, delivery store.Delivery) error {
			return s.send(ctx, publicURL, project, delivery)
		},
	})
}

func notificationTitle(delivery store.Delivery) string {
	message, err := decodeMessage(delivery)
	if err != nil {
		return "Webhook message " + delivery.Subject
	}
	return "Webhook message. " + message.Summary()
}

func decodeMessage(delivery store.Delivery) (Message, error) {
	var news store.Notification
	err := json.Unmarshal(delivery.Payload, &news)
	return MessageOf(delivery.Project, news), err
}

func (s Service) send(ctx context.Context, publicURL string, project triage.Project, delivery store.Delivery) error {
	var hook store.Webhook
	var set bool
	err := s.Store.View(func(tx *store.Tx) (err error) {
		hook, set, err = tx.Webhook(project)
		return err
	})
	if !set {
		return err
	}
	post := Post{URL: hook.URL, Origin: cmp.Or(publicURL, hook.Origin), ID: project.Name + "/" + delivery.Subject, Now: s.Now()}
	if post.Message, err = decodeMessage(delivery); err != nil {
		return err
	}
	return post.Send(ctx)
}
