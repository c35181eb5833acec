package suppressions

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/racedesk/racedesk/internal/text/plural"
	"github.com/racedesk/racedesk/internal/text/printable"
)

// Close ends the meeting, and writes its minutes.
func (a Agenda) Close(by, notes string, now time.Time) Meeting {
	meeting := Meeting{Number: a.Meeting, ClosedAt: now, ClosedBy: by, Hits: map[string]int{}}
	for _, item := range a.Items {
		meeting.Hits[item.ID] = item.Usage.Hits
	}
	var out strings.Builder
	fmt.Fprintf(&out, "# Suppression review %d: %s\n\nClosed on %s by %s. %s\n", a.Meeting, plain(a.Project), dayOf(now), plain(by), a.TrendSummary())
	list := func(heading string, lines []string) {
		if len(lines) > 0 {
			fmt.Fprintf(&out, "\n%s\n\n- %s\n", heading, strings.Join(lines, "\n- "))
		}
	}
	var noted []string
	for note := range strings.Lines(notes) {
		if note = plain(strings.TrimLeft(note, "-* ")); note != "" {
			noted = append(noted, note)
		}
	}
	list("## Notes", noted)
	list("## Decisions", a.decisions())
	if actions := a.actions(); len(actions) > 0 {
		out.WriteString("\n## Actions by owner\n")
		for _, owner := range slices.Sorted(maps.Keys(actions)) {
			list("### "+plain(owner), actions[owner])
		}
	}
	meeting.Minutes = out.String()
	return meeting
}

func (a Agenda) decisions() []string {
	var lines []string
	for _, item := range a.Decided() {
		for _, event := range item.History {
			if event.Meeting != a.Meeting {
				continue
			}
			line := fmt.Sprintf("%s: %s, by %s.", item.label(), plain(event.Summary()), plain(event.By))
			lines = append(lines, strings.TrimSpace(line+" "+plain(event.Why)))
		}
	}
	if lines == nil {
		return []string{"None."}
	}
	return lines
}

// actions gives what each owner has to do after the meeting.
func (a Agenda) actions() map[string][]string {
	actions := map[string][]string{}
	for _, item := range a.Items {
		if task := item.task(); task != "" {
			owner := cmp.Or(item.Owner, "No owner")
			actions[owner] = append(actions[owner], "[ ] "+item.label()+": "+task)
		}
	}
	return actions
}

func (item Item) task() string {
	switch {
	case item.Decision == nil && len(item.Needs) == 0:
		return ""
	case item.Decision == nil:
		return fmt.Sprintf("not reached, so decide it. %s: %s.", item.Needs[0].Kind.Title(), plain(item.Needs[0].Detail))
	case item.State == Removed:
		return "delete it from any suppression file that still holds it."
	case item.State != Active:
		return "it excuses nothing, because " + plain(item.Problem) + ". Mend or remove it."
	case len(item.Usage.Drift) > 0:
		return "fix the " + plural.Count(len(item.Usage.Drift), "cluster") + " that it was not approved for, or widen it."
	default:
		return fmt.Sprintf("end the need for it before it expires on %s. Remove when: %s.", dayOf(item.ExpiresAt), plain(item.Removal.String()))
	}
}

// label puts the rule's name in a code span that no name can end.
func (item Item) label() string {
	return "Rule " + item.ID + " `" + oneLine(strings.ReplaceAll(item.Title(), "`", "'")) + "`"
}

var markdownSigns = strings.NewReplacer(`\`, `\\`, "`", "\\`", "*", `\*`, "_", `\_`, "[", `\[`, "]", `\]`, "<", `\<`, "|", `\|`, "~", `\~`, "&", `\&`)

// plain keeps text to one line, on which it cannot act as Markdown or HTML.
func plain(text string) string { return markdownSigns.Replace(oneLine(text)) }

func oneLine(text string) string { return printable.Prose(strings.Join(strings.Fields(text), " ")) }
