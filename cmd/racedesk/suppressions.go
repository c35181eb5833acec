package main

import (
	"errors"
	"fmt"
	"os/user"
	"strings"

	"github.com/spf13/cobra"

	"github.com/racedesk/racedesk/internal/api"
	"github.com/racedesk/racedesk/internal/job/client"
	"github.com/racedesk/racedesk/internal/text/printable"
	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/suppressions"
	"github.com/racedesk/racedesk/views"
)

func newSuppressionsCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "suppressions", Short: "Keep, check and review the rules that excuse known races", RunE: needSubcommand}
	cmd.AddCommand(newMatchCommand(), newRuleListCommand(), newRuleAddCommand(), newImportCommand(), newExportCommand(),
		newAdoptCommand(), newReviewCommand())
	return cmd
}

// addPartFlags adds the flags for the four parts. scope ends each flag's help, and says which rules it is for.
// It refuses the blanks that a printed command leaves to the reader.
func addPartFlags(cmd *cobra.Command, scope string) func() api.Parts {
	flags := cmd.Flags()
	owner := flags.String("owner", "", "the owner"+scope)
	reason := flags.String("reason", "", "the reason"+scope)
	removal := flags.String("remove-when", "", "the removal condition"+scope+
		`: "fix verified", "not hit in 50 runs", "date YYYY-MM-DD", "OWNER/REPO#12 is closed", "MODULE >= 1.2.3" or free text`)
	expires := flags.String("expires", "", "the expiry"+scope+", as YYYY-MM-DD")
	cmd.PreRunE = func(*cobra.Command, []string) error {
		for _, name := range []string{"owner", "reason"} {
			if blank := strings.ToUpper(name); flags.Lookup(name).Value.String() == blank {
				return fmt.Errorf("--%s %s: put the real %s in the place of %s", name, blank, name, blank)
			}
		}
		return nil
	}
	return func() api.Parts {
		return api.Parts{Owner: *owner, Reason: *reason, Removal: suppressions.ParseCondition(*removal), ExpiresAt: *expires}
	}
}

// addByFlag adds the flag that names a person in the audit trail.
// The login is looked up only when it is needed, since that may ask a directory server.
func addByFlag(cmd *cobra.Command) func() string {
	by := cmd.Flags().String("by", "", "your name, for the audit trail (default: your login)")
	return func() string {
		if !cmd.Flags().Changed("by") {
			if current, err := user.Current(); err == nil {
				return current.Username
			}
		}
		return *by
	}
}

func newMatchCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "match --rule RULE FILE",
		Short: "Exit 0 if a rule in TSan syntax matches a log's first conflict, and 1 if not",
		Args:  cobra.ExactArgs(1),
	}
	rule := cmd.Flags().String("rule", "", "the rule, as TYPE:PATTERN")
	_ = cmd.MarkFlagRequired("rule")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		pattern, err := suppressions.ParsePattern(*rule)
		if err != nil {
			return err
		}
		conflict, err := firstConflictIn(cmd, args[0])
		if err != nil {
			return fmt.Errorf("%s: %w", args[0], err)
		}
		answer, status := "matches", error(nil)
		if !pattern.Matches(conflict) {
			answer, status = "does not match", exitFailed
			if narrowest := suppressions.Narrowest(nil, conflict); narrowest != "" {
				answer += "; the narrowest rule that does is " + narrowest
			}
		}
		if _, err := fmt.Fprintln(cmd.OutOrStdout(), printable.Line(answer)); err != nil {
			return err
		}
		return status
	}
	return cmd
}

func firstConflictIn(cmd *cobra.Command, path string) (first parsers.Conflict, err error) {
	log, err := openOrStdin(cmd.InOrStdin(), path)
	if err != nil {
		return first, err
	}
	defer func() { _ = log.Close() }()
	found := errors.New("found")
	_, err = parsers.Scan(log, func(conflict parsers.Conflict) error {
		first = conflict
		return found
	})
	switch {
	case errors.Is(err, found):
		return first, nil
	case err == nil:
		return first, errors.New("the log holds no conflict to match")
	}
	return first, err
}

func newRuleAddCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "add", Short: "Add a suppression for a pattern or a cluster, and show what it hides", Args: cobra.NoArgs}
	project, parts, by := requireProject(cmd), addPartFlags(cmd, ""), addByFlag(cmd)
	var request api.AddRequest
	flags := cmd.Flags()
	flags.StringVar(&request.Pattern, "pattern", "", "the pattern, in TSan syntax")
	flags.StringVar((*string)(&request.Cluster), "cluster", "", "the ID of the cluster")
	flags.StringVar(&request.Detector, "detector", "", "limit the rule to go-race, tsan or loom")
	flags.StringVar(&request.Job, "job", "", "limit the rule to this job")
	dryRun := flags.Bool("dry-run", false, "show what the rule would hide, and save nothing")
	cmd.MarkFlagsOneRequired("pattern", "cluster")
	cmd.RunE = withServer(func(cmd *cobra.Command, server *client.Client, _ []string) error {
		request.Parts, request.By = parts(), by()
		preview, err := server.PreviewRule(cmd.Context(), *project, request)
		if err != nil {
			return err
		}
		rows := [][]string{{"CLUSTER", "THAT IT MATCHES"}}
		for _, cluster := range preview.Hides {
			rows = append(rows, []string{cluster.ID, cluster.Title})
		}
		if len(preview.Hides) == 0 {
			rows = [][]string{{"It matches no known cluster."}}
		}
		if err := views.TextTable(cmd.OutOrStdout(), rows); err != nil {
			return err
		}
		if preview.Refusal != nil {
			return preview.Refusal
		}
		if *dryRun {
			return nil
		}
		item, err := server.AddRule(cmd.Context(), *project, request)
		if err != nil {
			return err
		}
		if item.Problem != "" {
			cmd.PrintErrln(printable.Line("racedesk: the rule hides nothing yet: " + item.Problem + ". If that is mistyped, change the job on the rule's page."))
		}
		_, err = fmt.Fprintf(cmd.OutOrStdout(), "Added suppression %s: %s\n", item.ID, printable.Line(item.Name()))
		return err
	})
	return cmd
}
