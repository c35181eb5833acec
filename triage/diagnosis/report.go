package diagnosis

import (
	"fmt"
	"strings"
)

// Report gives diagnoses as Markdown. Its findings are in the form of an answer, so Findings reads them back.
func Report(diagnoses []Diagnosis) string {
	var out strings.Builder
	for _, d := range diagnoses {
		fmt.Fprintf(&out, "# Diagnosis by %s\n\n%s\n\n", d.Analyst, d.Summary())
		for _, finding := range d.Findings {
			finding.write(&out)
		}
	}
	if topics := Compare(diagnoses); topics != nil {
		out.WriteString("# The analysts compared\n\n")
		for _, topic := range topics {
			first := topic.Opinions[0].Finding
			fmt.Fprintf(&out, "- %s: %s (%s)\n", topic.Standing(), first.Title, first.Hazard)
		}
	}
	return strings.TrimRight(out.String(), "\n") + "\n"
}

// Summary says in a sentence or two how far a diagnosis can be trusted.
func (d Diagnosis) Summary() string {
	var still, opened bool
	for _, finding := range d.Findings {
		for _, schedule := range finding.Schedules {
			still = still || schedule.Verdict == Possible && schedule.Earlier != nil
			opened = opened || schedule.Verdict == Possible && schedule.Earlier == nil
		}
	}
	switch {
	case d.Reproduction != nil:
		return "Run " + d.Reproduction.Run.String() + " reproduces it."
	case len(d.Findings) == 0:
		return "The analyst found none of the five hazards."
	case d.After && still && opened:
		return "The analyst holds that an earlier schedule is still POSSIBLE, and that the repair opened another."
	case d.After && still:
		return "The analyst holds that an earlier schedule is still POSSIBLE."
	case d.After && opened:
		return "The analyst holds that the earlier schedules are now IMPOSSIBLE, but that the repair opened another."
	case d.After:
		return "The analyst holds that the earlier schedules are now IMPOSSIBLE, and that the repair opened no other. Only a proof verifies that."
	case !opened:
		return "The analyst holds that none of these schedules can happen."
	}
	return "This is a hypothesis until a run reproduces it."
}

// Standing says who saw a topic, and whether they agree.
func (t Topic) Standing() string {
	if !t.Shared() {
		return "Unique to " + t.Opinions[0].Analyst
	}
	var analysts []string
	for _, opinion := range t.Opinions {
		analysts = append(analysts, opinion.Analyst)
	}
	standing := "Shared by " + strings.Join(analysts, " and ")
	if t.Disputed() {
		standing += ", who differ on whether it is POSSIBLE"
	}
	return standing
}

func (f Finding) write(out *strings.Builder) {
	fmt.Fprintf(out, "## Finding: %s\n\n- Hazard: %s\n- Severity: %s\n\n", f.Title, f.Hazard, f.Severity)
	for _, path := range f.Paths {
		fmt.Fprintf(out, "Path %s: %s\n", path.Name, path.Title)
		for i, step := range path.Steps {
			fmt.Fprintf(out, "- S%d. %s\n", i+1, step.Text)
		}
		out.WriteString("\n")
	}
	for _, s := range f.Schedules {
		fmt.Fprintf(out, "Schedule: %s\n- Bad state: %s\n- Verdict: %s\n- Rule: %s\n", s, s.BadState, s.Verdict, s.Rule)
		if s.Earlier != nil {
			fmt.Fprintf(out, "- Earlier: %s\n", s.EarlierNames())
		}
		out.WriteString("\n### In swim lanes\n\n" + f.lanes(s) + "\n")
	}
	for _, quote := range f.Quotes {
		fmt.Fprintf(out, "Quote: %s\n%s\n", quote.Place, Fenced(quote.Text))
	}
	if f.Test != "" {
		fmt.Fprintf(out, "Test:\n%s\n", Fenced(f.Test))
	}
}

// EarlierNames gives Earlier as "E1, E2".
func (s Schedule) EarlierNames() string {
	var names []string
	for _, n := range s.Earlier {
		names = append(names, fmt.Sprintf("E%d", n))
	}
	return strings.Join(names, ", ")
}

// lanes draws a schedule as a table with a column for each path, padded so that it reads in a terminal too.
func (f Finding) lanes(s Schedule) string {
	rows := make([][]string, 2+len(s.Moves))
	for _, path := range f.Paths {
		cells, width := []string{path.Name, ""}, 3
		for _, move := range s.Moves {
			cell := ""
			if step, _ := f.Step(move); move.Path == path.Name {
				cell = fmt.Sprintf("S%d %s", move.Step, strings.ReplaceAll(shortened(step.Text), "|", `\|`))
			}
			cells, width = append(cells, cell), max(width, len([]rune(cell)))
		}
		cells[1] = strings.Repeat("-", width)
		for i, cell := range cells {
			rows[i] = append(rows[i], fmt.Sprintf("%-*s", width, cell))
		}
	}
	var table strings.Builder
	for _, row := range rows {
		table.WriteString("| " + strings.Join(row, " | ") + " |\n")
	}
	return table.String()
}
