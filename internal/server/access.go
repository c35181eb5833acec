package server

import (
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/triage"
)

// permission is what a route asks of its caller. Its text completes "may not ...".
type permission string

const (
	public       permission = ""
	uploadRuns   permission = "upload runs"
	readVerdicts permission = "read verdicts"
	readEvidence permission = "read logs, packets, clusters or pages"
	administer   permission = "administer the server"
)

// role is a set of permissions.
type role []permission

var (
	adminRole = role{uploadRuns, readVerdicts, readEvidence, administer}
	ciRole    = role{uploadRuns, readVerdicts}
)

// caller is who sent a request.
type caller struct {
	role role
	// project is the one project that the role holds in. It is empty for an admin.
	project string
}

func (who caller) reaches(project string) bool {
	return who.project == "" || strings.EqualFold(who.project, project)
}

// subject is what a request is about. A scope fills in what its route names.
type subject struct {
	project triage.Project
	run     triage.Run
	cluster triage.Cluster
}

// scope finds the subject of a request, and refuses one that the caller does not reach.
type scope func(c echo.Context, tx *store.Tx, who caller) (subject, error)

// handler answers a request that is allowed.
type handler func(c echo.Context, about subject) error

// route registers a handler. It is the only way to, and the one place where access is checked.
func (s *Server) route(method, path string, needs permission, find scope, handle handler) {
	s.echo.Add(method, path, func(c echo.Context) error {
		if needs == public {
			return handle(c, subject{})
		}
		who, err := s.authenticate(c)
		if err != nil {
			return err
		}
		if !slices.Contains(who.role, needs) {
			return refuse(http.StatusForbidden, "a project token may not %s: use the admin token", needs)
		}
		about, err := store.Read(s.store, func(tx *store.Tx) (subject, error) { return find(c, tx, who) })
		if err != nil {
			return err
		}
		return handle(c, about)
	})
}

// wholeServer is the scope of a route that is about no one project.
func wholeServer(_ echo.Context, _ *store.Tx, who caller) (subject, error) {
	if who.project != "" {
		return subject{}, otherProject(who)
	}
	return subject{}, nil
}

// namedProject is the scope of a route with ?project=.
func namedProject(c echo.Context, tx *store.Tx, who caller) (subject, error) {
	name := c.QueryParam("project")
	if name == "" {
		return subject{}, refuse(http.StatusBadRequest, "the project is missing: add ?project=OWNER/REPO")
	}
	if err := triage.CheckProjectName(name); err != nil {
		return subject{}, refuse(http.StatusBadRequest, "%v", err)
	}
	return projectSubject(tx, who, name)
}

// namedOrNewProject is namedProject for a route that makes the project. A new one has only its name.
func namedOrNewProject(c echo.Context, tx *store.Tx, who caller) (subject, error) {
	about, err := namedProject(c, tx, who)
	if errors.Is(err, store.ErrNotFound) && slices.Contains(who.role, administer) {
		return subject{project: triage.Project{Name: c.QueryParam("project")}}, nil
	}
	return about, err
}

// runInPath is the scope of a route whose :id is a run.
func runInPath(c echo.Context, tx *store.Tx, who caller) (subject, error) {
	run, err := loadByID(c, tx.Run)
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
	return refuse(http.StatusForbidden, "this token is for the project %s only", who.project)
}
