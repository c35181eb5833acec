package store

import (
	"encoding/json"
	"errors"
	"time"

	"github.com/racedesk/racedesk/triage"
)

var outbox = newTable[Delivery]("outbox") // project, kind, subject

// Delivery is work for the world outside, which stays stored until it is done.
type Delivery struct {
	Project string `json:"project"`
	Kind    string `json:"kind"`
	// Subject tells it from others of its kind, such as the number of a pull request.
	Subject string          `json:"subject"`
	Payload json.RawMessage `json:"payload,omitempty"`
	// Change tells this call for the work from a later one.
	Change triage.ID `json:"change"`

	Attempts     int       `json:"attempts,omitempty"`
	Problem      string    `json:"problem,omitempty"`
	FailingSince time.Time `json:"failing_since,omitzero"`
	// NextAt is zero for work that is due at once.
	NextAt time.Time `json:"next_at,omitzero"`
}

func deliveryKey(project triage.Project, kind, subject string) key {
	return idKey(project.ID).text(kind).text(subject)
}

// Enqueue asks for a delivery. It merges with one of the same kind and subject that still waits,
// whose back-off it keeps. The payload may be nil.
func (tx *Tx) Enqueue(project triage.Project, kind, subject string, payload any) error {
	delivery, _, err := tx.Delivery(project, kind, subject)
	if err != nil {
		return err
	}
	delivery.Project, delivery.Kind, delivery.Subject = project.Name, kind, subject
	if delivery.Problem == "" {
		delivery.NextAt = time.Time{}
	}
	if payload != nil {
		if delivery.Payload, err = json.Marshal(payload); err != nil {
			return err
		}
	}
	delivery.Change, err = outbox.nextID(tx)
	return errors.Join(err, outbox.put(tx, deliveryKey(project, kind, subject), delivery))
}

// OutboxVersion grows with every call for a delivery.
func (tx *Tx) OutboxVersion() uint64 { return outbox.in(tx).Sequence() }

// Delivery returns one delivery, if it waits.
func (tx *Tx) Delivery(project triage.Project, kind, subject string) (Delivery, bool, error) {
	return outbox.find(tx, deliveryKey(project, kind, subject))
}

// Deliveries returns a project's deliveries of one kind, or of all for "".
func (tx *Tx) Deliveries(project triage.Project, kind string) ([]Delivery, error) {
	if kind == "" {
		return outbox.all(tx, idKey(project.ID))
	}
	return outbox.all(tx, idKey(project.ID).text(kind))
}

// AllDeliveries returns the deliveries of every project.
func (tx *Tx) AllDeliveries() ([]Delivery, error) { return outbox.all(tx, nil) }

// FinishDelivery removes a delivery, unless it was asked for again in the meantime.
func (tx *Tx) FinishDelivery(project triage.Project, done Delivery) error {
	k := deliveryKey(project, done.Kind, done.Subject)
	stored, found, err := outbox.find(tx, k)
	if !found || stored.Change == done.Change {
		return errors.Join(err, outbox.in(tx).Delete(k))
	}
	stored.Attempts, stored.Problem, stored.FailingSince, stored.NextAt = 0, "", time.Time{}, time.Time{}
	return outbox.put(tx, k, stored)
}

// PostponeDelivery stores how an attempt went and when the next is due, and keeps a newer payload.
func (tx *Tx) PostponeDelivery(project triage.Project, tried Delivery) error {
	k := deliveryKey(project, tried.Kind, tried.Subject)
	stored, found, err := outbox.find(tx, k)
	if !found {
		return err
	}
	if stored.Change != tried.Change && tried.Problem == "" {
		tried.NextAt = time.Time{}
	}
	tried.Payload, tried.Change = stored.Payload, stored.Change
	return outbox.put(tx, k, tried)
}

// RetryDeliveriesNow makes all of a project's deliveries due at once.
func (tx *Tx) RetryDeliveriesNow(project triage.Project) error {
	waiting, err := tx.Deliveries(project, "")
	for _, delivery := range waiting {
		delivery.NextAt = time.Time{}
		err = errors.Join(err, outbox.put(tx, deliveryKey(project, delivery.Kind, delivery.Subject), delivery))
	}
	_, failure := outbox.nextID(tx)
	return errors.Join(err, failure)
}
