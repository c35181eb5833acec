// Package listing writes what `racedesk parse` prints.
package listing

import "github.com/racedesk/racedesk/parsers"

// Writer takes the contents of logs, in order, and writes them in one format.
type Writer interface {
	// Conflict takes a conflict of the named log.
	Conflict(log string, conflict parsers.Conflict) error
	// Summary ends the named log.
	Summary(log string, summary parsers.Summary)
	// Close writes what is left.
	Close() error
}

type problem struct {
	parsers.Problem
	Log string `json:"log"`
}

func appendProblems(problems []problem, log string, summary parsers.Summary) []problem {
	for _, found := range summary.Problems {
		problems = append(problems, problem{found, log})
	}
	return problems
}
