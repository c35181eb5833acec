// Package server is racedesk's HTTP side: the API, the pages, and who may use them.
// Each feature registers its routes from a file of its own, which addFeatures calls.
package server

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/racedesk/racedesk/ingest"
	"github.com/racedesk/racedesk/internal/server/certificate"
	"github.com/racedesk/racedesk/internal/server/forms"
	"github.com/racedesk/racedesk/internal/server/signin"
	"github.com/racedesk/racedesk/internal/service"
	"github.com/racedesk/racedesk/internal/service/accounts"
	"github.com/racedesk/racedesk/internal/service/githubsync"
	"github.com/racedesk/racedesk/internal/service/outbox"
	"github.com/racedesk/racedesk/internal/store"
)

// Config is what a Server is made from. Only Store is required.
type Config struct {
	Store *store.Store
	// AdminToken is valid beside the one in the data folder.
	AdminToken string
	// MetricsToken is valid for /metrics alone.
	MetricsToken string
	// Certificate makes Serve speak TLS.
	Certificate *certificate.Files
	// PublicURL is where users reach the server. Without it, links follow each request's Host.
	PublicURL string
	// ActionsIssuer signs the OIDC tokens of GitHub Actions jobs. It defaults to that of github.com.
	ActionsIssuer string
	// SignIn holds the providers with which people can sign in, at most one of each kind.
	SignIn []signin.Provider
	GitHub GitHubConfig
	// KeepCleanRuns is the age at which clean runs are removed. At 0 they are kept for ever.
	KeepCleanRuns time.Duration
	// Demo marks the data as made up.
	Demo bool
	Log  *slog.Logger
	Now  func() time.Time
}

// Server answers HTTP requests from one store.
type Server struct {
	echo           *echo.Echo
	store          *store.Store
	services       *service.Services
	ingest         *ingest.Pipeline
	outbox         *outbox.Worker
	log            *slog.Logger
	now            func() time.Time
	publicURL      string
	demo           bool
	adminTokens    []string
	metricsToken   string
	certificate    *certificate.Files
	actions        actionsIssuer
	providers      []signin.Provider
	firstStart     bool
	metrics        *metrics
	limiters       limiters
	forms          *forms.Ledger
	timeouts       timeouts
	maxConnections int
	// routes holds each route as "METHOD /path".
	routes map[string]bool
	// github is nil for a server that is not connected to GitHub.
	github        *githubsync.Sync
	githubSecret  string
	keepCleanRuns time.Duration
	// background holds what runs beside Serve, each until its context ends.
	background []func(context.Context)
}

// New makes a server, and the data folder's admin token if it has none.
func New(config Config) (*Server, error) {
	s := &Server{
		echo: echo.New(), store: config.Store, log: config.Log, now: config.Now, providers: config.SignIn,
		publicURL: strings.TrimRight(config.PublicURL, "/"), demo: config.Demo, metrics: newMetrics(),
		limiters: newLimiters(), timeouts: defaultTimeouts, maxConnections: maxConnections,
		metricsToken: config.MetricsToken, certificate: config.Certificate, routes: map[string]bool{},
	}
	s.keepCleanRuns = config.KeepCleanRuns
	s.actions.url = cmp.Or(strings.TrimRight(config.ActionsIssuer, "/"), DefaultActionsIssuer)
	if s.log == nil {
		s.log = slog.New(slog.DiscardHandler)
	}
	if s.now == nil {
		s.now = func() time.Time { return time.Now().UTC().Truncate(time.Millisecond) }
	}
	s.services = service.New(s.store, s.now, s.log)
	s.ingest, s.outbox = ingest.New(s.services), outbox.New(s.store, s.now, s.log)
	s.forms = forms.NewLedger(s.services.Accounts)
	s.addBackgroundWork()
	if err := s.connectGitHub(config.GitHub); err != nil {
		return nil, err
	}
	fresh := accounts.NewSecret("rda_")
	kept, err := s.store.AdminToken(fresh)
	if err != nil {
		return nil, fmt.Errorf("cannot keep the admin token: %w", err)
	}
	s.adminTokens, s.firstStart = []string{kept}, kept == fresh
	if token := strings.TrimSpace(config.AdminToken); token != "" {
		s.adminTokens = append(s.adminTokens, token)
	}
	s.echo.Binder, s.echo.HTTPErrorHandler = strictJSON{}, s.handleError
	s.echo.Use(s.observe, s.recoverPanic, secureHeaders, s.reevaluateExpired)
	s.addFeatures()
	return s, nil
}

// FirstStart reports whether New made the admin token, so that nobody can be signed in yet.
func (s *Server) FirstStart() bool { return s.firstStart }

// url makes a path absolute.
func (s *Server) url(c echo.Context, path string) string {
	if s.publicURL != "" {
		return s.publicURL + path
	}
	scheme := "http"
	if c.Scheme() == "https" {
		scheme = "https"
	}
	return scheme + "://" + c.Request().Host + path
}
