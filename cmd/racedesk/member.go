package main

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/racedesk/racedesk/internal/job/client"
	"github.com/racedesk/racedesk/views"
)

func newMemberCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "member", Short: "Grant, list and revoke people's roles in a project", RunE: needSubcommand}
	cmd.AddCommand(newMemberGrantCommand(), newMemberListCommand(), newMemberRevokeCommand())
	return cmd
}

func newMemberGrantCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "grant NAME ROLE", Short: "Make someone a viewer, triager or admin", Args: cobra.ExactArgs(2),
		Long: "Make someone a viewer, triager or admin, in place of the role that they had.\n\n" +
			"NAME is a GitHub login as @LOGIN, a verified email address, github:ID or oidc:SUBJECT.",
	}
	project := requireProject(cmd)
	cmd.RunE = withServer(func(cmd *cobra.Command, server *client.Client, args []string) error {
		member, err := server.Grant(cmd.Context(), *project, args[0], args[1])
		if err != nil {
			return err
		}
		return printMembers(cmd, member)
	})
	return cmd
}

func newMemberListCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List a project's members and invitations", Args: cobra.NoArgs}
	project := requireProject(cmd)
	cmd.RunE = withServer(func(cmd *cobra.Command, server *client.Client, _ []string) error {
		members, err := server.Members(cmd.Context(), *project)
		if err != nil {
			return err
		}
		return printMembers(cmd, members...)
	})
	return cmd
}

func newMemberRevokeCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "revoke NAME|ID", Short: "Take a role away at once", Args: cobra.ExactArgs(1)}
	project := requireProject(cmd)
	cmd.RunE = withServer(func(cmd *cobra.Command, server *client.Client, args []string) error {
		members, err := server.Members(cmd.Context(), *project)
		if err != nil {
			return err
		}
		members = slices.DeleteFunc(members, func(member client.Member) bool {
			return member.ID.String() != args[0] && !strings.EqualFold(member.Name, args[0])
		})
		if len(members) != 1 {
			return fmt.Errorf("%d members are listed as %q: give an ID that 'racedesk member list --project %s' shows", len(members), args[0], *project)
		}
		return server.RemoveMember(cmd.Context(), *project, members[0].ID)
	})
	return cmd
}

func printMembers(cmd *cobra.Command, members ...client.Member) error {
	rows := [][]string{{"ID", "NAME", "ROLE", "GRANTED BY", "STATE"}}
	for _, member := range members {
		state := "active"
		if member.InvitedUntil.After(time.Now()) {
			state = "invited until " + member.InvitedUntil.Format(time.DateOnly)
		} else if !member.InvitedUntil.IsZero() {
			state = "invitation lapsed"
		}
		rows = append(rows, []string{member.ID.String(), member.Name, member.Role, member.GrantedBy, state})
	}
	return views.TextTable(cmd.OutOrStdout(), rows)
}
