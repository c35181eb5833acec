package server

import (
	"net/http"
	"net/url"

	"github.com/labstack/echo/v4"

	"github.com/racedesk/racedesk/triage"
)

func (s *Server) routeWebhook() {
	s.route(http.MethodGet, "/api/v1/webhook", administer, namedProject, s.getWebhook)
	s.route(http.MethodPut, "/api/v1/webhook", administer, namedProject, withJSON(s.putWebhook))
	s.route(http.MethodDelete, "/api/v1/webhook", administer, namedProject, s.thenWebhook(s.services.Webhooks.Remove))
	s.route(http.MethodPost, "/api/v1/webhook/test", administer, namedProject, s.thenWebhook(s.services.Webhooks.SendTest))
	s.route(http.MethodPost, "/settings/webhook", administer, namedProject, withForm(s.submitWebhook))
}

func (s *Server) getWebhook(c echo.Context, about subject) error {
	status, err := s.services.Webhooks.Status(about.project)
	if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, status)
}

// thenWebhook answers a change with how the webhook stands after it.
func (s *Server) thenWebhook(change func(triage.Project) error) handler {
	return func(c echo.Context, about subject) error {
		if err := change(about.project); err != nil {
			return err
		}
		return s.getWebhook(c, about)
	}
}

type webhookRequest struct {
	URL string `json:"url"`
}

func (s *Server) putWebhook(c echo.Context, about subject, request webhookRequest) error {
	if err := s.services.Webhooks.Set(about.project, request.URL, s.url(c, ""), about.who.name()); err != nil {
		return err
	}
	return s.getWebhook(c, about)
}

func (s *Server) submitWebhook(c echo.Context, about subject, form url.Values) (err error) {
	notice := "The webhook is saved."
	switch form.Get("action") {
	case "remove":
		notice, err = "The webhook is removed.", s.services.Webhooks.Remove(about.project)
	case "test":
		notice, err = "A test message is on its way.", s.services.Webhooks.SendTest(about.project)
	default:
		err = s.services.Webhooks.Set(about.project, form.Get("url"), s.url(c, ""), about.who.name())
	}
	if err != nil {
		return err
	}
	return s.backToSettings(c, about, "webhook", "%s", notice)
}
