// Package webhooks decides what a project is notified of, and sends it
// in the form that Slack's incoming webhooks take.
package webhooks

import (
	"fmt"
	"strings"
	"time"
	"unicode"

	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/suppressions"
	"github.com/racedesk/racedesk/triage"
	"github.com/racedesk/racedesk/views"
)

const (
	maxQuoted = 300
	maxListed = 10
)

// Message is a notification in words.
type Message struct {
	event   store.NotificationEvent
	project string
	// lead is our own text, and comes before the link to path. title and lines may come from a log.
	lead, title, path string
	lines             []string
}

// MessageOf gives the message for one of a project's notifications.
func MessageOf(project string, news store.Notification) Message {
	m := Message{event: news.Event, project: project}
	switch news.Event {
	case store.ClusterNew:
		m.aboutCluster("New", news.Cluster)
	case store.ClusterRegressed:
		m.aboutCluster("Regressed", news.Cluster)
	case store.SuppressionExpiring:
		m.aboutRules(news.Rules)
	default:
		m.lead, m.title, m.path = "Test", "the webhook works", views.ClustersURL(project)
	}
	return m
}

// Summary says in one line what the message is about.
func (m Message) Summary() string { return m.lead + ": " + m.title }

func (m *Message) aboutCluster(lead string, cluster triage.Cluster) {
	m.lead, m.title, m.path = lead, cluster.Title, cluster.Path()
	var facts []string
	for _, fact := range [][2]string{
		{"at ", cluster.Location},
		{"commit ", triage.Abbreviate(cluster.LastSeen.Commit)},
		{"owned by ", strings.Join(cluster.Owners, " ")},
	} {
		if fact[1] != "" {
			facts = append(facts, fact[0]+fact[1])
		}
	}
	if len(facts) > 0 {
		m.lines = []string{strings.Join(facts, ", ")}
	}
}

// aboutRules makes one message of all the rules that came due together, as those of an adoption do.
func (m *Message) aboutRules(rules []suppressions.Item) {
	m.lead, m.title, m.path = "Expiring soon", fmt.Sprintf("%d suppressions", len(rules)), views.ReviewURL(m.project)
	if len(rules) == 1 {
		m.title, m.path = "1 suppression", rules[0].Path()
	}
	for _, rule := range rules[:min(len(rules), maxListed)] {
		m.lines = append(m.lines, fmt.Sprintf("Ends on %s, owned by %s: %s", rule.ExpiresAt.UTC().Format(time.DateOnly), rule.Owner, rule.Title()))
	}
	if more := len(rules) - maxListed; more > 0 {
		m.lines = append(m.lines, fmt.Sprintf("and %d more", more))
	}
}

// body is what a receiver gets. Slack shows text, and the other fields are for programs.
type body struct {
	Text    string                  `json:"text"`
	Event   store.NotificationEvent `json:"event"`
	Project string                  `json:"project"`
	URL     string                  `json:"url"`
}

func (m Message) body(origin string) body {
	text := fmt.Sprintf("%s in %s: <%s|%s>", m.lead, inert(m.project), origin+m.path, inert(m.title))
	for _, line := range m.lines {
		text += "\n" + inert(line)
	}
	return body{Text: text, Event: m.event, Project: m.project, URL: origin + m.path}
}

// Slack takes mentions and links from angle brackets. Mattermost and Discord also take a bare
// @channel and Markdown links, which a zero-width space breaks.
var signs = strings.NewReplacer(
	"&", "&amp;", "<", "&lt;", ">", "&gt;", "@", "@\u200b", "](", "]\u200b(", "://", ":\u200b//", "`", "'")

// inert keeps text to one short line that can mention nobody.
func inert(text string) string {
	runes := []rune(strings.Join(strings.FieldsFunc(text, func(r rune) bool {
		return unicode.IsSpace(r) || unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)
	}), " "))
	if len(runes) > maxQuoted {
		runes = append(runes[:maxQuoted], '…')
	}
	return signs.Replace(string(runes))
}
