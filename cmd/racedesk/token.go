package main

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/racedesk/racedesk/internal/job/client"
	"github.com/racedesk/racedesk/internal/text/printable"
	"github.com/racedesk/racedesk/triage"
	"github.com/racedesk/racedesk/views"
)

func newTokenCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "token", Short: "Create, list and revoke the project tokens that CI holds", RunE: needSubcommand}
	cmd.AddCommand(newTokenCreateCommand(), newTokenListCommand(), newTokenRevokeCommand())
	return cmd
}

func newTokenCreateCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "create", Short: "Make a token and print it; it cannot be shown again", Args: cobra.NoArgs}
	project := requireProject(cmd)
	name := cmd.Flags().String("name", "ci", "what the token is for")
	cmd.RunE = withServer(func(cmd *cobra.Command, server *client.Client, _ []string) error {
		token, err := server.CreateToken(cmd.Context(), *project, *name)
		if err != nil {
			return err
		}
		cmd.PrintErrf("Made token %s. Give it to CI as RACEDESK_TOKEN: it cannot be shown again.\n", token.ID)
		_, err = fmt.Fprintln(cmd.OutOrStdout(), token.Secret)
		return err
	})
	return cmd
}

func newTokenListCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List a project's tokens with their last use", Args: cobra.NoArgs}
	project := requireProject(cmd)
	cmd.RunE = withServer(func(cmd *cobra.Command, server *client.Client, _ []string) error {
		tokens, err := server.Tokens(cmd.Context(), *project)
		if err != nil {
			return err
		}
		rows := [][]string{{"ID", "NAME", "CREATED", "LAST USED"}}
		for _, token := range tokens {
			used := "never"
			if !token.LastUsedAt.IsZero() {
				used = token.LastUsedAt.Format(time.RFC3339)
			}
			rows = append(rows, []string{token.ID.String(), token.Name, token.CreatedAt.Format(time.RFC3339), used})
		}
		return views.TextTable(cmd.OutOrStdout(), rows)
	})
	return cmd
}

func newTokenRevokeCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "revoke ID", Short: "End a token at once", Args: cobra.ExactArgs(1)}
	project := requireProject(cmd)
	cmd.RunE = withServer(func(cmd *cobra.Command, server *client.Client, args []string) error {
		id, err := triage.ParseID(args[0])
		if err != nil {
			// The argument is not repeated, because it may be the secret.
			return fmt.Errorf("give the token's ID, which 'racedesk token list --project %s' shows", *project)
		}
		return server.RevokeToken(cmd.Context(), *project, id)
	})
	return cmd
}

func newSignInCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "signin",
		Short: "Print a link that signs a browser in as the admin, once",
		Long:  "Print a link that signs a browser in as the admin, once. RACEDESK_TOKEN must be the admin token.",
		Args:  cobra.NoArgs,
		RunE: withServer(func(cmd *cobra.Command, server *client.Client, _ []string) error {
			link, err := server.SignInLink(cmd.Context())
			if err != nil {
				return err
			}
			_, err = fmt.Fprintln(cmd.OutOrStdout(), printable.Line(link))
			return err
		}),
	}
}
