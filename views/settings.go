package views

import (
	"time"

	"github.com/a-h/templ"

	"github.com/racedesk/racedesk/suppressions"
	"github.com/racedesk/racedesk/triage"
)

// Settings is the content of a project's settings page.
type Settings struct {
	Project triage.Project
	Terms   suppressions.Terms
	Tokens  []TokenRow
	Members []MemberRow
	// CanSignIn is false on a server with no sign-in provider, where no member could get in.
	CanSignIn bool
	// Sections belong to other features.
	Sections []templ.Component
}

// TokenRow is a project token as the settings page lists it.
type TokenRow struct {
	ID                    triage.ID
	Name                  string
	CreatedAt, LastUsedAt time.Time
}

// MemberRow is a member, or with InvitedUntil an invitation, as the settings page lists it.
type MemberRow struct {
	ID                      triage.ID
	Name, Role, GrantedBy   string
	GrantedAt, InvitedUntil time.Time
	You                     bool
}

// SettingsURL is the address of a project's settings page.
func SettingsURL(project string) string { return "/settings" + projectQuery(project) }

// action is the address of a form. Its anchor brings a refusal into view.
func (s Settings) action(section, path string) string {
	return "/settings" + path + projectQuery(s.Project.Name) + "#" + section
}

func (s Settings) suppressionDays() int {
	return int(s.Terms.LatestExpiry().Sub(s.Terms.Now) / (24 * time.Hour))
}
