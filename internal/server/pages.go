package server

import (
	"cmp"
	"net/http"
	"net/url"
	"strings"

	"github.com/a-h/templ"
	"github.com/labstack/echo/v4"

	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/views"
)

func (s *Server) routePages() {
	s.route(http.MethodGet, "/", readEvidence, ownAccount, s.showProjects)
	s.route(http.MethodGet, views.ProjectsURL, readEvidence, ownAccount, s.showProjects)
	s.route(http.MethodPost, views.ProjectsURL, administer, wholeServer, withForm(s.submitNewProject))
	s.route(http.MethodGet, "/clusters/:id", readEvidence, clusterInPath, s.showCluster)
	s.route(http.MethodGet, "/runs", readEvidence, namedProject, s.showRuns)
	s.route(http.MethodGet, "/runs/:id", readEvidence, runInPath, s.showRun)
	s.route(http.MethodGet, "/runs/:id/log", readEvidence, runInPath, s.showLog)
	for _, asset := range views.Assets() {
		s.route(http.MethodGet, asset.Path, public, nil, func(c echo.Context, _ subject) error {
			c.Response().Header().Set(echo.HeaderCacheControl, "public, max-age=31536000, immutable")
			return c.Blob(http.StatusOK, asset.ContentType, asset.Content)
		})
	}
}

// viewPage gathers what every page needs.
func (s *Server) viewPage(c echo.Context, about subject) views.Page {
	_, err := c.Cookie(cookieName(c))
	page := views.Page{
		Project: about.project.Name, SignedIn: err == nil, Demo: s.demo, Origin: s.url(c, ""), Now: s.now(),
		MayTriage: about.may(doTriage), MayAdminister: about.may(administer),
	}
	if who, known := c.Get(callerKey).(caller); known {
		page.User, page.Role = who.name(), who.memberRole(about.project.Name)
		page.MayMakeProjects = who.isServerAdmin()
	}
	return page
}

// renderPage renders in full before it answers, so that a failure gives an error page and not half a page.
func renderPage(c echo.Context, status int, page templ.Component) error {
	html, err := pageHTML(c, page)
	if err != nil {
		return err
	}
	return c.HTMLBlob(status, html)
}

// pagingOf links a list to its first and next page, keeping the rest of the query.
func pagingOf[T any](c echo.Context, list store.List[T]) views.Paging {
	paging, address := views.Paging{Total: list.Total}, *c.Request().URL
	query := address.Query()
	if query.Has("cursor") {
		query.Del("cursor")
		address.RawQuery = query.Encode()
		paging.FirstURL = address.RequestURI()
	}
	if list.Next != "" {
		query.Set("cursor", list.Next)
		address.RawQuery = query.Encode()
		paging.NextURL = address.RequestURI()
	}
	return paging
}

func (s *Server) showError(c echo.Context, status int, message string) error {
	sent, page := s.submissionOf(c), s.viewPage(c, subject{})
	explained := views.ErrorPage(page, status, message)
	if next, signingIn := c.Get(nextKey).(string); signingIn || status == http.StatusUnauthorized {
		page.SignedIn = false
		explained = views.SignInPage(page, strings.TrimSuffix(message, ": "+signInAdvice), s.signInChoices(c, cmp.Or(next, pageAddress(c))))
	}
	if sent != nil {
		return s.refuseForm(c, sent, status, message, explained)
	}
	return renderPage(c, status, explained)
}

func (s *Server) showProjects(c echo.Context, about subject) error {
	var summaries []views.ProjectSummary
	err := s.store.View(func(tx *store.Tx) error {
		projects, err := tx.Projects()
		for _, project := range projects {
			if !about.who.reaches(project.Name) {
				continue
			}
			summaries = append(summaries, views.ProjectSummary{
				Name: project.Name, Clusters: tx.ClusterCount(project), Runs: tx.RunCount(project, ""),
			})
		}
		return err
	})
	if err != nil {
		return err
	}
	if len(summaries) == 0 && !about.who.isServerAdmin() {
		return renderPage(c, http.StatusOK, views.NoRolePage(s.viewPage(c, about)))
	}
	if len(summaries) == 1 && c.Path() == "/" {
		return c.Redirect(http.StatusSeeOther, views.ClustersURL(summaries[0].Name))
	}
	return renderPage(c, http.StatusOK, views.ProjectsPage(s.viewPage(c, about), summaries))
}

func (s *Server) submitNewProject(c echo.Context, _ subject, form url.Values) error {
	project, err := s.services.Projects.Create(form.Get("name"))
	if err != nil {
		return err
	}
	return done(c, views.SettingsURL(project.Name)+"#tokens", "Created %s. Next, create a token for its CI.", project.Name)
}
