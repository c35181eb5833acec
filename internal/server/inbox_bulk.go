package server

import (
	"net/http"
	"net/url"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/internal/text/refusal"
	"github.com/racedesk/racedesk/triage"
	"github.com/racedesk/racedesk/views"
)

// bulkRequest is one decision for many clusters.
type bulkRequest struct {
	Clusters []triage.ID `json:"clusters"`
	triage.Decision
	By string `json:"by"`
}

func (s *Server) applyBulk(c echo.Context, about subject, request bulkRequest) ([]triage.Cluster, error) {
	return s.services.Clusters.ApplyAll(c.Request().Context(), about.project, request.Clusters, request.Decision, about.who.signature(request.By))
}

func (s *Server) postBulk(c echo.Context, about subject, request bulkRequest) error {
	changed, err := s.applyBulk(c, about, request)
	if err != nil {
		return err
	}
	list := store.List[triage.Cluster]{Items: changed, Total: len(changed)}
	return c.JSON(http.StatusOK, mapList(list, func(cluster triage.Cluster) clusterJSON { return s.clusterJSON(c, cluster) }))
}

func bulkRequestOf(form url.Values) (request bulkRequest, err error) {
	for _, text := range form["cluster"] {
		id, err := triage.ParseID(text)
		if err != nil {
			return request, refusal.Invalid.Errorf("%v", err)
		}
		request.Clusters = append(request.Clusters, id)
	}
	request.Shown = stampsIn(form, request.Clusters...)
	owner, commit := strings.TrimSpace(form.Get("owner")), strings.TrimSpace(form.Get("commit"))
	// With no action, Enter was pressed in a field.
	switch action := triage.Action(form.Get("action")); {
	case action == triage.Assign, action == "" && owner != "" && commit == "":
		if request.Action, request.Owners = triage.Assign, []string{owner}; owner == "" {
			err = refusal.Invalid.Errorf("name the new owner")
		}
	case action == triage.MarkFixed, action == "" && commit != "" && owner == "":
		request.Action, request.Commit = triage.MarkFixed, commit
	case action == triage.SetSeverity:
		request.Action, request.Severity = action, form.Get("severity")
	case action == triage.Confirm, action == triage.Merge:
		request.Action = action
	default:
		err = refusal.Invalid.Errorf("press the button of the action that you want")
	}
	return request, err
}

func (s *Server) submitBulk(c echo.Context, about subject, form url.Values) error {
	request, err := bulkRequestOf(form)
	if err == nil {
		_, err = s.applyBulk(c, about, request)
	}
	if err != nil {
		return err
	}
	return done(c, "/clusters?"+c.QueryString(), "%s", views.BulkNotice(request.Action, len(request.Clusters)))
}
