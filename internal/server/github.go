package server

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/racedesk/racedesk/internal/github"
	"github.com/racedesk/racedesk/internal/service/githubsync"
	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/internal/text/refusal"
)

// GitHubConfig connects a server to GitHub. With no Client it is not connected.
type GitHubConfig struct {
	Client *github.Client
	// WebhookSecret is empty for a server that takes no webhooks.
	WebhookSecret string
	// PollEvery is the time between two looks for what no webhook told, by default five minutes.
	PollEvery time.Duration
}

func (s *Server) routeGitHub() {
	// The signature is the webhook's credential.
	s.route(http.MethodPost, "/api/v1/github/webhook", public, nil, s.receiveWebhook)
	s.route(http.MethodGet, "/api/v1/github/setup", administer, namedProject, s.checkGitHub)
}

func (s *Server) connectGitHub(config GitHubConfig) error {
	if config.Client != nil {
		s.github = &githubsync.Sync{GitHub: config.Client, Services: s.services, Ingest: s.ingest.Ingest, PublicURL: s.publicURL}
		s.github.Register(s.outbox)
		s.githubSecret = config.WebhookSecret
		// The first poll makes up for the webhooks that came while the server was down.
		s.every(cmp.Or(config.PollEvery, 5*time.Minute), "cannot ask for a poll of GitHub", func(context.Context) error { return s.github.Poll() })
	}
	return githubsync.SetConnected(s.store, config.Client != nil)
}

func (s *Server) receiveWebhook(c echo.Context, _ subject) error {
	if s.githubSecret == "" {
		return refusal.NotFound.Errorf("this server takes no webhooks, since RACEDESK_GITHUB_WEBHOOK_SECRET is not set")
	}
	event, err := github.ReadWebhook(c.Request(), s.githubSecret)
	if errors.Is(err, github.ErrUnsigned) {
		return refusal.Unauthenticated.Errorf("%v", err)
	} else if err != nil {
		return refusal.Malformed.Errorf("%v", err)
	}
	outcome, err := s.github.Receive(event)
	if err != nil {
		return err
	}
	return c.JSON(http.StatusAccepted, map[string]string{"message": outcome})
}

func (s *Server) checkGitHub(c echo.Context, about subject) error {
	point := func(name string, holds bool, problem string) github.SetupCheck {
		if holds {
			problem = ""
		}
		return github.SetupCheck{Name: name, Problem: problem}
	}
	checks := []github.SetupCheck{point("a token or an App", s.github != nil, "start the server with RACEDESK_GITHUB_TOKEN, or with --github-app-id and --github-app-key")}
	if s.github != nil {
		checks = append(checks, point("links back to the server", s.publicURL != "", "start the server with --public-url"))
		if s.github.GitHub.IsApp() {
			checks = append(checks, point("webhooks", s.githubSecret != "", "set RACEDESK_GITHUB_WEBHOOK_SECRET: until then the server only polls"))
		}
		checks = append(checks, s.github.GitHub.Repo(about.project.Name).CheckSetup(c.Request().Context())...)
	}
	return c.JSON(http.StatusOK, store.List[github.SetupCheck]{Items: checks, Total: len(checks)})
}
