package server

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/racedesk/racedesk/internal/service/outbox"
	"github.com/racedesk/racedesk/internal/service/registry"
	"github.com/racedesk/racedesk/internal/service/webhooks"
	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/suppressions"
	"github.com/racedesk/racedesk/triage"
)

const expiryCheckEvery = time.Minute

func (s *Server) startNotifications() {
	s.outbox.Handle(store.WebhookKind, outbox.Kind{Title: notificationTitle, Deliver: s.sendNotification})
	s.background = append(s.background, s.watchExpiries)
}

func notificationTitle(delivery store.Delivery) string {
	message, err := messageOf(delivery)
	if err != nil {
		return "Webhook message " + delivery.Subject
	}
	return "Webhook message. " + message.Summary()
}

func messageOf(delivery store.Delivery) (webhooks.Message, error) {
	var news store.Notification
	err := json.Unmarshal(delivery.Payload, &news)
	return webhooks.MessageOf(delivery.Project, news), err
}

func (s *Server) sendNotification(ctx context.Context, project triage.Project, delivery store.Delivery) error {
	var hook store.Webhook
	var set bool
	err := s.store.View(func(tx *store.Tx) (err error) {
		hook, set, err = tx.Webhook(project)
		return err
	})
	if !set {
		return err
	}
	post := webhooks.Post{URL: hook.URL, Origin: cmp.Or(s.publicURL, hook.Origin), ID: project.Name + "/" + delivery.Subject, Now: s.now()}
	if post.Message, err = messageOf(delivery); err != nil {
		return err
	}
	return post.Send(ctx)
}

func (s *Server) watchExpiries(ctx context.Context) {
	for {
		if err := s.notifyOfExpiries(); err != nil {
			s.log.Error("cannot look for suppressions that are expiring", "error", err)
		}
		select {
		case <-time.After(expiryCheckEvery):
		case <-ctx.Done():
			return
		}
	}
}

func (s *Server) notifyOfExpiries() error {
	projects, err := store.Read(s.store, (*store.Tx).Projects)
	for _, project := range projects {
		// Looking first saves a write to disk each minute.
		due, failure := store.Read(s.store, func(tx *store.Tx) ([]suppressions.Item, error) { return s.newlyExpiring(tx, project) })
		if len(due) > 0 {
			failure = s.store.Update(func(tx *store.Tx) error { return s.enqueueExpiries(tx, project) })
		}
		err = errors.Join(err, failure)
	}
	return err
}

// expirySubject holds the date, so that a renewed rule is announced again when its new end nears.
func expirySubject(item suppressions.Item) string {
	return "suppression-" + item.ID + "-" + item.ExpiresAt.UTC().Format(time.DateOnly)
}

func (s *Server) newlyExpiring(tx *store.Tx, project triage.Project) ([]suppressions.Item, error) {
	if _, set, err := tx.Webhook(project); !set {
		return nil, err
	}
	rules, err := registry.Open(tx, project, s.now())
	if err != nil {
		return nil, err
	}
	list, err := rules.List(false, store.Page{Limit: math.MaxInt})
	return slices.DeleteFunc(list.Items, func(item suppressions.Item) bool {
		expiring := slices.ContainsFunc(item.Needs, func(need suppressions.Need) bool { return need.Kind == suppressions.NeedExpiring })
		return !expiring || tx.Notified(project, expirySubject(item))
	}), err
}

func (s *Server) enqueueExpiries(tx *store.Tx, project triage.Project) error {
	due, err := s.newlyExpiring(tx, project)
	if err != nil || len(due) == 0 {
		return err
	}
	for _, item := range due {
		err = errors.Join(err, tx.MarkNotified(project, expirySubject(item)))
	}
	news := store.Notification{Event: store.SuppressionExpiring, Rules: due}
	return errors.Join(err, tx.Enqueue(project, store.WebhookKind, expirySubject(due[0]), news))
}
