package views

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/racedesk/racedesk/triage"
)

func (m *markdown) changeMap(change *triage.ChangeMap) {
	if change == nil {
		return
	}
	m.paragraph("## Change map")
	if change.Missing != "" {
		m.paragraph("It is unknown which changed lines ran: %s", packetSentence(change.Missing))
	} else if len(change.Files) == 0 && len(change.Gaps) == 0 {
		m.paragraph("No changed line carries code.")
	}
	m.list(mdEach(change.Files, func(file triage.ChangedFile) string {
		item := fmt.Sprintf("%s: %d of %s ran", mdCode(file.Path), len(file.Ran), counted(len(file.Ran)+len(file.NotRan), "changed line"))
		if len(file.NotRan) > 0 {
			item += ". Did not run: " + mdLine(packetRanges(file.NotRan))
		}
		return item + "."
	}))
	if len(change.Gaps) > 0 {
		m.paragraph("Changed code that touches concurrency and never ran:")
		m.list(mdEach(change.Gaps, packetGap))
	}
}

// withGapsCounted puts one reason in the place of those for each gap, where the change map lists them.
func withGapsCounted(reasons []triage.Reason, record *triage.Record) []triage.Reason {
	isGap := func(reason triage.Reason) bool { return reason.Remedy == triage.GapRemedy }
	at, gaps := slices.IndexFunc(reasons, isGap), len(gapAnnotations(record))
	if at < 0 || gaps == 0 {
		return reasons
	}
	count := triage.Reason{
		Code: triage.CodeChangeNotReached, Remedy: triage.GapRemedy,
		Message: "changed code that touches concurrency never ran, at " + counted(gaps, "place") + " listed below",
	}
	return slices.Insert(slices.DeleteFunc(slices.Clone(reasons), isGap), at, count)
}

func packetGap(gap triage.Gap) string {
	item := packetPlace(gap.Path, gap.Line)
	if gap.Function != "" {
		item += " in " + mdCode(gap.Function)
	}
	item += ": " + packetSentence(gap.Touches)
	if gap.Waiver == "" {
		return item + " **Not waived.**"
	}
	return item + " Waived: " + packetSentence(gap.Waiver)
}

// packetRanges gives line numbers as "3, 7-9".
func packetRanges(lines []int) string {
	lines = slices.Sorted(slices.Values(lines))
	var ranges []string
	for start, end := 0, 1; start < len(lines); start, end = end, end+1 {
		for end < len(lines) && lines[end] == lines[end-1]+1 {
			end++
		}
		text := fmt.Sprint(lines[start])
		if end-start > 1 {
			text += fmt.Sprint("-", lines[end-1])
		}
		ranges = append(ranges, text)
	}
	return strings.Join(ranges, ", ")
}

func packetExclusion(exclusion triage.Exclusion) string {
	item := mdCode(exclusion.Name) + " (" + mdText(string(exclusion.Kind))
	if exclusion.Path != "" && (exclusion.Path != exclusion.Name || exclusion.Line > 0) {
		item += ", " + packetPlace(exclusion.Path, exclusion.Line)
	}
	item += ")"
	switch {
	case exclusion.Unexplained():
		return item + " **needs a reason:** " + packetSentence(exclusion.Concern)
	case exclusion.Reason != "":
		return item + ": " + packetSentence(exclusion.Reason)
	}
	return item
}

func (m *markdown) models(models *triage.Models) {
	if models == nil {
		return
	}
	ran := "Models run: " + grouped(models.Count)
	if models.Iterations > 0 {
		ran += ", in " + counted(models.Iterations, "iteration")
	}
	m.section("Loom", []string{
		ran,
		"Exploration: " + mdText(string(models.Exploration)),
		"Bounds: " + cmp.Or(models.Bounds.String(), "none"),
	})
	if len(models.Invisible) > 0 {
		m.paragraph("Loom cannot see these standard library types in modelled code:")
		m.list(mdEach(models.Invisible, mdCode))
	}
	for _, replay := range models.Replays[:min(len(models.Replays), mdMaxItems)] {
		intro := "To replay " + mdCode(replay.Test)
		if files := mdEach([]string{replay.Log, replay.Checkpoint}, mdCode); len(files) > 0 {
			intro += " (see " + strings.Join(files, " and ") + " in the run's folder)"
		}
		m.paragraph("%s:", intro)
		m.fence("sh", replay.Command)
	}
}

// packetInstrumentation puts binaries with the same evidence on one line, since a Go job has one for each package.
func packetInstrumentation(record *triage.Record) []string {
	if record.Instrumentation == nil || record.Format == 0 || record.WithoutDetector() {
		return nil
	}
	var kinds []triage.Binary
	names := map[triage.Binary][]string{}
	for _, binary := range record.Instrumentation.Binaries {
		kind := triage.Binary{Instrumented: binary.Instrumented, Evidence: binary.Evidence}
		if names[kind] == nil {
			kinds = append(kinds, kind)
		}
		names[kind] = append(names[kind], binary.Name)
	}
	items := mdEach(kinds, func(kind triage.Binary) string {
		state := "instrumented"
		if !kind.Instrumented {
			state = "**not instrumented**"
		}
		return fmt.Sprintf("%s: %s (%s)", packetNames(names[kind]), state, mdText(kind.Evidence))
	})
	if libraries := record.Instrumentation.UninstrumentedLibraries; len(libraries) > 0 {
		items = append(items, "The detector cannot see into these shared libraries: "+packetNames(libraries))
	}
	return items
}

func packetNames(names []string) string {
	const most = 20
	text := strings.Join(mdEach(names[:min(len(names), most)], mdCode), ", ")
	if len(names) > most {
		text += " and " + grouped(len(names)-most) + " more"
	}
	return text
}
