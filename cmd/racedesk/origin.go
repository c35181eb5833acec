package main

import (
	"github.com/spf13/cobra"

	"github.com/racedesk/racedesk/triage"
)

// addOriginFlags adds the flags that say which CI job a run was.
func addOriginFlags(cmd *cobra.Command, origin *triage.Origin) {
	flags := cmd.Flags()
	flags.StringVar(&origin.Commit, "commit", "", "the commit that was tested")
	flags.StringVar(&origin.Branch, "branch", "", "its branch")
	flags.IntVar(&origin.PR, "pr", 0, "the number of its pull request")
	flags.StringVar(&origin.RunID, "run-id", "", "the CI system's name for the run")
	flags.IntVar(&origin.Attempt, "attempt", 0, "the attempt of that run")
	flags.StringVar(&origin.Job, "job", "", "the job's name")
}
