package server

import (
	"context"
	"net/http"
	"time"

	"github.com/labstack/echo/v4"
)

const (
	// settledInRequest is how many runs are judged again before a change of a rule is answered.
	// The older ones follow in the background.
	settledInRequest = 50
	settleEvery      = 2 * time.Second
)

// settle has stored verdicts follow their rules, for a while. A failure leaves the work for the next call.
func (s *Server) settle(ctx context.Context) (more bool) {
	finished, err := s.ingest.Reevaluate(ctx, settledInRequest)
	if err != nil && ctx.Err() == nil {
		s.log.Error("cannot judge runs again after a change of a suppression", "error", err)
	}
	return !finished && err == nil
}

// settleInBackground returns a function that stops it and waits for it.
func (s *Server) settleInBackground(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		for ctx.Err() == nil {
			if err := s.ingest.Resume(ctx); err != nil && ctx.Err() == nil {
				s.log.Error("cannot finish a merge, a split, a reindex or a change of owners", "error", err)
			}
			if !s.settle(ctx) {
				select {
				case <-time.After(settleEvery):
				case <-ctx.Done():
				}
			}
		}
	}()
	return func() {
		cancel()
		<-stopped
	}
}

// settleExpired keeps a request from seeing a run as passed in the moments after its rule has expired.
func (s *Server) settleExpired(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		// An upload reads each rule's expiry itself, and must not wait for a reindex as Reevaluate does.
		upload := c.Request().Method == http.MethodPost && (c.Path() == "/api/v1/runs" || c.Path() == "/api/v1/proofs")
		if c.Path() != "/healthz" && !upload && s.ingest.ExpiryDue() {
			s.settle(c.Request().Context())
		}
		return next(c)
	}
}
