package diagnosis

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/racedesk/racedesk/internal/test/testenv/fuzzing"
)

func FuzzAcceptedAnswerQuotesItsBrief(f *testing.F) {
	seeds := []string{plain, with("S1. ", "1. ", "S2. ", "| S2 | ", "Finding:", "**Finding 1** —", "A:S1 -> B:S1", "`A:S1` (a -> b) → B.S1\n ")}
	fuzzing.Run(f, seeds, func(t *testing.T, answer string) {
		diagnosis, err := New(testBrief, "a", answer, time.Time{})
		problems, _ := errors.AsType[Problems](err)
		for _, problem := range problems {
			if problem.Line < 0 || problem.Line > 1+strings.Count(answer, "\n")+strings.Count(answer, "\r") {
				t.Errorf("%+v", problem)
			}
		}
		if (err == nil) == (len(diagnosis.Findings) == 0) {
			t.Errorf("%d findings, and %v", len(diagnosis.Findings), err)
		}
		for _, finding := range diagnosis.Findings {
			if !slices.Contains(Hazards, finding.Hazard) || !slices.Contains(Severities, finding.Severity) || len(finding.Schedules) == 0 {
				t.Errorf("accepted %+v", finding)
			}
			for _, schedule := range finding.Schedules {
				for _, move := range schedule.Moves {
					if _, found := finding.Step(move); !found {
						t.Errorf("there is no step %s", move)
					}
				}
			}
			for _, quote := range finding.Quotes {
				if at := quote.Place; at.File != "bank/bank.go" || at.First < 10 || at.Last > 13 {
					t.Errorf("the brief does not show %+v", quote)
				}
			}
		}
	})
}

func FuzzExcerptRoundTrip(f *testing.F) {
	fuzzing.Run(f, []string{"a := 1\n```\n### `b.go:1`\n  12 | x\n\n### Earlier schedule E1"}, func(t *testing.T, source string) {
		lines := strings.Split(source, "\n")
		read := readBrief(Excerpt{File: "a.go", First: 7, Lines: lines}.Markdown(""))
		same := func(a, b string) bool { return strings.TrimRight(a, " \t\r") == strings.TrimRight(b, " \t\r") }
		if len(read.excerpts) != 1 || read.earlier > 0 || !slices.EqualFunc(read.excerpts[0].Lines, lines, same) {
			t.Errorf("read %+v", read.excerpts)
		}
	})
}
