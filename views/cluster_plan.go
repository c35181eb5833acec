package views

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/racedesk/racedesk/triage"
)

func planLanes(plan triage.Plan) (lanes []lane, steps []laneStep) {
	for i, step := range plan.Steps {
		if own := (lane{name: step.Thread, heading: "Thread " + visible(step.Thread)}); !slices.Contains(lanes, own) {
			lanes = append(lanes, own)
		}
		steps = append(steps, laneStep{lane: step.Thread, label: strconv.Itoa(i+1) + ".", text: planStepText(step), races: step.Access})
	}
	return lanes, steps
}

func planSubject(plan triage.Plan) string {
	return cmp.Or(strings.Join(plan.Tests, ", "), plan.Program)
}

// replayCommand takes the plan from the repository root, wherever the job runs.
func (d ClusterDetail) replayCommand() string {
	record := *cmp.Or(d.PlanRecord, d.Record, &triage.Record{})
	if len(record.Command) == 0 {
		record.Command = []string{"COMMAND"}
	}
	file := d.Plan.Plan.FileName()
	if directory := path.Clean(record.Directory); directory != "." {
		file = strings.Repeat("../", 1+strings.Count(directory, "/")) + file
	}
	return replayCommand(record, d.Plan.Plan, file)
}
