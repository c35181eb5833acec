package triage

import (
	"fmt"
	"strings"
	"time"

	"github.com/racedesk/racedesk/internal/text/lazyregexp"
)

// Project is one repository whose runs a server collects.
type Project struct {
	ID ID `json:"id"`
	// Name is OWNER/REPO as first written. Names that differ only in case are one project.
	Name      string    `json:"name"`
	CreatedAt time.Time `json:"created_at"`
	// DefaultBranch is empty until an admin names it, and "main" and "master" then both count.
	DefaultBranch string `json:"default_branch"`
	// AllowAttested accepts the word of another script's record that the build was instrumented.
	AllowAttested bool `json:"allow_attested"`
	// RepositoryID is GitHub's id of the repository whose Actions jobs may upload with an OIDC token.
	RepositoryID int64 `json:"repository_id,omitempty"`
	// Redact holds regular expressions for the project's own secrets.
	Redact []string `json:"redact,omitempty"`
}

// DefaultBranches returns the branches whose runs set the policy and the baseline.
func (p Project) DefaultBranches() []string {
	if p.DefaultBranch == "" {
		return []string{"main", "master"}
	}
	return []string{p.DefaultBranch}
}

// Repository returns the last part of the name.
func (p Project) Repository() string { return p.Name[strings.LastIndexByte(p.Name, '/')+1:] }

const maxProjectName = 200

// More than two parts are allowed, because GitLab nests its groups.
var projectName = lazyregexp.New(`^\.?[\w-][\w.-]*(/\.?[\w-][\w.-]*)+$`)

// CheckProjectName says what is wrong with a project's name, if anything.
func CheckProjectName(name string) error {
	if len(name) > maxProjectName {
		return fmt.Errorf("the project's name is longer than %d characters", maxProjectName)
	}
	if !projectName.MatchString(name) {
		return fmt.Errorf("project %q is not of the form OWNER/REPO, in letters, digits, '.', '_' and '-'", name)
	}
	return nil
}

// ProjectChange holds the settings to change. A nil one stays as it is.
type ProjectChange struct {
	DefaultBranch *string   `json:"default_branch,omitempty"`
	AllowAttested *bool     `json:"allow_attested,omitempty"`
	RepositoryID  *int64    `json:"repository_id,omitempty"`
	Redact        *[]string `json:"redact,omitempty"`
}

// Apply makes the change.
func (c ProjectChange) Apply(project *Project) {
	if c.DefaultBranch != nil {
		project.DefaultBranch = BranchName(*c.DefaultBranch)
	}
	if c.AllowAttested != nil {
		project.AllowAttested = *c.AllowAttested
	}
	if c.RepositoryID != nil {
		project.RepositoryID = *c.RepositoryID
	}
	if c.Redact != nil {
		project.Redact = *c.Redact
	}
}

// BranchName gives "main" for "refs/heads/main", as CI systems often spell it.
func BranchName(ref string) string { return strings.TrimPrefix(strings.TrimSpace(ref), "refs/heads/") }
