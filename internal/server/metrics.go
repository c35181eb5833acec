package server

import (
	"net/http"
	"strconv"
	"time"

	"github.com/labstack/echo/v4"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/racedesk/racedesk/internal/store"
)

type metrics struct {
	registry *prometheus.Registry
	requests *prometheus.CounterVec
	seconds  *prometheus.HistogramVec
	runs     *prometheus.CounterVec
}

func newMetrics() *metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	with := promauto.With(registry)
	return &metrics{
		registry: registry,
		requests: with.NewCounterVec(prometheus.CounterOpts{
			Name: "racedesk_http_requests_total", Help: "Requests answered.",
		}, []string{"route", "status"}),
		seconds: with.NewHistogramVec(prometheus.HistogramOpts{
			Name: "racedesk_http_request_duration_seconds", Help: "Time taken to answer a request.",
		}, []string{"route"}),
		runs: with.NewCounterVec(prometheus.CounterOpts{
			Name: "racedesk_runs_total", Help: "Runs stored since the server started.",
		}, []string{"result"}),
	}
}

func (m *metrics) observeRequest(route string, status int, took time.Duration) {
	m.requests.WithLabelValues(route, strconv.Itoa(status)).Inc()
	m.seconds.WithLabelValues(route).Observe(took.Seconds())
}

func (s *Server) routeOperations() {
	s.route(http.MethodGet, "/healthz", public, nil, s.health)
	s.route(http.MethodHead, "/healthz", public, nil, s.health)
	exporter := promhttp.HandlerFor(s.metrics.registry, promhttp.HandlerOpts{})
	s.route(http.MethodGet, "/metrics", administer, wholeServer, func(c echo.Context, _ subject) error {
		exporter.ServeHTTP(c.Response(), c.Request())
		return nil
	})
}

func (s *Server) health(c echo.Context, _ subject) error {
	if err := s.store.View(func(*store.Tx) error { return nil }); err != nil {
		return err
	}
	return c.JSON(http.StatusOK, map[string]string{"status": "ok"})
}
