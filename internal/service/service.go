// Package service gathers the server's use cases, one package each. They and ingest open all write
// transactions. The decisions themselves are those of packages triage and suppressions.
package service

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/racedesk/racedesk/internal/service/accounts"
	"github.com/racedesk/racedesk/internal/service/clusters"
	"github.com/racedesk/racedesk/internal/service/diagnoses"
	"github.com/racedesk/racedesk/internal/service/projects"
	"github.com/racedesk/racedesk/internal/service/registry"
	"github.com/racedesk/racedesk/internal/service/reindex"
	"github.com/racedesk/racedesk/internal/service/verdicts"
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
	Clusters  *clusters.Service
	Verdicts  *verdicts.Service
	Reindexer *reindex.Service

	log *slog.Logger
}

// New makes the services of a store. With a nil log, nothing is logged.
func New(st *store.Store, now func() time.Time, log *slog.Logger) *Services {
	s := &Services{Store: st, Now: now, log: cmp.Or(log, slog.New(slog.DiscardHandler))}
	s.Accounts = accounts.Service{Store: st, Now: now, Log: s.log}
	s.Projects = projects.Service{Store: st, Now: now}
	s.Diagnoses = diagnoses.Service{Store: st, Now: now}
	s.Rules = registry.Service{Store: st, Now: now, Changed: func(ctx context.Context) { s.CatchUp(ctx) }}
	s.Webhooks = webhooks.Service{Store: st, Now: now}
	s.Clusters = &clusters.Service{Store: st, Now: now, Budget: clusters.TimeBudget}
	s.Verdicts = verdicts.New(st, now)
	s.Reindexer = &reindex.Service{Store: st, Now: now, Clusters: s.Clusters, Verdicts: s.Verdicts}
	return s
}

// CatchUpRuns is how many runs are judged again before a change of a rule is answered.
// The older ones follow in the background.
const CatchUpRuns = 50

// CatchUp has stored verdicts follow their rules, for a while. A failure leaves the work for the next call.
func (s *Services) CatchUp(ctx context.Context) (more bool) {
	finished, err := s.Verdicts.Reevaluate(ctx, CatchUpRuns)
	if err != nil && ctx.Err() == nil {
		s.log.Error("cannot judge runs again after a change of a suppression", "error", err)
	}
	return !finished && err == nil
}

// Resume finishes the work that was cut off, as by a crash or a client that went away.
func (s *Services) Resume(ctx context.Context) error {
	return errors.Join(s.Clusters.Resume(ctx), s.Reindexer.Resume(ctx))
}
