package server

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/internal/text/refusal"
	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/triage"
	"github.com/racedesk/racedesk/views"
)

const maxSearchLength = 500

func (s *Server) routeInbox() {
	s.route(http.MethodGet, "/clusters", readEvidence, namedProject, s.showInbox)
	s.route(http.MethodPost, "/clusters", doTriage, namedProject, withForm(s.submitBulk))
	s.route(http.MethodGet, "/api/v1/clusters", readEvidence, namedProject, s.listClusters)
	s.route(http.MethodGet, "/api/v1/inbox", readEvidence, namedProject, s.listInbox)
	s.route(http.MethodPost, "/api/v1/clusters/changes", doTriage, namedProject, withJSON(s.postBulk))
}

// filterOf reads a filter from the query, and leaves its view empty if the query names none.
func filterOf(c echo.Context, who caller) (triage.Filter, error) {
	param := func(name string) string { return strings.TrimSpace(c.QueryParam(name)) }
	filter := triage.Filter{
		View: triage.InboxView(param("view")), Search: param("q"), State: triage.ClusterState(param("state")), Owner: param("owner"),
		Detector: parsers.Detector(param("detector")), Kind: parsers.Kind(param("kind")), Branch: triage.BranchName(param("branch")),
		Handles: who.handles(),
	}
	var err error
	flag := func(name string) bool {
		value, failure := strconv.ParseBool(cmp.Or(param(name), "false"))
		if failure != nil {
			err = refusal.Malformed.Errorf("%s must be true or false, and is %.40q", name, param(name))
		}
		return value
	}
	if filter.Mine = flag("mine"); param("pull_request_only") != "" {
		filter.PullRequestOnly = new(flag("pull_request_only"))
	}
	switch {
	case err != nil:
	case filter.View != "" && filter.View != triage.AllView && !slices.Contains(triage.InboxViews, filter.View):
		err = refusal.Malformed.Errorf("view must be open, pull-requests, suppressed, fixed or all, and is %.40q", filter.View)
	case filter.State != "" && filter.State != triage.NotFixed && !slices.Contains(triage.ClusterStates, filter.State):
		err = refusal.Malformed.Errorf("state must be one of %s or %s, and is %.40q", triage.ClusterStates, triage.NotFixed, filter.State)
	case len(filter.Search) > maxSearchLength:
		err = refusal.Malformed.Errorf("the search is longer than %d bytes", maxSearchLength)
	}
	return filter, err
}

func (s *Server) listClusters(c echo.Context, about subject) error {
	filter, err := filterOf(c, about.who)
	if err != nil {
		return err
	}
	filter.View = cmp.Or(filter.View, triage.AllView)
	return answerList(s, c, func(tx *store.Tx, page store.Page) (store.List[clusterJSON], error) {
		list, err := tx.FilteredClusters(about.project, filter, page)
		return mapList(list, func(cluster triage.Cluster) clusterJSON { return s.clusterJSON(c, cluster) }), err
	})
}

// readInbox is the one reading of the query behind both the page and its API route.
func readInbox(c echo.Context, tx *store.Tx, about subject) (triage.Filter, store.Inbox, error) {
	filter, err := filterOf(c, about.who)
	if err != nil {
		return filter, store.Inbox{}, err
	}
	page, err := pageOf(c)
	if err != nil {
		return filter, store.Inbox{}, err
	}
	filter.View = cmp.Or(filter.View, filter.DefaultView())
	inbox, err := tx.Inbox(about.project, filter, page)
	return filter, inbox, err
}

type inboxJSON struct {
	store.List[inboxItemJSON]
	Views map[triage.InboxView]int `json:"views"`
}

type inboxItemJSON struct {
	Cluster       clusterJSON   `json:"cluster"`
	Activity      []int         `json:"activity"`
	Followers     []clusterJSON `json:"followers,omitempty"`
	FollowerCount int           `json:"follower_count"`
}

func (s *Server) listInbox(c echo.Context, about subject) error {
	return answerRead(s, c, func(tx *store.Tx) (inboxJSON, error) {
		_, inbox, err := readInbox(c, tx, about)
		return inboxJSON{Views: inbox.ViewCounts, List: mapList(inbox.List, func(item triage.InboxItem) inboxItemJSON {
			answer := inboxItemJSON{Cluster: s.clusterJSON(c, item.Cluster), Activity: item.Cluster.Activity(s.now()), FollowerCount: item.FollowerCount}
			for _, follower := range item.Followers {
				answer.Followers = append(answer.Followers, s.clusterJSON(c, follower))
			}
			return answer
		})}, err
	})
}

func (s *Server) showInbox(c echo.Context, about subject) error {
	var inbox views.Inbox
	err := s.store.View(func(tx *store.Tx) error {
		filter, found, err := readInbox(c, tx, about)
		facets := tx.Facets(about.project)
		inbox.Filter, inbox.Items, inbox.ViewCounts, inbox.Paging = filter, found.Items, found.ViewCounts, pagingOf(c, found.List)
		inbox.Owners, inbox.Detectors, inbox.Kinds = facets.Owners, facets.Detectors, facets.Kinds
		inbox.Runs, inbox.Clusters = tx.RunCount(about.project, ""), tx.ClusterCount(about.project)
		return err
	})
	if err != nil {
		return err
	}
	inbox.Address = c.Request().URL.RequestURI()
	return renderPage(c, http.StatusOK, views.InboxPage(s.viewPage(c, about), inbox))
}
