package main

import "github.com/spf13/cobra"

// addCommands lists every command, in the order of the help.
func addCommands(root *cobra.Command) {
	cobra.EnableCommandSorting = false
	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, command := range commands {
			command.GroupID = title
		}
		root.AddCommand(commands...)
	}
	group("In a CI job",
		newRunCommand(),
		newInitCommand(),
		newHuntCommand(),
		newGateCommand(),
		newUploadCommand(),
		newWaitCommand(),
		newCommentCommand(),
	)
	group("Working on a race",
		newParseCommand(),
		newReproduceCommand(),
		newBisectCommand(),
		newBriefCommand(),
		newProveCommand(),
		newSuppressionsCommand(),
	)
	group("Running the server",
		newServeCommand(),
		newHealthCommand(),
		newCheckCommand(),
		newBackupCommand(),
		newRestoreCommand(),
		newCompactCommand(),
		newReindexCommand(),
	)
	group("Projects and access",
		newSignInCommand(),
		newProjectCommand(),
		newTokenCommand(),
		newMemberCommand(),
		newGitHubCommand(),
	)
	// run starts these itself, and the help hides them.
	root.AddCommand(newGoHookCommand(), newCargoRunnerCommand())
}
