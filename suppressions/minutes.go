package suppressions

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/racedesk/racedesk/internal/text/lazyregexp"
	"github.com/racedesk/racedesk/internal/text/plural"
	"github.com/racedesk/racedesk/internal/text/printable"
)

// Close ends the meeting, and writes its minutes.
func (a Agenda) Close(by string, notes Notes, now time.Time) Meeting {
	meeting := Meeting{Number: a.Meeting, ClosedAt: now, ClosedBy: by, Hits: map[string]int{}}
	for _, item := range a.Items {
		meeting.Hits[item.ID] = item.Usage.Hits
	}
	var out strings.Builder
	fmt.Fprintf(&out, "# Suppression review %d: %s\n\n", a.Meeting, plain(a.Project))
	if chair := plain(notes.Chair); chair != "" {
		fmt.Fprintf(&out, "Chaired by %s. ", chair)
	}
	fmt.Fprintf(&out, "Closed on %s by %s. %s\n", dayOf(now), plain(by), a.TrendSummary())
	list := func(heading string, lines []string) {
		if len(lines) > 0 {
			fmt.Fprintf(&out, "\n%s\n\n- %s\n", heading, strings.Join(lines, "\n- "))
		}
	}
	var noted []string
	for _, note := range notes.Items() {
		noted = append(noted, blockStart.ReplaceAllString(plain(note), `$1\$2$3`))
	}
	decisions, changes := a.accounts()
	if decisions == nil {
		decisions = []string{"None."}
	}
	list("## Notes", noted)
	list("## Decisions", decisions)
	list("## Other changes", changes)
	if actions := a.actions(); len(actions) > 0 {
		out.WriteString("\n## Actions by owner\n")
		for _, owner := range slices.Sorted(maps.Keys(actions)) {
			list("### "+strings.ReplaceAll(plain(owner), "#", `\#`), actions[owner])
		}
	}
	meeting.Minutes = out.String()
	return meeting
}

// accounts tells, for each rule that something happened to, how it stands now and how that came about.
func (a Agenda) accounts() (decided, changed []string) {
	for _, item := range slices.SortedStableFunc(slices.Values(a.Items), func(a, b Item) int { return a.CreatedAt.Compare(b.CreatedAt) }) {
		events, lines := a.Events(item), []string{item.label() + ": " + item.outcome()}
		for _, event := range events {
			line := fmt.Sprintf("%s, by %s on %s. %s", plain(event.Summary()), plain(event.By), dayOf(event.At), plain(event.Why))
			lines = append(lines, item.withTitles(strings.TrimSpace(line)))
		}
		switch account := strings.Join(lines, "\n  - "); {
		case slices.ContainsFunc(events, Event.isDecision):
			decided = append(decided, account)
		case len(events) > 0, item.State == Expired && item.ExpiresAt.After(a.Since):
			changed = append(changed, account)
		}
	}
	return decided, changed
}

func (item Item) outcome() string {
	owner := ", owned by " + plain(cmp.Or(item.Owner, "nobody")) + "."
	switch item.State {
	case Removed:
		return "**removed**."
	case Draft:
		return "**a draft**" + owner
	case Expired:
		return "**expired** on " + dayOf(item.ExpiresAt) + owner
	}
	return "**active** until " + dayOf(item.ExpiresAt) + owner
}

// Summary is that of one of the rule's events, with its clusters' numbers in place of their fingerprints.
func (item Item) Summary(event Event) string {
	return item.nameClusters(event.Summary(), func(cluster ClusterRef) string { return "cluster " + cluster.ID })
}

// nameClusters replaces a fingerprint only where it starts a word. Within one, a sign such as "!" would act on a link.
func (item Item) nameClusters(text string, name func(ClusterRef) string) string {
	var names []string
	for _, cluster := range slices.Concat(item.Hides, item.Drifts) {
		if cluster.ID != "" {
			names = append(names, " "+cluster.Fingerprint, " "+name(cluster))
		}
	}
	return strings.NewReplacer(names...).Replace(text)
}

func (item Item) withTitles(text string) string {
	return item.nameClusters(text, func(cluster ClusterRef) string { return label("cluster", cluster.ID, cluster.Title) })
}

// actions gives what each owner has to do after the meeting.
func (a Agenda) actions() map[string][]string {
	actions, spellings := map[string][]string{}, map[string]string{"": "No owner"}
	for _, item := range a.Items {
		if task := item.task(); task != "" {
			key := strings.ToLower(item.Owner)
			owner := cmp.Or(spellings[key], item.Owner)
			spellings[key] = owner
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
		task := "not reached, so decide it."
		for _, need := range item.Needs {
			task += fmt.Sprintf(" %s: %s.", need.Kind.Title(), plain(InWords(need.Detail)))
		}
		return task
	case item.State == Removed:
		return "delete it from any suppression file that still holds it."
	case item.Problem != "":
		return "it excuses nothing, because " + plain(InWords(item.Problem)) + ". Mend or remove it."
	case len(item.Usage.Drift) > 0:
		return "fix the " + plural.Count(len(item.Usage.Drift), "cluster") + " that it was not approved for, or widen it."
	default:
		return fmt.Sprintf("end the need for it before it expires on %s. Remove when: %s.", dayOf(item.ExpiresAt), plain(item.Removal.String()))
	}
}

func (item Item) label() string { return label("Rule", item.ID, item.Title()) }

// label puts a title in a code span that no title can end.
func label(noun, id, title string) string {
	return noun + " " + id + " `" + oneLine(strings.ReplaceAll(title, "`", "'")) + "`"
}

var (
	// labels finds nothing in what people wrote, whose backticks are escaped.
	labels = lazyregexp.New("\\b(Rule|cluster) (\\d+) `[^`\n]*`")
	// blockStart finds the sign that would make a heading, a quote, a rule or a list of a line.
	blockStart = lazyregexp.New(`^(?:(\d+)([.)](?: |$))|(#+(?: |$)|>|[-+] |-[- ]*$|\+$))`)
	fieldNames = strings.NewReplacer("no removal_condition", "no removal condition", "no expires_at", "no expiry",
		"of removal_condition", "of removal condition", "expires_at", "the expiry")
	// Minutes that were stored by an earlier release name the fields.
	storedFieldNames = strings.NewReplacer(`no removal\_condition`, "no removal condition", `no expires\_at`, "no expiry", `expires\_at is more`, "the expiry is more")
)

// InWords spells a rule's problem, which names the API's fields, for a reader.
func InWords(problem string) string { return fieldNames.Replace(problem) }

// Linked gives the minutes with a link from each rule and cluster to its page on the server at origin.
// The stored text has none, so that it outlasts the server's address.
func (m Meeting) Linked(origin string) string {
	return labels.ReplaceAllStringFunc(storedFieldNames.Replace(m.Minutes), func(label string) string {
		parts, pages := labels.FindStringSubmatch(label), "/suppressions/"
		if parts[1] == "cluster" {
			pages = "/clusters/"
		}
		return "[" + label + "](" + origin + pages + parts[2] + ")"
	})
}

var markdownSigns = strings.NewReplacer(`\`, `\\`, "`", "\\`", "*", `\*`, "_", `\_`, "[", `\[`, "]", `\]`, "<", `\<`, "|", `\|`, "~", `\~`, "&", `\&`)

// plain keeps text to one line, on which it cannot act as Markdown or HTML.
func plain(text string) string { return markdownSigns.Replace(oneLine(text)) }

func oneLine(text string) string { return printable.Prose(strings.Join(strings.Fields(text), " ")) }
