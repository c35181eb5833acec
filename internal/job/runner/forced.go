package runner

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/racedesk/racedesk/internal/job/probe"
	"github.com/racedesk/racedesk/internal/job/schedule"
	"github.com/racedesk/racedesk/internal/text/printable"
	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/triage"
)

// HuntOptions ask for the tests to be run under many schedules.
type HuntOptions struct {
	// Runs is the most fresh processes of each test program, the command's own included.
	Runs   int
	Budget time.Duration
	// Shard is from 1 to Shards, and both are 0 for a whole hunt.
	Shard, Shards int
	// aim, if set, says where to look first, in place of the change against the base.
	aim func(triage.Place) bool
}

// replayTries is how often a plan is replayed unless it fires.
const replayTries = 3

// forcedRuns are the runs of the test programs that follow the command's own.
type forcedRuns struct {
	*run
	log io.Writer
	sum triage.Schedules
	// logged holds the fingerprints that the log has, also with their lines, and crashed the programs whose crash it has.
	logged, crashed map[string]bool
	// unrelated are the tests that fail when run again with no pause.
	unrelated map[string]bool
	err       error
}

func (r *run) pauses() *probe.Pauses {
	if r.Hunt == nil && len(r.plans) == 0 {
		return r.keepOnly
	}
	pauses := &probe.Pauses{}
	for _, plan := range r.plans {
		for _, place := range plan.Places() {
			if place.Package != "" {
				pauses.Packages = append(pauses.Packages, place.Package)
			}
		}
	}
	return pauses
}

func programsOf(probes []probe.Probe) (programs []schedule.Program) {
	for _, each := range probes {
		if repeater, ok := each.(probe.Repeater); ok {
			programs = append(programs, repeater.Programs()...)
		}
	}
	return programs
}

// force replays the plans and hunts, and adds what fires to the log.
func (r *run) force(ctx context.Context, programs []schedule.Program, log io.Writer) error {
	if r.Hunt == nil && len(r.plans) == 0 || r.record.Ending != triage.Exited {
		return nil
	}
	f := &forcedRuns{run: r, log: log, logged: map[string]bool{}, crashed: map[string]bool{}, unrelated: map[string]bool{}}
	logs, err := r.readLog()
	if err != nil {
		return err
	}
	for _, report := range logs[0].Reports {
		f.logged[report.Fingerprint], f.logged[linesKey(report.Conflict)] = true, true
	}
	for i, program := range programs {
		programs[i] = &checked{Program: program, stress: r.record.IsStress()}
	}
	if r.Hunt != nil {
		f.hunt(ctx, programs)
	}
	for _, plan := range r.plans {
		f.replay(ctx, programs, plan)
	}
	if ctx.Err() != nil {
		f.lack(triage.CodeTimeout, "the job was cancelled before its schedules had run", "Run it again, with a smaller --budget if CI's time limit cancelled it.")
	}
	if f.sum.Runs > 0 {
		r.record.Schedules = &f.sum
	}
	return errors.Join(f.err, r.keepPlans(f.sum.Plans))
}

func (f *forcedRuns) lack(code triage.Code, message, remedy string) {
	f.record.Missing = append(f.record.Missing, triage.Reason{Code: code, Message: message, Remedy: remedy})
}

func (f *forcedRuns) hunt(ctx context.Context, programs []schedule.Program) {
	if len(programs) == 0 {
		f.lack(triage.CodePlanNotApplied, "no test program was seen that can be paused", noHooksRemedy)
		return
	}
	runs, told := 0, time.Now()
	// One run was the command's own, and one is kept back for a control.
	hunt := schedule.Hunt{Runs: f.Hunt.Runs - 2, Budget: f.Hunt.Budget, Shard: f.Hunt.Shard, Shards: f.Hunt.Shards, Changed: f.Hunt.aim}
	hunt.Seen = func(program schedule.Program, plan triage.Plan, result schedule.Result) {
		f.take(program, plan, result)
		if runs++; time.Since(told) > progressEvery {
			told = time.Now()
			f.say("hunting: %d schedules run, %d races found", runs, len(f.sum.Forced))
		}
	}
	if change := f.knownChange(ctx); change != nil {
		hunt.Changed = func(place triage.Place) bool {
			return place.Package == "" && change.File(place.File).OldLine(place.Line) == 0
		}
	}
	sum, err := hunt.Run(ctx, programs)
	if sum.Hunt = []string{"--runs", strconv.Itoa(f.Hunt.Runs), "--budget", f.Hunt.Budget.String()}; sum.Shard != "" {
		sum.Hunt = append(sum.Hunt, "--shard", sum.Shard)
	}
	sum.Forced, sum.Sensitive, sum.Crashed = f.sum.Forced, f.sum.Sensitive, f.sum.Crashed
	if f.sum = sum; errors.Is(err, schedule.ErrNothingHeld) {
		f.lack(triage.CodePlanNotApplied, "the hunt held no thread of "+strings.Join(sum.Unpaused, ", "),
			"Give it a larger --budget, or more --runs. If the tests need what a script sets up, run racedesk inside that script.")
	} else if err != nil {
		f.lack(triage.CodePlanNotApplied, "the hunt could not pause the tests: "+err.Error(), noHooksRemedy)
	}
}

const (
	progressEvery = 5 * time.Second
	noHooksRemedy = "Have the command start the tests itself, with go test or as ThreadSanitizer programs. 'racedesk reproduce --help' says what can be paused."
)

func (f *forcedRuns) replay(ctx context.Context, programs []schedule.Program, plan namedPlan) {
	notApplied := func(why string) {
		f.lack(triage.CodePlanNotApplied, fmt.Sprintf("the plan %s was not applied: %s", plan.file, why), fmt.Sprintf(
			"Renew it with `racedesk reproduce --save %s REPORT -- COMMAND` on code that has the race, mend its places by hand, or remove it.", printable.ShellWord(plan.file)))
	}
	i := slices.IndexFunc(programs, func(program schedule.Program) bool { return program.Name() == plan.Program })
	if i < 0 {
		// Another job may be the one that tests it.
		if !plan.committed || !f.isInCheckout(plan.Plan) {
			notApplied("the command ran no test of " + plan.Program)
		} else {
			f.warn("The plan %s was not replayed, as this job runs no test of %s.", plan.file, plan.Program)
		}
		return
	}
	applied, hooked, rate := map[int]bool{}, false, triage.Hits{}
	for rate.Hits == 0 && rate.Runs < replayTries {
		limit := schedule.Limit(plan.Plan, time.Duration(f.record.DurationMS)*time.Millisecond)
		result, err := programs[i].Run(ctx, plan.Plan, limit)
		switch {
		case ctx.Err() != nil:
			return
		case err != nil:
			notApplied(err.Error())
			return
		case len(result.Unplaced) > 0:
			notApplied(fmt.Sprintf("%s in %s has nothing like `%s` any more", result.Unplaced[0].Function, result.Unplaced[0].File, result.Unplaced[0].Statement))
			return
		}
		f.take(programs[i], plan.Plan, result)
		f.sum.Runs, rate.Runs, hooked = f.sum.Runs+1, rate.Runs+1, hooked || result.Hooked
		for n := range plan.Pauses {
			applied[n] = applied[n] || result.Applied(n)
		}
		if _, fired := result.Fired(plan.Fingerprint); fired {
			f.sum.Plans, rate.Hits = append(f.sum.Plans, plan.Plan), 1
		}
	}
	for n, pause := range plan.Pauses {
		if !applied[n] && rate.Hits == 0 {
			notApplied(fmt.Sprintf("no test reached `%s` in %s", pause.At.Statement, pause.At.Function))
			return
		}
	}
	if !hooked {
		notApplied("none of its tests ran")
		return
	}
	f.sum.Replayed = append(f.sum.Replayed, plan.file)
}

// linesKey tells apart the reports of one fingerprint that may be of different variables, each of which a rule must name.
func linesKey(conflict parsers.Conflict) string {
	shape := triage.ShapeOf(triage.Fingerprint(conflict), triage.Sample{Conflict: conflict})
	return shape.Fingerprint + " " + shape.Group(triage.ByLines)
}

// take adds to the log what counts against the verdict: a race, a crash, or a broken invariant.
func (f *forcedRuns) take(program schedule.Program, plan triage.Plan, result schedule.Result) {
	broke := f.record.IsStress() && len(result.Failed) > 0 && len(plan.Pauses) > 0
	whole := (result.Crashed || broke) && !f.crashed[program.Name()]
	var text strings.Builder
	for i, conflict := range result.Conflicts {
		if fingerprint := triage.Fingerprint(conflict); !f.logged[fingerprint] {
			f.logged[fingerprint], f.sum.Forced = true, append(f.sum.Forced, fingerprint)
		}
		if key := linesKey(conflict); !f.logged[key] {
			f.logged[key] = true
			if !whole || !strings.Contains(result.Output, result.Reports[i]) {
				text.WriteString(result.Reports[i])
			}
		}
	}
	switch {
	case whole:
		f.crashed[program.Name()] = true
		text.WriteString(result.Output)
		if result.Crashed {
			f.sum.Crashed = append(f.sum.Crashed, program.Name())
		}
	case !result.Crashed && !broke:
		for _, test := range slices.Concat(result.Failed, result.Hung) {
			name := test + " in " + program.Name()
			// One that fails with only the trace on, as a count of allocations does, says nothing of timing.
			if f.unrelated[name] = f.unrelated[name] || len(plan.Pauses) == 0 && plan.Shuffle == 0; !f.unrelated[name] && !slices.Contains(f.sum.Sensitive, name) {
				f.sum.Sensitive = append(f.sum.Sensitive, name)
			}
		}
	}
	if text.Len() > 0 && f.err == nil {
		_, f.err = fmt.Fprintf(f.log, "racedesk: a further run of %s, under another schedule, printed this\n%s\n", program.Name(), strings.TrimSuffix(text.String(), "\n"))
	}
}
