// Package service gathers the server's use cases, one package each. They and ingest open all write
// transactions. The decisions themselves are those of packages triage and suppressions.
package service

import (
	"cmp"
	"log/slog"
	"time"

	"github.com/racedesk/racedesk/internal/service/accounts"
	"github.com/racedesk/racedesk/internal/service/diagnoses"
	"github.com/racedesk/racedesk/internal/service/projects"
	"github.com/racedesk/racedesk/internal/service/registry"
	"github.com/racedesk/racedesk/internal/service/webhooks"
	"github.com/racedesk/racedesk/internal/store"
)

// Services are the use cases over one store. A store must have only one.
type Services struct {
	Store *store.Store
	Now   func() time.Time

	Accounts  accounts.Service
	Projects  projects.Service
	Diagnoses diagnoses.Service
	Rules     registry.Service
	Webhooks  webhooks.Service

	log *slog.Logger
}

// New makes the services of a store. With a nil log, nothing is logged.
func New(st *store.Store, now func() time.Time, log *slog.Logger) *Services {
	s := &Services{Store: st, Now: now, log: cmp.Or(log, slog.New(slog.DiscardHandler))}
	s.Accounts = accounts.Service{Store: st, Now: now, Log: s.log}
	s.Projects = projects.Service{Store: st, Now: now}
	s.Diagnoses = diagnoses.Service{Store: st, Now: now}
	s.Rules = registry.Service{Store: st, Now: now}
	s.Webhooks = webhooks.Service{Store: st, Now: now}
	return s
}
