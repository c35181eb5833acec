package server

import (
	"slices"
	"strings"

	"github.com/racedesk/racedesk/internal/service/accounts"
	"github.com/racedesk/racedesk/internal/store"
)

// permission is what a route asks of its caller. Its text completes "may not ...".
type permission string

const (
	public       permission = ""
	uploadRuns   permission = "upload runs"
	readVerdicts permission = "read verdicts"
	readEvidence permission = "read logs, packets, clusters or pages"
	doTriage     permission = "change clusters or suppressions"
	readMetrics  permission = "read metrics"
	// administer is over one project, unless the route's scope is wholeServer.
	administer permission = "administer the project or the server"
)

// role is a set of permissions.
type role []permission

var (
	viewerRole  = role{readVerdicts, readEvidence}
	triagerRole = role{readVerdicts, readEvidence, doTriage}
	adminRole   = role{uploadRuns, readVerdicts, readEvidence, doTriage, readMetrics, administer}
	ciRole      = role{uploadRuns, readVerdicts}
	scraperRole = role{readMetrics}
)

// memberRoles are the roles that a person can have in a project.
var memberRoles = map[string]role{accounts.Viewer: viewerRole, accounts.Triager: triagerRole, accounts.Admin: adminRole}

// caller is who sent a request: the server's admin, a project's CI, or a person.
type caller struct {
	// role is that of the server's admin or of CI.
	role role
	// project is the one project that CI's role holds in.
	project string
	// job is set for CI that came with an OIDC token of GitHub Actions.
	job *actionsJob
	// person is set for whoever signed in with a provider, and memberships then holds their roles.
	person      *store.Person
	memberships []store.Member
}

// isServerAdmin reports whether the caller came with the admin token or the admin link.
func (who caller) isServerAdmin() bool {
	return who.project == "" && slices.Contains(who.role, administer)
}

// memberRole names a person's role in a project, and is empty if they have none.
func (who caller) memberRole(project string) string {
	for _, member := range who.memberships {
		if strings.EqualFold(member.Project, project) {
			return member.Role
		}
	}
	return ""
}

func (who caller) roleIn(project string) role {
	if who.person != nil {
		return memberRoles[who.memberRole(project)]
	}
	if who.project == "" || strings.EqualFold(who.project, project) {
		return who.role
	}
	return nil
}

func (who caller) reaches(project string) bool { return who.roleIn(project) != nil }

// name is who goes into a history or an audit trail.
func (who caller) name() string {
	switch {
	case who.person != nil:
		return who.person.Name()
	case who.isServerAdmin():
		return "admin"
	}
	return "ci"
}

// signature is name for a request that says who it is from. Admins share a token, so theirs is
// taken at their word. Nobody else's is.
func (who caller) signature(claimed string) string {
	if claimed = strings.TrimSpace(claimed); claimed != "" && who.isServerAdmin() {
		return claimed
	}
	return who.name()
}

// handles returns the owners that mean this caller, in lower case and as CODEOWNERS writes them:
// @login, @org/team and verified emails. Only a person has any.
func (who caller) handles() []string {
	if who.person == nil {
		return nil
	}
	var handles []string
	for _, handle := range slices.Concat([]string{who.person.Login}, who.person.Teams, who.person.Emails) {
		if handle != "" {
			handles = append(handles, strings.ToLower(handle))
		}
	}
	return handles
}
