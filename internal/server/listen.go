package server

import (
	"container/list"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
)

const maxHeaderBytes = 64 << 10

// Serve answers requests until ctx ends, and then finishes those in flight.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	if s.certificate != nil {
		listener = tls.NewListener(listener, s.certificate.Config())
	}
	open := &connections{limit: s.maxConnections, open: map[net.Conn]*list.Element{}}
	server := &http.Server{
		Handler: s, ConnState: open.track, MaxHeaderBytes: maxHeaderBytes,
		ReadHeaderTimeout: s.timeouts.header, IdleTimeout: s.timeouts.idle,
		ErrorLog: slog.NewLogLogger(s.log.Handler(), slog.LevelWarn),
	}
	defer s.startBackground(ctx)()
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	s.log.Info("stopping once the requests in flight are answered")
	drain, cancel := context.WithTimeout(context.WithoutCancel(ctx), s.timeouts.drain)
	defer cancel()
	if err := server.Shutdown(drain); err != nil {
		return errors.Join(fmt.Errorf("requests still in flight after %s were cut off", s.timeouts.drain), server.Close())
	}
	return nil
}
