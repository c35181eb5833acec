package views

import (
	"strings"
	"time"

	"github.com/racedesk/racedesk/triage"
)

// DeliveriesURL is the page of a project's deliveries.
func DeliveriesURL(project string) string { return "/deliveries" + projectQuery(project) }

// Delivery is a delivery that waits. Problem is empty unless its last attempt failed.
type Delivery struct {
	Title        string    `json:"title"`
	Attempts     int       `json:"attempts"`
	Problem      string    `json:"problem,omitempty"`
	FailingSince time.Time `json:"failing_since,omitzero"`
	NextAt       time.Time `json:"next_attempt_at,omitzero"`
}

func (d Delivery) next(now time.Time) string {
	if wait := d.NextAt.Sub(now).Round(time.Second); wait > 0 {
		return "in " + wait.String()
	}
	return "now"
}

// IssueState is how far the issue of a cluster has come. It is empty when none was asked for.
type IssueState string

// The states of a cluster's issue.
const (
	IssuePending IssueState = "pending"
	IssueOpen    IssueState = "open"
	IssueClosed  IssueState = "closed"
)

// IssueStatus describes the issue of a cluster.
type IssueStatus struct {
	State  IssueState `json:"state"`
	Number int        `json:"number,omitempty"`
	URL    string     `json:"url,omitempty"`
	// Problem says why a pending one has not been opened yet.
	Problem string `json:"problem,omitempty"`
}

// Issue gives the title and the Markdown of an issue about a cluster. pageURL may be empty.
func Issue(cluster triage.Cluster, sample triage.Sample, pageURL string) (title, body string) {
	var m markdown
	m.paragraph("%s, reported by %s.", mdText(capitalised(cluster.Title)), counted(cluster.Occurrences, "run"))
	m.list(mdEach(sample.Checkout.Sites(sample.Conflict), func(site triage.Site) string {
		return mdText(accessHeading(sample.Conflict, site.Access)) + " " + packetPlace(site.Path, site.Frame.Line)
	}))
	if sample.Conflict.Test != "" {
		m.paragraph("Seen in %s.", mdCode(sample.Conflict.Test))
	}
	if stacks := packetStacks(sample.Conflict, sample.Checkout); stacks != "" {
		m.fence("text", firstLines(stacks, stacksBytes))
	}
	if pageURL != "" {
		m.paragraph("[Cluster %s in racedesk](%s) has every occurrence and its log.", cluster.ID, pageURL)
	}
	// A title has no code spans in which a mention would stay text.
	return strings.ReplaceAll(capitalised(mdLine(cluster.Title)), "@", "(at)"), m.String()
}
