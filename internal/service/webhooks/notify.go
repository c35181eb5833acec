package webhooks

import (
	"errors"
	"math"
	"slices"
	"time"

	"github.com/racedesk/racedesk/internal/service/registry"
	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/suppressions"
	"github.com/racedesk/racedesk/triage"
)

// NotifyOfCluster queues the news in a change of a cluster, if there is any.
// A race is new when it enters the main inbox. A merge or a split brings no news.
func NotifyOfCluster(tx *store.Tx, project triage.Project, before, after triage.Cluster) error {
	if !after.Open() || !tx.HasWebhook(project) {
		return nil
	}
	news, subject := store.Notification{Cluster: after}, "cluster-"+after.ID.String()
	born := before.ID == 0 && after.SplitFrom == 0
	regrouped := before.ID == 0 || before.MergedInto != 0 || len(before.Parts()) != len(after.Parts())
	switch {
	case after.State == triage.ClusterRegressed && before.State != triage.ClusterRegressed && !regrouped:
		news.Event, subject = store.ClusterRegressed, subject+"-regressed-"+after.LastSeen.Run.String()
	case !after.PullRequestOnly && (born || before.PullRequestOnly && after.LastSeen.Run > before.LastSeen.Run):
		news.Event = store.ClusterNew
	}
	if news.Event == "" || tx.Notified(project, subject) {
		return nil
	}
	return errors.Join(tx.MarkNotified(project, subject), tx.Enqueue(project, store.WebhookKind, subject, news))
}

// NotifyOfExpiries tells each project of its rules that are about to expire, once for each date.
func (s Service) NotifyOfExpiries() error {
	projects, err := store.Read(s.Store, (*store.Tx).Projects)
	for _, project := range projects {
		// Looking first saves a write to disk each minute.
		due, failure := store.Read(s.Store, func(tx *store.Tx) ([]suppressions.Item, error) { return s.newlyExpiring(tx, project) })
		if len(due) > 0 {
			failure = s.Store.Update(func(tx *store.Tx) error { return s.enqueueExpiries(tx, project) })
		}
		err = errors.Join(err, failure)
	}
	return err
}

// expirySubject holds the date, so that a renewed rule is announced again when its new end nears.
func expirySubject(item suppressions.Item) string {
	return "suppression-" + item.ID + "-" + item.ExpiresAt.UTC().Format(time.DateOnly)
}

func (s Service) newlyExpiring(tx *store.Tx, project triage.Project) ([]suppressions.Item, error) {
	if !tx.HasWebhook(project) {
		return nil, nil
	}
	rules, err := registry.Open(tx, project, s.Now())
	if err != nil {
		return nil, err
	}
	list, err := rules.List(false, store.Page{Limit: math.MaxInt})
	return slices.DeleteFunc(list.Items, func(item suppressions.Item) bool {
		expiring := slices.ContainsFunc(item.Needs, func(need suppressions.Need) bool { return need.Kind == suppressions.NeedExpiring })
		return !expiring || tx.Notified(project, expirySubject(item))
	}), err
}

func (s Service) enqueueExpiries(tx *store.Tx, project triage.Project) error {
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
