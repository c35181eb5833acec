package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/racedesk/racedesk/internal/job/runner"
)

func newHuntCommand() *cobra.Command {
	options := runner.Options{Hunt: &runner.HuntOptions{}}
	var shard string
	cmd := &cobra.Command{
		Use:   "hunt [flags] -- COMMAND...",
		Short: "Run a detector job under many schedules, to find the races that one run hides",
		Long: "Runs COMMAND as 'racedesk run' does, and then its test programs again and again, with pauses at chosen statements.\n" +
			"It writes the same folder and exits with the same verdict. Each race that it finds comes with a plan that replays it.",
		Example: "  racedesk hunt --base origin/main --budget 2m -- go test -race ./...\n  racedesk hunt --budget 1h --runs 1000 --shard 2/4 -- make tsan-test",
		RunE: func(cmd *cobra.Command, args []string) error {
			hunt := options.Hunt
			if shard != "" {
				_, _ = fmt.Sscanf(shard, "%d/%d", &hunt.Shard, &hunt.Shards)
				if hunt.Shard < 1 || hunt.Shard > hunt.Shards || shard != fmt.Sprintf("%d/%d", hunt.Shard, hunt.Shards) {
					return fmt.Errorf("--shard must be I/N with I from 1 to N, as in 2/4, and is %q", shard)
				}
			}
			if hunt.Runs < 4 || hunt.Budget <= 0 {
				return errors.New("--runs must be at least 4, as not every run has a pause, and --budget more than 0")
			}
			options.Command = args
			return runJob(cmd, options)
		},
	}
	addRunFlags(cmd, &options)
	flags := cmd.Flags()
	flags.IntVar(&options.Hunt.Runs, "runs", 100, "start each test program at most this many times")
	flags.DurationVar(&options.Hunt.Budget, "budget", 5*time.Minute, "start no further schedule after this long")
	flags.StringVar(&shard, "shard", "", "run only part `I/N` of the schedules, for one leg of a matrix")
	return cmd
}
