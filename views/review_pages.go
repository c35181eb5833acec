package views

import (
	"net/url"

	"github.com/racedesk/racedesk/suppressions"
)

// A card has half a dozen forms, so hundreds of them would make a page of megabytes.
const (
	cardsOnAgendaPage = 25
	quietRulesShown   = 50
)

// AgendaURL leads to an anchor of the open meeting, on whichever page it is.
func AgendaURL(project, anchor string) string {
	return ReviewURL(project) + "&cursor=" + url.QueryEscape(anchor) + "#" + url.PathEscape(anchor)
}

// agendaPage is a stretch of the rules that wait for a decision, counted through all sections.
type agendaPage struct {
	project  string
	sections []suppressions.Section
	anchors  []string
	// starts holds the position of each section's first rule, and first that of the page's.
	starts []int
	first  int
}

// agendaPageAt gives the page that holds the rule of a refused attempt, or else the anchor, or else the first.
func agendaPageAt(project string, sections []suppressions.Section, controls RuleControls, anchor string) agendaPage {
	p, at := agendaPage{project: project, sections: sections}, 0
	for _, section := range sections {
		if p.starts = append(p.starts, len(p.anchors)); string(section.Kind) == anchor {
			at = len(p.anchors)
		}
		for _, item := range section.Items {
			if item.ID == controls.Rule || ruleAnchor(item) == anchor {
				at = len(p.anchors)
			}
			p.anchors = append(p.anchors, ruleAnchor(item))
		}
	}
	p.first = at - at%cardsOnAgendaPage
	return p
}

// of says which of a section's rules are on the page.
func (p agendaPage) of(section int) (from, to int) {
	from = p.first - p.starts[section]
	return max(0, from), min(from+cardsOnAgendaPage, len(p.sections[section].Items))
}

// link leads to the start of a section.
func (p agendaPage) link(section int) string {
	anchor := string(p.sections[section].Kind)
	if from, to := p.of(section); from == 0 && to > 0 {
		return "#" + anchor
	}
	return AgendaURL(p.project, anchor)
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
