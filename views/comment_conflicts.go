package views

import (
	"strings"

	"github.com/racedesk/racedesk/triage"
)

const (
	// stacksBytes, stepsBytes and commandBytes keep one conflict from taking the room of all.
	stacksBytes  = 5_000
	stepsBytes   = 3_000
	commandBytes = 2_000
	// maxSites bounds the sides shown of a deadlock among many threads.
	maxSites = 4
	// closingBytes is kept for the words on what was left out, with their link.
	closingBytes = 2*mdMaxValue + 500
)

var noveltyWords = map[triage.Novelty]string{
	triage.NewInChange:    "**New in this change**",
	triage.PreExisting:    "**Pre-existing**",
	triage.UnknownNovelty: "**New or pre-existing is unknown**",
}

// conflicts shows as many conflicts in full as fit, then as many as fit in a line each, and counts the rest.
func (r Report) conflicts(budget int) string {
	findings := r.blocking()
	if len(findings) == 0 {
		return ""
	}
	var m markdown
	m.paragraph("### %s", conflictCounts(findings))
	budget -= closingBytes
	full := 0
	for ; full < len(findings); full++ {
		room := budget * 2 / 3
		if full == len(findings)-1 {
			room = budget
		}
		text := r.conflict(full+1, findings[full])
		if m.Len()+len(text) > room {
			break
		}
		m.WriteString(text)
	}
	if rest := findings[full:]; len(rest) > 0 {
		m.paragraph("The stacks of %s are left out for lack of room. %s", counted(len(rest), "more conflict"), r.restAdvice())
		m.listWithin(budget-m.Len(), mdEach(rest, r.conflictLine), r.restAdvice())
	}
	return m.String()
}

func conflictCounts(findings []reportedFinding) string {
	plain := make([]triage.Finding, len(findings))
	for i, finding := range findings {
		plain[i] = finding.Finding
	}
	return strings.TrimSuffix(counted(len(findings), "conflict")+": "+packetNoveltyCounts(plain), ": ")
}

func (r Report) conflictLine(finding reportedFinding) string {
	sites := finding.sites()
	places := mdEach(sites[:min(len(sites), 2)], func(site triage.Site) string { return r.siteLink(finding.runs[0], site) })
	text := strings.TrimSuffix(mdText(triage.KindName(finding.Conflict.Kind))+" at "+strings.Join(places, " and "), " at ")
	if headline := triage.AccountOf(finding.Conflict).Headline; headline != "" {
		text = mdSentence(headline) + ": " + text
	}
	if finding.Baseline == triage.UnknownNovelty {
		return text
	}
	return text + ", " + packetNovelty[finding.Baseline]
}

func (r Report) siteLink(run ReportedRun, site triage.Site) string {
	return r.lineLink(mdCode(run.Verdict.Checkout.Place(site.Frame)), run, site.Path, site.Frame.Line)
}

func (r Report) conflict(number int, finding reportedFinding) string {
	var m markdown
	run, conflict := finding.runs[0], finding.Conflict
	m.paragraph("#### %d. %s", number, mdText(capitalised(triage.NamedTitle(conflict))))
	m.account(finding.Finding)
	seen := noveltyWords[finding.Baseline] + noveltyGrounds(finding.Finding) + ". Reported by " + jobNames(finding.runs)
	if conflict.Test != "" {
		seen += " in " + mdCode(conflict.Test)
	}
	if finding.EarlierRun != "" {
		seen += ", in an earlier run of this commit: a clean rerun does not undo a report"
	}
	m.paragraph("%s.", seen)

	sites := finding.sites()
	facts := mdEach(sites[:min(len(sites), maxSites)], func(site triage.Site) string {
		text := mdSite(conflict, site, r.siteLink(run, site))
		if r.touches(run, site) {
			text += " (**this change touches the line**)"
		}
		return text
	})
	if s := finding.Suppression; s != nil {
		facts = append(facts, "Not excused by "+mdCode(s.Rule.Name())+": "+packetSentence(s.Problem)+" "+mdText(s.Remedy))
	}
	m.list(facts)
	if stacks := packetStacks(conflict, run.Verdict.Checkout); stacks != "" {
		m.paragraph("<details><summary>Stacks</summary>")
		m.fence("text", firstLines(stacks, stacksBytes))
		m.paragraph("</details>")
	}
	// Any job's plan is a surer way to see the race than another run.
	for _, run := range finding.runs {
		if plan, has := run.Verdict.Record.PlanFor(finding.Fingerprint); has {
			m.plan(run.Verdict.Record, plan, stepsBytes)
			if run.URL != "" {
				m.paragraph("The plan comes from %s.", mdLink(run.name(), run.URL))
			}
			return m.String()
		}
	}
	if command := rerunCommand(run.Verdict.Record, finding.Finding); len(command) > commandBytes {
		m.paragraph("The command to run it again is too long to show. %s", r.restAdvice())
	} else if command != "" {
		m.paragraph("To run it again:")
		m.fence("sh", command)
	}
	return m.String()
}

// firstLines keeps the whole lines that fit in that many bytes.
func firstLines(text string, budget int) string {
	if len(text) <= budget {
		return text
	}
	return text[:strings.LastIndexByte(text[:budget], '\n')+1] + "... the log has the rest"
}
