package server

import (
	"log/slog"
	"net/http"
	"strconv"
	"time"

	"github.com/labstack/echo/v4"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/internal/text/version"
	"github.com/racedesk/racedesk/triage"
)

const (
	metricsPath = "/metrics"
	// busyKey marks a request that was turned away for overload. A disk that fails gives 503 too.
	busyKey = "busy"
)

// metrics count what the server does. No label takes its value from a request or from the data.
type metrics struct {
	registry *prometheus.Registry
	requests *prometheus.CounterVec
	seconds  *prometheus.HistogramVec
	uploads  *prometheus.CounterVec
	runs     *prometheus.CounterVec
}

func newMetrics() *metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	with := promauto.With(registry)
	with.NewGauge(prometheus.GaugeOpts{
		Name: "racedesk_build_info", Help: "Always 1.", ConstLabels: prometheus.Labels{"version": version.Number},
	}).Set(1)
	m := &metrics{
		registry: registry,
		requests: with.NewCounterVec(prometheus.CounterOpts{
			Name: "racedesk_http_requests_total", Help: "Requests answered.",
		}, []string{"route", "status"}),
		seconds: with.NewHistogramVec(prometheus.HistogramOpts{
			Name: "racedesk_http_request_duration_seconds", Help: "Time taken to answer a request.",
		}, []string{"route"}),
		uploads: with.NewCounterVec(prometheus.CounterOpts{
			Name: "racedesk_uploads_total", Help: "Uploads of runs and proofs, by their answer.",
		}, []string{"outcome"}),
		runs: with.NewCounterVec(prometheus.CounterOpts{
			Name: "racedesk_runs_total", Help: "Uploaded runs, by the verdict that they were first given.",
		}, []string{"result"}),
	}
	// Prometheus sees no increase in a series that begins at 1.
	for _, outcome := range []string{"stored", "repeated", "refused", "busy", "failed"} {
		m.uploads.WithLabelValues(outcome)
	}
	for _, result := range []triage.Result{triage.Passed, triage.Failed, triage.Incomplete} {
		m.runs.WithLabelValues(string(result))
	}
	return m
}

func (m *metrics) observeRequest(c echo.Context, route string, took time.Duration) {
	m.requests.WithLabelValues(route, strconv.Itoa(c.Response().Status)).Inc()
	m.seconds.WithLabelValues(route).Observe(took.Seconds())
	if route == "POST /api/v1/runs" || route == "POST /api/v1/proofs" {
		m.uploads.WithLabelValues(uploadOutcome(c)).Inc()
	}
}

func uploadOutcome(c echo.Context) string {
	switch status := c.Response().Status; {
	case status == http.StatusCreated:
		return "stored"
	case status == http.StatusOK:
		return "repeated"
	case c.Get(busyKey) != nil:
		return "busy"
	case status < http.StatusInternalServerError:
		return "refused"
	}
	return "failed"
}

func (s *Server) routeOperations() {
	s.route(http.MethodGet, "/healthz", public, nil, s.health)
	s.route(http.MethodHead, "/healthz", public, nil, s.health)
	s.metrics.registry.MustRegister(stateCollector{s})
	exporter := promhttp.HandlerFor(s.metrics.registry, promhttp.HandlerOpts{
		// A disk that cannot be asked must not take the other metrics with it.
		ErrorHandling: promhttp.ContinueOnError, ErrorLog: slog.NewLogLogger(s.log.Handler(), slog.LevelWarn),
	})
	s.route(http.MethodGet, metricsPath, readMetrics, scraperOrAdmin, func(c echo.Context, _ subject) error {
		exporter.ServeHTTP(c.Response(), c.Request())
		return nil
	})
}

// scraperOrAdmin is wholeServer, with the holder of the metrics token let in too.
func scraperOrAdmin(c echo.Context, tx *store.Tx, who caller) (subject, error) {
	if who.person == nil {
		// Of the roles that tokens have, only the admin's and the scraper's got this far.
		return subject{}, nil
	}
	return wholeServer(c, tx, who)
}

func (s *Server) health(c echo.Context, _ subject) error {
	if err := s.store.View(func(*store.Tx) error { return nil }); err != nil {
		return err
	}
	return c.JSON(http.StatusOK, map[string]string{"status": "ok"})
}
