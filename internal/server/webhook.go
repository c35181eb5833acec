package server

import (
	"net/http"
	"strings"
	"time"

	"github.com/a-h/templ"
	"github.com/labstack/echo/v4"

	"github.com/racedesk/racedesk/internal/service/webhooks"
	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/internal/text/refusal"
	"github.com/racedesk/racedesk/views"
)

func (s *Server) routeWebhook() {
	s.route(http.MethodGet, "/api/v1/webhook", administer, namedProject, s.getWebhook)
	s.route(http.MethodPut, "/api/v1/webhook", administer, namedProject, s.putWebhook)
	s.route(http.MethodDelete, "/api/v1/webhook", administer, namedProject, s.thenWebhook(s.removeWebhook))
	s.route(http.MethodPost, "/api/v1/webhook/test", administer, namedProject, s.thenWebhook(s.testWebhook))
	s.route(http.MethodPost, "/settings/webhook", administer, namedProject, s.submitWebhook)
}

// webhookStatus never holds the URL.
func (s *Server) webhookStatus(about subject) (views.WebhookStatus, error) {
	return store.Read(s.store, func(tx *store.Tx) (status views.WebhookStatus, err error) {
		hook, set, err := tx.Webhook(about.project)
		if !set {
			return status, err
		}
		status = views.WebhookStatus{Set: true, SetAt: hook.SetAt, SetBy: hook.SetBy}
		status.Host, _ = webhooks.Host(hook.URL) // It was checked when it was set.
		waiting, err := tx.Deliveries(about.project, store.WebhookKind)
		status.Waiting = len(waiting)
		for _, delivery := range waiting {
			if delivery.Problem != "" {
				status.Problem = delivery.Problem
			}
		}
		return status, err
	})
}

func (s *Server) getWebhook(c echo.Context, about subject) error {
	status, err := s.webhookStatus(about)
	if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, status)
}

// thenWebhook answers a change with how the webhook stands after it.
func (s *Server) thenWebhook(change func(subject) error) handler {
	return func(c echo.Context, about subject) error {
		if err := change(about); err != nil {
			return err
		}
		return s.getWebhook(c, about)
	}
}

func (s *Server) putWebhook(c echo.Context, about subject) error {
	var request struct {
		URL string `json:"url"`
	}
	if err := readJSON(c, &request); err != nil {
		return err
	}
	if err := s.setWebhook(c, about, request.URL); err != nil {
		return err
	}
	return s.getWebhook(c, about)
}

func (s *Server) setWebhook(c echo.Context, about subject, address string) error {
	hook := store.Webhook{URL: strings.TrimSpace(address), Origin: s.url(c, ""), SetAt: s.now(), SetBy: about.who.name()}
	if _, err := webhooks.Host(hook.URL); err != nil {
		return refusal.Invalid.Errorf("%v", err)
	}
	return s.store.Update(func(tx *store.Tx) error { return tx.SaveWebhook(about.project, hook) })
}

func (s *Server) removeWebhook(about subject) error {
	return s.store.Update(func(tx *store.Tx) error { return tx.DeleteWebhook(about.project) })
}

func (s *Server) testWebhook(about subject) error {
	return s.store.Update(func(tx *store.Tx) error {
		if _, set, err := tx.Webhook(about.project); err != nil {
			return err
		} else if !set {
			return refusal.Conflict.Errorf("%s has no webhook: set one first", about.project.Name)
		}
		subject := "test-" + s.now().UTC().Format(time.RFC3339)
		return tx.Enqueue(about.project, store.WebhookKind, subject, store.Notification{Event: store.WebhookTest})
	})
}

func (s *Server) submitWebhook(c echo.Context, about subject) error {
	form, err := readForm(c)
	if err != nil {
		return err
	}
	switch form.Get("action") {
	case "remove":
		err = s.removeWebhook(about)
	case "test":
		err = s.testWebhook(about)
	default:
		err = s.setWebhook(c, about, form.Get("url"))
	}
	if err != nil {
		return err
	}
	return c.Redirect(http.StatusSeeOther, views.SettingsURL(about.project.Name)+"#webhook")
}

func (s *Server) webhookSection(c echo.Context, about subject) (templ.Component, error) {
	status, err := s.webhookStatus(about)
	return views.WebhookSection(s.viewPage(c, about), status), err
}
