package views

import (
	"fmt"
	"math"
	"strings"

	"github.com/racedesk/racedesk/internal/text/plural"
	"github.com/racedesk/racedesk/internal/text/printable"
	"github.com/racedesk/racedesk/triage"
)

// maxSuspects keeps a wide range on the screen.
const maxSuspects = 20

// Culprit is the outcome of racedesk bisect, for a terminal.
func Culprit(c triage.Culprit) string {
	var out strings.Builder
	line := func(format string, args ...any) { out.WriteString(printable.Line(fmt.Sprintf(format, args...)) + "\n") }
	if by := c.ExposedBy; by != nil {
		line("exposed by %s", by.Commit)
		line("  %s (%s)", by.Subject, by.Author)
		line("  Its tests show the race in the code before it too, so the search went on with those.")
	}
	switch {
	case c.Commit != "":
		line("introduced by %s", c.Commit)
		line("  %s (%s)", c.Subject, c.Author)
	case c.ExposedBy != nil:
		line("no commit is named for the race itself: %s", c.Problem)
	default:
		line("no commit is named: %s", c.Problem)
	}
	line("  the race: %s", c.Title)
	switch {
	case c.Commit != "":
		line("  confidence: %s, after %s", confidencePercent(c.Confidence), plural.Count(c.Runs, "run"))
	case len(c.Suspects) > 0:
		line("  with a confidence of %s, after %s, it is among %s:", confidencePercent(c.Confidence), plural.Count(c.Runs, "run"), plural.Count(len(c.Suspects), "commit"))
	}
	for i, suspect := range c.Suspects {
		switch hidden := len(c.Suspects) - maxSuspects; {
		case i >= maxSuspects/2 && i < maxSuspects/2+hidden:
			if i == maxSuspects/2 {
				line("    and %d more", hidden)
			}
		case suspect.Skipped != "":
			line("    %.12s %s (skipped, since %s)", suspect.Commit, suspect.Subject, suspect.Skipped)
		default:
			line("    %.12s %s", suspect.Commit, suspect.Subject)
		}
	}
	if c.Untested {
		line("  Before it no test reaches the racing code, which may be older. To look further back, carry the test along with --with FILE.")
	}
	return out.String()
}

// confidencePercent rounds down, and never to a certainty.
func confidencePercent(share float64) string {
	return fmt.Sprintf("%.1f%%", math.Floor(min(share, 0.999)*1000)/10)
}
