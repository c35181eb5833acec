package server

import (
	"errors"
	"net/http"
	"slices"

	"github.com/labstack/echo/v4"

	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/internal/text/refusal"
	"github.com/racedesk/racedesk/triage"
)

// subject is what a request is about. A scope fills in what its route names.
type subject struct {
	project triage.Project
	run     triage.Run
	cluster triage.Cluster
	// who is the caller, which route fills in.
	who caller
}

// may reports whether the caller has a permission in the subject's project.
func (about subject) may(needs permission) bool {
	return slices.Contains(about.who.roleIn(about.project.Name), needs)
}

// scope finds the subject of a request, and refuses one that the caller does not reach.
type scope func(c echo.Context, tx *store.Tx, who caller) (subject, error)

// handler answers a request that is allowed.
type handler func(c echo.Context, about subject) error

// route registers a handler. It is the only way to, and the one place where access is checked.
func (s *Server) route(method, path string, needs permission, find scope, handle handler) {
	switch {
	case needs == public || isAPI(path):
	case method == http.MethodPost:
		handle = s.once(handle)
	default:
		handle = s.noticed(handle)
	}
	handle = s.admitted(needs, handle)
	s.routes[method+" "+path] = true
	s.echo.Add(method, path, func(c echo.Context) error {
		if needs == public {
			return handle(c, subject{})
		}
		who, err := s.authenticate(c)
		if err != nil {
			return err
		}
		c.Set(callerKey, who)
		about, err := s.authorize(c, who, needs, find)
		if err != nil {
			return err
		}
		c.Set(projectKey, about.project.Name)
		return handle(c, about)
	})
}

// A request keeps its caller for the error page, and its project's name for the log.
const callerKey, projectKey = "caller", "project"

// errHidden is the one answer to a person for what is not there and for what is not theirs, so that
// neither the status nor the words tell which projects exist.
var errHidden = refusal.NotFound.Errorf("there is nothing here, or you have no role in its project")

func (s *Server) authorize(c echo.Context, who caller, needs permission, find scope) (subject, error) {
	if who.person == nil && !slices.Contains(who.role, needs) {
		return subject{}, refusal.Forbidden.Errorf("a project token may not %s: use the admin token", needs)
	}
	about, err := store.Read(s.store, func(tx *store.Tx) (subject, error) { return find(c, tx, who) })
	about.who = who
	switch {
	case who.person == nil:
		return about, err
	case errors.Is(err, store.ErrNotFound):
		return about, errHidden
	case err != nil:
		return about, err
	case about.project.Name == "" && needs == readEvidence, about.may(needs):
		// Only the scope ownAccount lets a person through without a project.
		return about, nil
	}
	return about, refusal.Forbidden.Errorf("a %s may not %s: ask an admin of %s for another role",
		who.memberRole(about.project.Name), needs, about.project.Name)
}

// wholeServer is the scope of a route that is about the server, and so for its admin alone.
func wholeServer(_ echo.Context, _ *store.Tx, who caller) (subject, error) {
	switch {
	case who.isServerAdmin():
		return subject{}, nil
	case who.person != nil:
		return subject{}, refusal.Forbidden.Errorf("this is for the server's admin alone")
	}
	return subject{}, otherProject(who)
}

// ownAccount is the scope of a route that is about the caller, who needs no role for it.
// Its handler must show only the projects that the caller reaches.
func ownAccount(echo.Context, *store.Tx, caller) (subject, error) { return subject{}, nil }

// namedProject is the scope of a route with ?project=.
func namedProject(c echo.Context, tx *store.Tx, who caller) (subject, error) {
	name := c.QueryParam("project")
	if name == "" {
		return subject{}, refusal.Malformed.Errorf("the project is missing: add ?project=OWNER/REPO")
	}
	if err := triage.CheckProjectName(name); err != nil {
		return subject{}, refusal.Malformed.Errorf("%v", err)
	}
	return projectSubject(tx, who, name)
}

// namedOrNewProject is namedProject for a route that makes the project. A new one has only its name.
func namedOrNewProject(c echo.Context, tx *store.Tx, who caller) (subject, error) {
	about, err := namedProject(c, tx, who)
	if errors.Is(err, store.ErrNotFound) && who.isServerAdmin() {
		return subject{project: triage.Project{Name: c.QueryParam("project")}}, nil
	}
	return about, err
}

// runInPath is the scope of a route whose :id is a run.
func runInPath(c echo.Context, tx *store.Tx, who caller) (subject, error) {
	run, err := loadByID(c, tx.Run)
	if errors.Is(err, store.ErrNotFound) {
		err = missingRun(c, tx, who, err)
	}
	if err != nil {
		return subject{}, err
	}
	about, err := projectSubject(tx, who, run.Project)
	about.run = run
	return about, err
}

// clusterInPath is the scope of a route whose :id is a cluster.
func clusterInPath(c echo.Context, tx *store.Tx, who caller) (subject, error) {
	cluster, err := loadByID(c, tx.Cluster)
	if err != nil {
		return subject{}, err
	}
	about, err := projectSubject(tx, who, cluster.Project)
	about.cluster = cluster
	return about, err
}

func projectSubject(tx *store.Tx, who caller, name string) (subject, error) {
	if !who.reaches(name) {
		return subject{}, otherProject(who)
	}
	project, err := tx.Project(name)
	return subject{project: project}, err
}

func otherProject(who caller) error {
	if who.person != nil {
		return errHidden
	}
	return refusal.Forbidden.Errorf("this token is for the project %s only", who.project)
}
