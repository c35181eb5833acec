package main

import (
	"github.com/spf13/cobra"

	"github.com/racedesk/racedesk/triage"
)

// addOriginFlags adds the flags that say which CI job a run was.
func addOriginFlags(cmd *cobra.Command, origin *triage.Origin) {
	flags := cmd.Flags()
	flags.StringVar(&origin.Commit, "commit", "", "the `HASH` of the commit that was tested")
	flags.StringVar(&origin.Branch, "branch", "", "the `NAME` of the branch that was tested")
	flags.IntVar(&origin.PR, "pr", 0, "the `NUMBER` of the pull request that was tested")
	flags.StringVar(&origin.RunID, "run-id", "", "the CI system's `ID` for its run")
	flags.IntVar(&origin.Attempt, "attempt", 0, "the `NUMBER` of the CI run's attempt, from 1")
	flags.StringVar(&origin.Job, "job", "", "the `NAME` of the CI job")
}
