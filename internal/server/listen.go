package server

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/labstack/echo/v4"
)

const (
	headerTimeout = 10 * time.Second
	idleTimeout   = 2 * time.Minute
	// stallTimeout is how long a body may send nothing. A large one may take as long as it needs.
	stallTimeout = 2 * time.Minute
	// drainTimeout ends before the 30 seconds after which Kubernetes kills a process.
	drainTimeout = 25 * time.Second
)

// Serve answers requests until ctx ends, and then finishes those in flight.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	server := &http.Server{
		Handler: s, ReadHeaderTimeout: headerTimeout, ReadTimeout: stallTimeout, IdleTimeout: idleTimeout,
		ErrorLog: slog.NewLogLogger(s.log.Handler(), slog.LevelWarn),
	}
	defer s.settleInBackground(ctx)()
	defer s.startBackground(ctx)()
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	s.log.Info("stopping once the requests in flight are answered")
	drain, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainTimeout)
	defer cancel()
	if err := server.Shutdown(drain); err != nil {
		return errors.Join(fmt.Errorf("requests still in flight after %s were cut off", drainTimeout), server.Close())
	}
	return nil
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

// patientBody is a request's body whose time limit starts again with each read.
type patientBody struct {
	body    io.Reader
	control *http.ResponseController
}

func newPatientBody(c echo.Context) patientBody {
	return patientBody{c.Request().Body, http.NewResponseController(c.Response().Writer)}
}

func (b patientBody) Read(p []byte) (int, error) {
	_ = b.control.SetReadDeadline(time.Now().Add(stallTimeout))
	n, err := b.body.Read(p)
	if errors.Is(err, io.EOF) {
		// A deadline that passes while the upload is being worked on would cancel the request.
		_ = b.control.SetReadDeadline(time.Time{})
	}
	return n, err
}
