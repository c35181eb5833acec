package views

import (
	"fmt"
	"strings"

	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/triage"
)

// account writes what the source says about a finding.
func (m *markdown) account(finding triage.Finding) {
	if sentences := mdEach(finding.Account().Sentences(), mdSentence); len(sentences) > 0 {
		m.paragraph("%s", strings.Join(sentences, " "))
	}
}

func mdSentence(sentence triage.Sentence) string {
	var text strings.Builder
	for part, isName := range sentence.Parts() {
		if isName {
			part = mdCode(part)
		}
		text.WriteString(part)
	}
	return text.String()
}

// mdSite gives one side of a conflict with its line of source. place is Markdown already.
func mdSite(conflict parsers.Conflict, site triage.Site, place string) string {
	text := strings.TrimSuffix(mdText(accessHeading(conflict, site.Access))+" at "+place, " at ")
	if code := mdCode(site.Access.Code); code != "" {
		text += ": " + code
	}
	return text
}

// packetSites lists the sides whose source is known. The stacks have the others.
func packetSites(conflict parsers.Conflict, checkout triage.Checkout) []string {
	return mdEach(sitesWithCode(conflict, checkout), func(site triage.Site) string {
		return mdSite(conflict, site, mdCode(checkout.Place(site.Frame)))
	})
}

func sitesWithCode(conflict parsers.Conflict, checkout triage.Checkout) (sites []triage.Site) {
	for _, site := range checkout.Sites(conflict) {
		if site.Access.Code != "" && len(sites) < maxSites {
			sites = append(sites, site)
		}
	}
	return sites
}

// summaryMaxAccounts keeps the verdict on the screen.
const summaryMaxAccounts = 3

// summaryAccounts explains the races that block, for a terminal.
func summaryAccounts(verdict triage.Verdict) string {
	var out strings.Builder
	shown := 0
	for _, finding := range ByUrgency(verdict.Findings) {
		sentences, sites := finding.Account().Sentences(), sitesWithCode(finding.Conflict, verdict.Checkout)
		if finding.Excused() || len(sentences)+len(sites) == 0 || shown == summaryMaxAccounts {
			continue
		}
		shown++
		fmt.Fprintf(&out, "%s\n", mdLine(triage.NamedTitle(finding.Conflict)))
		for _, site := range sites {
			fmt.Fprintf(&out, "  %-5s %s  %s\n", mdLine(string(site.Access.Op)), mdLine(verdict.Checkout.Place(site.Frame)), mdLine(site.Access.Code))
		}
		for _, sentence := range sentences {
			fmt.Fprintf(&out, "  %s\n", mdLine(string(sentence)))
		}
		out.WriteString("\n")
	}
	return out.String()
}
