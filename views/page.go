package views

import "time"

// Page is what every page needs besides its own content.
type Page struct {
	// Project is empty on a page that belongs to none.
	Project string
	// SignedIn is true when there is a session to sign out of.
	SignedIn bool
	// User names the reader, and Role is a person's role in the project.
	User, Role string
	// MayTriage, MayAdminister and MayMakeProjects say which forms the reader can use.
	MayTriage, MayAdminister bool
	MayMakeProjects          bool
	Demo                     bool
	// Origin is the server's address, for commands that a reader copies.
	Origin string
	Now    time.Time
}

// Paging places one page of a list in the whole. A link that does not apply is empty.
type Paging struct {
	Total             int
	FirstURL, NextURL string
}

type tab int

const (
	noTab tab = iota
	clustersTab
	overviewTab
	runsTab
	rulesTab
	reviewTab
	deliveriesTab
	settingsTab
)

// tone is the CSS class that colours a badge or a notice.
type tone string

const (
	good  tone = "good"
	bad   tone = "bad"
	warn  tone = "warn"
	info  tone = "info"
	plain tone = "plain"
)

func (p Page) windowTitle(title string) string {
	if p.Project != "" {
		title += " · " + p.Project
	}
	return visible(title) + " · racedesk"
}
