package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/racedesk/racedesk/internal/api"
	"github.com/racedesk/racedesk/internal/job/ci"
	"github.com/racedesk/racedesk/internal/job/client"
	"github.com/racedesk/racedesk/internal/job/runner"
	"github.com/racedesk/racedesk/internal/job/schedule"
	"github.com/racedesk/racedesk/internal/text/printable"
	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/triage"
	"github.com/racedesk/racedesk/views"
)

type reproduceJob struct {
	runner.ReproduceOptions
	choice conflictChoice
	format string
	// project is the job's, once it has run.
	project string
}

func newReproduceCommand() *cobra.Command {
	var job reproduceJob
	cmd := &cobra.Command{
		Use:   "reproduce [flags] {REPORT | --cluster ID} -- COMMAND...",
		Short: "Find the pauses under which a rare race fires on demand",
		Long: "Has COMMAND build its tests, and searches for a plan: pauses under which the race of REPORT, a log or a run's folder, fires.\n" +
			"It can pause Go tests that go test starts, and ThreadSanitizer programs on Linux. For Loom it gives the model's replay.\n" +
			"Exits 0 if the plan fires in at least half of fresh runs, and 1 otherwise. With RACEDESK_SERVER set, the plan goes to its cluster.",
		Example: "  racedesk reproduce --save pool.plan.json ci.log -- go test -race ./...\n  racedesk run --plan pool.plan.json -- go test -race ./...",
		RunE: func(cmd *cobra.Command, args []string) error {
			reports, err := job.choice.reportsIn(cmd, job.format, job.Budget, "reproduce")
			if err != nil {
				return err
			}
			job.Job.Command = args[reports:]
			return job.run(cmd, args[:reports])
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&job.Save, "save", "", "write the plan to this `FILE` (default: one in racedesk-out)")
	flags.DurationVar(&job.Budget, "budget", 5*time.Minute, "stop searching after this long, and confirm the best plan")
	job.choice.addFlags(cmd, &job.format, &job.Job.Project)
	return cmd
}

func (j *reproduceJob) run(cmd *cobra.Command, report []string) (err error) {
	ctx, stop := interruptible(cmd)
	defer stop()
	if j.Conflict, err = j.choice.conflict(ctx, cmd, report); err != nil {
		return err
	}
	j.Job.Env, j.Job.Out, j.Job.Progress = os.Environ(), "racedesk-out", cmd.ErrOrStderr()
	search := j.search
	if j.Conflict.Detector == parsers.Loom {
		search = j.replayModel
	}
	result, err := search(ctx, cmd)
	if err != nil {
		return err
	}
	result.Title, result.Fingerprint = triage.Title(j.Conflict), triage.Fingerprint(j.Conflict)
	if j.format == "json" {
		encoder := json.NewEncoder(cmd.OutOrStdout())
		encoder.SetEscapeHTML(false)
		encoder.SetIndent("", "  ")
		err = encoder.Encode(result)
	} else {
		_, err = io.WriteString(cmd.OutOrStdout(), views.Reproduction(result))
	}
	if result.Plan != nil {
		j.sendPlan(ctx, cmd, result)
	}
	if err == nil && !result.Reproduced {
		return exitWith(triage.Failed)
	}
	return err
}

// sendPlan only reports a failure: the plan is saved, and the exit status is the search's.
func (j *reproduceJob) sendPlan(ctx context.Context, cmd *cobra.Command, result triage.Reproduction) {
	var receipt api.PlanReceipt
	asked, err := j.choice.tellServer(ctx, cmd, func(ctx context.Context, server *client.Client, cluster triage.ID, job ci.Job) (err error) {
		receipt, err = server.AddPlan(ctx, cmp.Or(j.Job.Project, job.Project, j.project), cluster, job.Origin.Trust, *result.Plan)
		return err
	})
	if !asked {
		return
	}
	message := "the plan is stored on its cluster: " + receipt.URL
	if err != nil {
		message = fmt.Sprintf("the plan is in %s, and was not stored on the server: %v", result.Saved, err)
	} else if !receipt.Kept {
		message = "its cluster has a better plan already: " + receipt.URL
	}
	cmd.PrintErrln("racedesk:", printable.Line(message))
}

func (j *reproduceJob) search(ctx context.Context, cmd *cobra.Command) (triage.Reproduction, error) {
	told := time.Now()
	j.Progress = func(s schedule.Search) {
		if time.Since(told) > 2*time.Second {
			told = time.Now()
			cmd.PrintErrf("racedesk: searching: %d plans tried in %d runs, %d of %d statements held, best so far %s\n",
				s.Runs, s.AllRuns, s.SitesHeld, s.SitesReached, s.Best)
		}
	}
	found, err := runner.Reproduce(ctx, j.ReproduceOptions)
	if j.project = found.Project; err == nil {
		j.Conflict = found.Conflict
	}
	result := triage.Reproduction{
		SearchRuns: found.Runs, Plan: found.Plan, Saved: found.Saved, Tests: found.Tests, Broken: found.Broken,
		SitesReached: found.SitesReached, SitesHeld: found.SitesHeld, Unreached: found.Unreached, Sensitive: found.Sensitive,
	}
	for _, other := range found.Others {
		result.Others = append(result.Others, triage.Title(other))
	}
	if err == nil && found.Plan != nil {
		result.Hits, result.Reproduced = found.Plan.Rate, found.Plan.Rate.Share() >= 0.5 && found.Plan.Rate.Runs >= schedule.LeastRuns
		result.Replay = "racedesk run --plan " + printable.ShellWord(found.Saved) + " --"
		for _, word := range found.Command {
			result.Replay += " " + printable.ShellWord(word)
		}
	}
	return result, err
}

// replayModel needs no search, since Loom tries every schedule.
func (j *reproduceJob) replayModel(ctx context.Context, cmd *cobra.Command) (triage.Reproduction, error) {
	verdict, err := runner.Run(ctx, j.Job)
	result := triage.Reproduction{SearchRuns: 1, Hits: triage.Hits{Runs: 1}}
	if err != nil {
		return result, err
	}
	for _, finding := range verdict.Findings {
		if finding.Fingerprint != triage.Fingerprint(j.Conflict) {
			continue
		}
		result.Reproduced, result.Hits.Hits = true, 1
		for _, replay := range cmp.Or(verdict.Record.Models, &triage.Models{}).Replays {
			if result.Replay == "" || replay.Test == finding.Conflict.Test {
				result.Replay = replay.Command
			}
		}
	}
	cmd.PrintErrf("racedesk: the evidence is in %s\n", printable.Line(j.Job.Out))
	return result, nil
}
