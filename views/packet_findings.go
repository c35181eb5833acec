package views

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/suppressions"
	"github.com/racedesk/racedesk/triage"
)

// The packet shows this many findings in full, and this much of a stack and of a plan. The run's folder has the rest.
const (
	packetMaxFindings = 100
	packetMaxFrames   = 40
	packetStepsBytes  = 20_000
)

// ByUrgency sorts findings. It puts first what blocks, and of that what the change brought.
func ByUrgency(findings []triage.Finding) []triage.Finding {
	rank := func(f triage.Finding) int {
		switch {
		case f.Excused():
			return 2
		case f.Baseline == triage.NewInChange:
			return 0
		}
		return 1
	}
	return slices.SortedStableFunc(slices.Values(findings), func(a, b triage.Finding) int { return rank(a) - rank(b) })
}

func (m *markdown) findings(verdict triage.Verdict) {
	if len(verdict.Findings) == 0 {
		return
	}
	m.paragraph("## Conflicts")
	m.paragraph("%s %s", packetCounts(verdict), packetBaseline(verdict.Baseline))
	findings := ByUrgency(verdict.Findings)
	shown := min(len(findings), packetMaxFindings)
	for i, finding := range findings[:shown] {
		m.paragraph("### %d. %s", i+1, mdText(triage.NamedTitle(finding.Conflict)))
		m.account(finding)
		m.list(append(packetSites(finding.Conflict, verdict.Checkout), packetFindingFacts(finding)...))
		if stacks := packetStacks(finding.Conflict, verdict.Checkout); stacks != "" {
			m.fence("text", stacks)
		}
		if plan, has := verdict.Record.PlanFor(finding.Fingerprint); has {
			m.plan(verdict.Record, plan, packetStepsBytes)
		} else if _, known := verdict.Record.NarrowedFor(finding.Fingerprint); known {
			m.paragraph("To run its tests alone, from the repository root:")
			m.fence("sh", rerunCommand(verdict.Record, finding))
		}
	}
	m.section("Further conflicts, whose stacks are in the log", mdEach(findings[shown:], func(f triage.Finding) string {
		return mdText(triage.NamedTitle(f.Conflict)) + " " + mdCode(f.Place)
	}))
}

func packetCounts(verdict triage.Verdict) string {
	counts := "The log holds " + counted(verdict.RaceCount, "conflict")
	if verdict.SuppressedCount > 0 {
		counts += fmt.Sprintf(" (%s suppressed)", grouped(verdict.SuppressedCount))
	}
	return counts + "."
}

func packetBaseline(baseline *triage.Baseline) string {
	switch {
	case baseline == nil:
		return "No run of the base was compared: `racedesk run --baseline` repeats the racing tests there."
	case !baseline.Comparable:
		return fmt.Sprintf("The baseline run of %s is not comparable: %s", mdCode(abbreviatedCommit(baseline.Commit)),
			packetSentence(cmp.Or(baseline.Detail, "it is incomplete")))
	}
	return "The baseline is the same job at " + mdCode(abbreviatedCommit(baseline.Commit)) + "."
}

var packetNovelty = map[triage.Novelty]string{
	triage.NewInChange:    "new in this change",
	triage.PreExisting:    "pre-existing",
	triage.UnknownNovelty: "unknown",
}

// noveltySentence is a finding's mark with its grounds, in plain text.
func noveltySentence(finding triage.Finding) string {
	mark := packetNovelty[finding.Baseline]
	if finding.Baseline == triage.UnknownNovelty {
		mark = "new or pre-existing is unknown"
	}
	return capitalised(mark) + ": " + visible(strings.TrimSuffix(finding.Grounds, ".")) + "."
}

// noveltyGrounds follows a finding's mark.
func noveltyGrounds(finding triage.Finding) string {
	switch {
	case finding.Grounds != "":
		return ": " + mdText(strings.TrimSuffix(finding.Grounds, "."))
	case finding.Baseline == triage.UnknownNovelty:
		return ": there is no comparable run of the base"
	}
	return ""
}

func packetFindingFacts(finding triage.Finding) []string {
	conflict := finding.Conflict
	var facts []string
	fact := func(name, value string) {
		if value != "" {
			facts = append(facts, name+": "+value)
		}
	}
	fact("Place", mdCode(finding.Place))
	fact("Baseline", "**"+packetNovelty[finding.Baseline]+"**"+noveltyGrounds(finding))
	if s := finding.Suppression; finding.Excused() {
		fact("**Suppressed**", mdCode(s.Rule.Name())+", owned by "+mdCode(s.Rule.Owner))
	} else if s != nil {
		fact("Not excused by "+mdCode(s.Rule.Name()), mdText(s.Problem))
	}
	fact("Test", mdCode(conflict.Test))
	fact("Package", mdCode(conflict.Package))
	if finding.EarlierRun != "" {
		fact("Reported", "not by this run, but for the same commit by "+mdText(finding.EarlierRun))
	} else {
		seen := counted(finding.Count, "time") + " (log lines " + fmt.Sprintf("%d to %d)", conflict.Lines.Start, conflict.Lines.End)
		if !finding.First && !conflict.Unreported {
			seen += ", after another conflict in its process, which may be its cause"
		}
		fact("Reported", seen)
	}
	if !restatesKind(conflict) {
		speaker := "The detector says"
		if conflict.Detector.Info().TestFailure {
			speaker = "The test says"
		}
		fact(speaker, mdCode(conflict.Message))
	}
	if !conflict.Complete {
		fact("Incomplete", "a stack is missing from the log, or cut off")
	}
	fact("To see more", mdText(conflict.Hint))
	fact("Fingerprint", mdCode(finding.Fingerprint))
	return facts
}

// packetStacks gives a conflict's stacks as plain text: both accesses first, and then where things were created.
func packetStacks(conflict parsers.Conflict, checkout triage.Checkout) string {
	var blocks []string
	add := func(heading string, stack []parsers.Frame) {
		lines := append([]string{mdLine(capitalised(heading))}, packetFrames(stack, checkout)...)
		blocks = append(blocks, strings.Join(lines, "\n"))
	}
	addKnown := func(heading string, stack []parsers.Frame) {
		if len(stack) > 0 {
			add(heading, stack)
		}
	}
	for _, access := range conflict.Accesses {
		add(strings.TrimSuffix(accessHeading(conflict, access)+", which "+heldLocks(conflict, access), ", which "), access.Stack)
		for _, lock := range access.Holds {
			addKnown(lock.Mutex+" was locked at", lock.Stack)
		}
	}
	for _, access := range conflict.Accesses {
		addKnown(threadLabel(conflict.Detector, access.Thread)+" was created at", access.Creation)
	}
	if location := conflict.Location; location != nil {
		add(locationHeading(conflict.Detector, *location), location.Stack)
	}
	for _, mutex := range conflict.Mutexes {
		addKnown("mutex "+mutex.ID+" was created at", mutex.Creation)
	}
	addKnown("as if synchronised by a sleep at", conflict.Sleep)
	return strings.Join(blocks, "\n\n")
}

// packetLibraryRun is the most library frames in a row that are shown. Of more, the first and last are.
const packetLibraryRun = 4

func packetFrames(stack []parsers.Frame, checkout triage.Checkout) []string {
	var lines []string
	for _, group := range groupFrames(stack, checkout, false) {
		shown := mdEach(group, func(frame shownFrame) string {
			return "    " + mdLine(strings.TrimPrefix(frame.name+" at ", " at ")+cmp.Or(frame.place, "an unknown place"))
		})
		if len(shown) > packetLibraryRun {
			shown = slices.Replace(shown, 1, len(shown)-1, "    ... "+counted(len(shown)-2, "library frame"))
		}
		lines = append(lines, shown...)
	}
	if len(lines) > packetMaxFrames {
		return append(lines[:packetMaxFrames], "    ... the log has the rest")
	}
	return lines
}

// packetSuppressions lists each rule that hid something, once.
func packetSuppressions(verdict triage.Verdict) []string {
	var rules []suppressions.Rule
	hidden := map[string]int{}
	for _, finding := range verdict.Findings {
		if finding.Excused() {
			rule := finding.Suppression.Rule
			if _, seen := hidden[rule.Key()]; !seen {
				rules = append(rules, rule)
			}
			hidden[rule.Key()] += max(1, finding.Count)
		}
	}
	items := mdEach(rules, func(rule suppressions.Rule) string {
		return fmt.Sprintf("%s excuses %s. %s", mdCode(rule.Name()), counted(hidden[rule.Key()], "conflict"), packetRuleTerms(rule))
	})
	return append(items, mdEach(verdict.NativeHits, func(hit triage.NativeHit) string {
		item := fmt.Sprintf("%s made the detector hide %s.", mdCode(hit.Pattern), counted(hit.Count, "report"))
		if hit.Rule != nil && len(hit.Rule.Missing()) == 0 {
			item += " " + packetRuleTerms(*hit.Rule)
		}
		return item
	})...)
}

func packetRuleTerms(rule suppressions.Rule) string {
	return fmt.Sprintf("Owner: %s. Reason: %s Remove when: %s Expires: %s.", mdCode(rule.Owner),
		packetSentence(rule.Reason), packetSentence(rule.Removal.String()), suppressions.FormatTime(rule.ExpiresAt))
}
