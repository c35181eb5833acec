package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/racedesk/racedesk/internal/job/client"
	"github.com/racedesk/racedesk/internal/text/printable"
	"github.com/racedesk/racedesk/triage"
)

func newProjectCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "project", Short: "List the server's projects and change their settings", RunE: needSubcommand}
	cmd.AddCommand(newProjectListCommand(), newProjectSetCommand())
	return cmd
}

func newProjectListCommand() *cobra.Command {
	return &cobra.Command{
		Use: "list", Short: "List the projects with their settings", Args: cobra.NoArgs,
		RunE: withServer(func(cmd *cobra.Command, server *client.Client, _ []string) error {
			projects, err := server.Projects(cmd.Context())
			if err != nil {
				return err
			}
			return printProjects(cmd, projects...)
		}),
	}
}

func newProjectSetCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "set", Short: "Change a project's settings, and make the project if it is new", Args: cobra.NoArgs}
	name, flags := requireProject(cmd), cmd.Flags()
	branch := flags.String("default-branch", "", "the branch whose runs set the baseline and the policy")
	attested := flags.Bool("allow-attested", false, "accept records from other scripts; --allow-attested=false stops that")
	repository := flags.Int64("repository-id", 0, "GitHub's `ID` of the repository whose Actions jobs may upload with an OIDC token; 0 stops that")
	patterns := flags.StringArray("redact", nil, "a regular expression to redact; the ones given replace the list, and '' empties it")
	cmd.RunE = withServer(func(cmd *cobra.Command, server *client.Client, _ []string) error {
		var change triage.ProjectChange
		if flags.Changed("default-branch") {
			change.DefaultBranch = branch
		}
		if flags.Changed("allow-attested") {
			change.AllowAttested = attested
		}
		if flags.Changed("repository-id") {
			change.RepositoryID = repository
		}
		if flags.Changed("redact") {
			change.Redact = new(slices.DeleteFunc(*patterns, func(pattern string) bool { return pattern == "" }))
		}
		project, err := server.ChangeProject(cmd.Context(), *name, change)
		if err != nil {
			return err
		}
		return printProjects(cmd, project)
	})
	return cmd
}

func printProjects(cmd *cobra.Command, projects ...triage.Project) error {
	var text strings.Builder
	for _, project := range projects {
		fmt.Fprintf(&text, "%s\n  default branch: %s\n  allow attested: %t\n",
			project.Name, strings.Join(project.DefaultBranches(), " or "), project.AllowAttested)
		if project.RepositoryID != 0 {
			fmt.Fprintf(&text, "  repository id: %d\n", project.RepositoryID)
		}
		for _, pattern := range project.Redact {
			fmt.Fprintf(&text, "  redact: %s\n", pattern)
		}
	}
	_, err := fmt.Fprint(cmd.OutOrStdout(), printable.Text(text.String()))
	return err
}
