package server

import (
	"errors"
	"net/http"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/racedesk/racedesk/internal/github"
	"github.com/racedesk/racedesk/internal/system/admit"
)

const (
	maxBody         = 1 << 20
	requestPatience = 10 * time.Second
	// retryAfter is in seconds.
	retryAfter = "5"
)

// rooms keep each kind of request from using up the memory, or the places, of the others.
// Uploads have theirs in package ingest, which GitHub's artifacts pass through too.
type rooms struct {
	requests, downloads *admit.Room
	// Anybody can send a webhook, and its body is held whole until its signature is checked.
	webhooks, largeWebhooks *admit.Room
	lingering               *admit.Room
}

func newRooms() rooms {
	return rooms{
		requests:      admit.NewRoom("other requests", 128, 512, requestPatience),
		downloads:     admit.NewRoom("sending other logs", 32, 256, requestPatience),
		webhooks:      admit.NewRoom("other webhooks", 32, 256, requestPatience),
		largeWebhooks: admit.NewRoom("other large webhooks", 1, 32, requestPatience),
		lingering:     admit.NewRoom("other refusals", 512, 0, 0),
	}
}

// routeKind is 0 for an ordinary route.
type routeKind int

const (
	// freeRoute waits in no room of the server's.
	freeRoute routeKind = iota + 1
	downloadRoute
	webhookRoute
)

var routeKinds = map[string]routeKind{
	"POST /api/v1/runs": freeRoute, "POST /api/v1/proofs": freeRoute, "GET /metrics": freeRoute,
	"GET /api/v1/runs/:id/log": downloadRoute, "GET /api/v1/proofs/:id/log": downloadRoute, "GET /runs/:id/log": downloadRoute,
	"POST /api/v1/github/webhook": webhookRoute,
}

// roomFor gives the room of a request and the size of its largest body, or nil for one that waits for none.
func (r *rooms) roomFor(c echo.Context, needs permission) (room *admit.Room, bodyLimit int64) {
	request := c.Request()
	switch kind := routeKinds[request.Method+" "+c.Path()]; {
	case kind == webhookRoute && (request.ContentLength < 0 || request.ContentLength > maxBody):
		return r.largeWebhooks, github.MaxWebhookSize
	case kind == webhookRoute:
		return r.webhooks, maxBody
	case kind == downloadRoute:
		return r.downloads, maxBody
	case kind == freeRoute, needs == public:
		// Those who are not known must not be able to fill a room that CI and people need.
		return nil, 0
	}
	return r.requests, maxBody
}

// admitted runs a handler once there is room for it, and tells a caller that found none when to come back.
func (s *Server) admitted(needs permission, handle handler) handler {
	return func(c echo.Context, about subject) error {
		leave, err := s.rooms.enter(c, needs)
		if err == nil {
			defer leave()
			err = handle(c, about)
		}
		if errors.Is(err, admit.ErrBusy) {
			c.Set(busyKey, true)
			c.Response().Header().Set(echo.HeaderRetryAfter, retryAfter)
			return refuse(http.StatusServiceUnavailable, "%v", err)
		}
		return err
	}
}

func (r *rooms) enter(c echo.Context, needs permission) (leave func(), err error) {
	request := c.Request()
	room, limit := r.roomFor(c, needs)
	if room == nil {
		return func() {}, nil
	}
	if request.ContentLength > limit {
		return nil, bodyTooLarge(limit)
	}
	request.Body = http.MaxBytesReader(nil, request.Body, limit)
	return room.Enter(request.Context())
}
