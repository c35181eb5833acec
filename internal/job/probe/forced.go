package probe

import (
	"io"
	"slices"
	"strings"

	"github.com/racedesk/racedesk/internal/job/schedule"
	"github.com/racedesk/racedesk/parsers"
)

// Pauses asks for programs that can be run again under plans. The project's own code can always be paused.
type Pauses struct {
	// Frames and Packages name dependencies to pause too.
	Frames   []parsers.Frame
	Packages []string
	// BuildOnly lets a probe keep the command's own run of the tests from taking place.
	BuildOnly bool
	// OnlyRacing lets it end other test programs than those of Frames, and select only Tests, even where a later
	// step might miss them. Observation.Spared then says that it did.
	OnlyRacing bool
	Tests      []string
}

// Repeater is a Probe that can run the command's test programs again, if Job.Pauses was set.
type Repeater interface {
	// Programs is called after WriteReports.
	Programs() []schedule.Program
}

// AddReports adds the conflicts in a process's output to its result.
func (j *Job) AddReports(result *schedule.Result, output, goPackage string) parsers.Summary {
	conflicts, summary, _ := parsers.Parse(strings.NewReader(output))
	lines := slices.Collect(strings.Lines(output))
	for _, conflict := range conflicts {
		if !conflict.Unreported {
			conflict.Package = goPackage
			result.Conflicts = append(result.Conflicts, j.Names.Name(conflict))
			result.Reports = append(result.Reports, conflict.Lines.Cut(lines))
		}
	}
	return summary
}

// Bounded passes on so many bytes, and drops the rest.
type Bounded struct {
	io.Writer
	Left int
}

func (b *Bounded) Write(data []byte) (int, error) {
	kept := data[:min(len(data), b.Left)]
	if b.Left -= len(kept); len(kept) == 0 {
		return len(data), nil
	}
	_, err := b.Writer.Write(kept)
	return len(data), err
}
