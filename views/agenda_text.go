package views

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/racedesk/racedesk/internal/text/printable"
	"github.com/racedesk/racedesk/suppressions"
)

// AgendaText writes the open meeting for a terminal.
func AgendaText(w io.Writer, agenda suppressions.Agenda) error {
	var out strings.Builder
	ofFile := agenda.Meeting == 0
	if ofFile {
		fmt.Fprintf(&out, "Suppression review of %s\n%s. Hits, drift and any removal condition but a date are not checked: that takes a server.\n",
			agenda.Project, counted(len(agenda.Items), "rule"))
	} else {
		fmt.Fprintf(&out, "Suppression review %d of %s\n%s\n", agenda.Meeting, agenda.Project, agenda.TrendSummary())
	}
	sections := agenda.Open()
	for _, section := range sections {
		fmt.Fprintf(&out, "\n%s (%d)\n", section.Kind.Title(), section.Count())
		for _, item := range section.Above {
			fmt.Fprintf(&out, "\n  Rule %s, above: %s\n", item.ID, oneLine(item.Title()))
		}
		for _, item := range section.Items {
			writeAgendaItem(&out, item, ofFile)
		}
	}
	if len(sections) == 0 {
		out.WriteString("\nNo rule is waiting for a decision.\n")
	}
	if decided := agenda.Decided(); len(decided) > 0 {
		fmt.Fprintf(&out, "\nDecided (%d)\n", len(decided))
		for _, item := range decided {
			fmt.Fprintf(&out, "  Rule %s: %s: %s (%s)\n", item.ID, oneLine(item.Title()), oneLine(item.Decision.Summary()), item.State)
		}
	}
	_, err := io.WriteString(w, printable.Text(out.String()))
	return err
}

func writeAgendaItem(out *strings.Builder, item suppressions.Item, ofFile bool) {
	line := func(label, text string) { fmt.Fprintf(out, "    %s: %s\n", label, oneLine(text)) }
	fmt.Fprintf(out, "\n  Rule %s: %s\n", item.ID, oneLine(item.Title()))
	for _, need := range item.Needs {
		line(need.Kind.Title(), suppressions.InWords(need.Detail))
	}
	if item.State == suppressions.Active && item.Problem != "" {
		line("Hides nothing", item.Problem)
	}
	history := fmt.Sprintf(" %s, hit in %s,", counted(item.Renewals(), "renewal"), counted(item.Usage.Hits, "run"))
	if ofFile {
		history = ""
	}
	line("Owner", fmt.Sprintf("%s; %s old,%s expires %s", cmp.Or(item.Owner, "nobody"), counted(item.AgeDays, "day"),
		history, cmp.Or(day(item.ExpiresAt), "(not set)")))
	line("Reason", cmp.Or(item.Reason, "none given"))
	line("Remove when", cmp.Or(item.Removal.String(), "not set"))
	for _, cluster := range item.Hides {
		line(item.HidesLabel(), cluster.Title)
	}
	if more := item.HiddenCount - len(item.Hides); more > 0 {
		line(item.HidesLabel(), counted(more, "more cluster"))
	}
	for _, cluster := range item.Drifts {
		line("Also matches", cluster.Title)
	}
	if more := len(item.Usage.Drift) - len(item.Drifts); more > 0 {
		line("Also matches", counted(more, "more cluster"))
	}
	if len(item.Changes) > 0 {
		line("Since last time", strings.Join(item.Changes, ". "))
	}
}

// TextTable writes rows for a terminal, in aligned columns.
func TextTable(w io.Writer, rows [][]string) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = printable.Line(cmp.Or(oneLine(cell), "-"))
		}
		if _, err := fmt.Fprintln(table, strings.Join(cells, "\t")); err != nil {
			return err
		}
	}
	return table.Flush()
}
