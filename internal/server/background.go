package server

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/racedesk/racedesk/internal/service/retention"
)

const (
	// tidyEvery is long, because retention reads every run that it keeps.
	tidyEvery        = 6 * time.Hour
	expiryCheckEvery = time.Minute
	catchUpEvery     = 2 * time.Second
)

func (s *Server) addBackgroundWork() {
	s.services.Webhooks.Register(s.outbox, s.publicURL)
	s.background = append(s.background, s.outbox.Run)
	s.every(catchUpEvery, "cannot finish a merge, a split, a reindex or a change of owners", func(ctx context.Context) error {
		for {
			if err := s.services.Resume(ctx); !s.services.CatchUp(ctx) {
				return err
			}
		}
	})
	s.every(tidyEvery, "cannot remove old clean runs or unused logs", s.tidy)
	s.every(expiryCheckEvery, "cannot look for suppressions that are expiring", func(context.Context) error {
		return s.services.Webhooks.NotifyOfExpiries()
	})
}

// every runs work when the server starts, and after each pause. What fails is logged, and left for the next time.
func (s *Server) every(pause time.Duration, failure string, work func(context.Context) error) {
	s.background = append(s.background, func(ctx context.Context) {
		for ctx.Err() == nil {
			if err := work(ctx); err != nil && ctx.Err() == nil {
				s.log.Error(failure, "error", err)
			}
			select {
			case <-time.After(pause):
			case <-ctx.Done():
			}
		}
	})
}

// startBackground returns a function that stops the work and waits for it.
func (s *Server) startBackground(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	for _, work := range s.background {
		running.Go(func() { work(ctx) })
	}
	return func() {
		cancel()
		running.Wait()
	}
}

func (s *Server) tidy(ctx context.Context) error {
	var runs int
	var failure error
	if s.keepCleanRuns > 0 {
		runs, failure = retention.Remove(ctx, s.store, s.now().Add(-s.keepCleanRuns))
	}
	logs, err := s.store.SweepLogs(ctx)
	if runs+logs > 0 {
		s.log.Info("removed old clean runs and unused logs", "runs", runs, "logs", logs)
	}
	return errors.Join(failure, err)
}
