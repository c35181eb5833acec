package server

import (
	"errors"
	"net/http"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/racedesk/racedesk/internal/github"
	"github.com/racedesk/racedesk/internal/system/admit"
	"github.com/racedesk/racedesk/internal/text/refusal"
)

const (
	maxBody        = 1 << 20
	requestTimeout = 10 * time.Second
	// retryAfter is in seconds.
	retryAfter = "5"
)

// limiters keep each kind of request from using up the memory, or the places, of the others.
// Uploads have theirs in package ingest, which GitHub's artifacts pass through too.
type limiters struct {
	requests, downloads *admit.Limiter
	// Anybody can send a webhook, and its body is held whole until its signature is checked.
	webhooks, largeWebhooks *admit.Limiter
	lingering               *admit.Limiter
}

func newLimiters() limiters {
	return limiters{
		requests:      admit.NewLimiter("other requests", 128, 512, requestTimeout),
		downloads:     admit.NewLimiter("sending other logs", 32, 256, requestTimeout),
		webhooks:      admit.NewLimiter("other webhooks", 32, 256, requestTimeout),
		largeWebhooks: admit.NewLimiter("other large webhooks", 1, 32, requestTimeout),
		lingering:     admit.NewLimiter("other refusals", 512, 0, 0),
	}
}

// routeKind is 0 for an ordinary route.
type routeKind int

const (
	// freeRoute waits in no limiter of the server's.
	freeRoute routeKind = iota + 1
	downloadRoute
	webhookRoute
)

var routeKinds = map[string]routeKind{
	"POST /api/v1/runs": freeRoute, "POST /api/v1/proofs": freeRoute, "GET /metrics": freeRoute,
	"GET /api/v1/runs/:id/log": downloadRoute, "GET /api/v1/proofs/:id/log": downloadRoute, "GET /runs/:id/log": downloadRoute,
	"POST /api/v1/github/webhook": webhookRoute,
}

// limiterFor gives the limiter of a request and the size of its largest body, or nil for one that waits for none.
func (l *limiters) limiterFor(c echo.Context, needs permission) (limiter *admit.Limiter, bodyLimit int64) {
	request := c.Request()
	switch kind := routeKinds[request.Method+" "+c.Path()]; {
	case kind == webhookRoute && (request.ContentLength < 0 || request.ContentLength > maxBody):
		return l.largeWebhooks, github.MaxWebhookSize
	case kind == webhookRoute:
		return l.webhooks, maxBody
	case kind == downloadRoute:
		return l.downloads, maxBody
	case kind == freeRoute, needs == public:
		// Those who are not known must not be able to fill a limiter that CI and people need.
		return nil, 0
	}
	return l.requests, maxBody
}

// admitted runs a handler once there is room for it, and tells a caller that found none when to come back.
func (s *Server) admitted(needs permission, handle handler) handler {
	return func(c echo.Context, about subject) error {
		leave, err := s.limiters.enter(c, needs)
		if err == nil {
			defer leave()
			err = handle(c, about)
		}
		if errors.Is(err, admit.ErrBusy) {
			c.Set(busyKey, true)
			c.Response().Header().Set(echo.HeaderRetryAfter, retryAfter)
			return refusal.Unavailable.Errorf("%v", err)
		}
		return err
	}
}

func (l *limiters) enter(c echo.Context, needs permission) (leave func(), err error) {
	request := c.Request()
	limiter, limit := l.limiterFor(c, needs)
	if limiter == nil {
		return func() {}, nil
	}
	if request.ContentLength > limit {
		return nil, bodyTooLarge(limit)
	}
	request.Body = http.MaxBytesReader(nil, request.Body, limit)
	return limiter.Enter(request.Context())
}
