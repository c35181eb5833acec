package runner

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/racedesk/racedesk/internal/job/schedule"
	"github.com/racedesk/racedesk/triage"
)

// checked is a program whose crashes and broken invariants count only if the same tests pass with no
// pause. Run alone, or after the command has ended, they may lack what another test or a script sets up.
type checked struct {
	schedule.Program
	stress bool
	// controls holds the run with no pause for each choice of tests.
	controls map[string]schedule.Result
}

func (c *checked) Run(ctx context.Context, plan triage.Plan, limit time.Duration) (schedule.Result, error) {
	result, err := c.Program.Run(ctx, plan, limit)
	if err != nil || !result.Crashed && (!c.stress || len(result.Failed) == 0) {
		return result, err
	}
	key := fmt.Sprint(plan.Tests, plan.Shuffle)
	control, known := c.controls[key]
	if len(plan.Pauses) == 0 && plan.Processors == 0 {
		control = result
	} else if !known {
		plan.Pauses, plan.Processors = nil, 0
		if control, err = c.Program.Run(ctx, plan, limit); err != nil {
			return result, err
		}
		result.Duration, result.Controls = result.Duration+control.Duration, 1
	}
	if c.controls == nil {
		c.controls = map[string]schedule.Result{}
	}
	c.controls[key] = schedule.Result{Crashed: control.Crashed, Failed: control.Failed}
	result.Broken = control.Crashed || len(control.Failed) > 0
	result.Crashed = result.Crashed && !control.Crashed
	// The log would take the whole output, and so the failure that is not the schedule's too.
	if slices.ContainsFunc(result.Failed, func(test string) bool { return slices.Contains(control.Failed, test) }) {
		result.Failed = nil
	}
	return result, nil
}
