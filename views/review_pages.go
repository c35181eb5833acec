package views

import (
	"net/url"
	"slices"
	"strconv"

	"github.com/racedesk/racedesk/suppressions"
)

// A card has half a dozen forms, so hundreds of them would make a page of megabytes.
const (
	cardsOnAgendaPage = 25
	quietRulesShown   = 50
)

const decidedAnchor = "decided"

// AgendaURL leads to an anchor of the open meeting, on whichever page it is.
func AgendaURL(project, anchor string) string {
	return ReviewURL(project) + "&cursor=" + url.QueryEscape(anchor) + "#" + url.PathEscape(anchor)
}

func notesURL(project string) string { return "/review/notes" + projectQuery(project) }

// CloseURL is the address of the page that asks whether to close a meeting.
func CloseURL(project string, meeting int) string {
	return "/review/close" + projectQuery(project) + "&meeting=" + strconv.Itoa(meeting)
}

// agendaSection is the rules that wait with one need, or the decided ones.
type agendaSection struct {
	suppressions.Section
	anchor, title string
	tone          tone
	// start is the position of its first card.
	start int
}

// agendaPage is a stretch of the agenda's cards, counted through all sections.
type agendaPage struct {
	project  string
	sections []agendaSection
	anchors  []string
	// first is the position of the page's first card, and waiting counts the cards that are not decided.
	first, waiting int
}

// agendaPageAt gives the page that holds the anchor, or else the first.
func agendaPageAt(agenda suppressions.Agenda, anchor string) agendaPage {
	p := agendaPage{project: agenda.Project}
	add := func(section agendaSection) {
		section.start = len(p.anchors)
		p.sections = append(p.sections, section)
		for _, item := range section.Items {
			p.anchors = append(p.anchors, RuleAnchor(item))
		}
	}
	for _, section := range agenda.Open() {
		add(agendaSection{Section: section, anchor: string(section.Kind), title: section.Kind.Title(), tone: needTone(section.Kind)})
	}
	p.waiting = len(p.anchors)
	if decided := agenda.Decided(); len(decided) > 0 {
		add(agendaSection{Section: suppressions.Section{Items: decided}, anchor: decidedAnchor, title: "Decided", tone: plain})
	}
	at := max(0, slices.Index(p.anchors, anchor))
	for _, section := range p.sections {
		if section.anchor == anchor {
			at = section.position()
		}
	}
	p.first = at - at%cardsOnAgendaPage
	return p
}

// position is that of the card that a section's heading goes with: its first or, if it has none, the one before.
func (s agendaSection) position() int {
	if len(s.Items) == 0 {
		return s.start - 1
	}
	return s.start
}

func (p agendaPage) holds(position int) bool {
	return p.first <= position && position < p.first+cardsOnAgendaPage
}

// of says which of a section's cards are on the page.
func (p agendaPage) of(section agendaSection) (from, to int) {
	from = p.first - section.start
	return max(0, from), min(from+cardsOnAgendaPage, len(section.Items))
}

// link leads to an anchor, and loads another page only if the position is not on this one.
func (p agendaPage) link(anchor string, position int) string {
	if p.holds(position) {
		return "#" + anchor
	}
	return AgendaURL(p.project, anchor)
}

func (p agendaPage) cardLink(item suppressions.Item) string {
	return p.link(RuleAnchor(item), slices.Index(p.anchors, RuleAnchor(item)))
}

// controlsAt gives a card's controls, which lead on to the next card that waits. A decided card leads to itself.
func (p agendaPage) controlsAt(position int, controls RuleControls) RuleControls {
	switch {
	case position >= p.waiting:
		controls.next = p.anchors[position]
	case position+1 < p.waiting:
		controls.next = p.anchors[position+1]
	default:
		controls.next = decidedAnchor
	}
	return controls
}

func (p agendaPage) paging() (paging Paging) {
	if p.first > 0 {
		paging.FirstURL = ReviewURL(p.project)
	}
	if next := p.first + cardsOnAgendaPage; next < len(p.anchors) {
		paging.NextURL = AgendaURL(p.project, p.anchors[next])
	}
	return paging
}
