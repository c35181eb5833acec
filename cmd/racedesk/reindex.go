package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/racedesk/racedesk/internal/job/client"
	"github.com/racedesk/racedesk/internal/text/printable"
	"github.com/racedesk/racedesk/triage"
)

func newReindexCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "reindex", Short: "Rebuild a project's clusters from its stored logs, after an upgrade that changes fingerprints",
		Long: "Has the server read a project's stored logs again. Every cluster keeps its URL and all that people decided about it.\n" +
			"Uploads go on meanwhile. It is safe to repeat, and the server finishes one that was cut off while it wrote.",
		Args: cobra.NoArgs,
	}
	name := requireProject(cmd)
	cmd.RunE = withServer(func(cmd *cobra.Command, server *client.Client, _ []string) error {
		result, err := server.Reindex(cmd.Context(), *name)
		if err != nil {
			return err
		}
		_, err = fmt.Fprint(cmd.OutOrStdout(), printable.Text(describeReindexing(result)))
		return err
	})
	return cmd
}

func describeReindexing(result triage.Reindexing) string {
	var text strings.Builder
	fmt.Fprintf(&text, "Runs with reports: %d read again, %d filed anew.\n", result.Runs, result.Changed)
	for _, old := range slices.Sorted(maps.Keys(result.Renames)) {
		fmt.Fprintf(&text, "  %s is now %s\n", old, strings.Join(result.Renames[old], " and "))
	}
	list := func(label string, items any) {
		if listed := strings.Trim(fmt.Sprint(items), "[]"); listed != "" {
			fmt.Fprintf(&text, "%s: %s\n", label, listed)
		}
	}
	list("New clusters", result.Created)
	list("Clusters merged into older ones", result.Merged)
	list("Suppressions that follow their clusters", result.Rules)
	list("Suppressions that need widening, since their cluster now holds more than they were approved for", result.RulesToWiden)
	list("Runs whose logs cannot be read, left as they were", result.Unreadable)
	return text.String()
}
