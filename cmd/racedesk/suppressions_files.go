package main

import (
	"cmp"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/racedesk/racedesk/internal/api"
	"github.com/racedesk/racedesk/internal/checkout/owners"
	"github.com/racedesk/racedesk/internal/job/client"
	"github.com/racedesk/racedesk/internal/text/printable"
	"github.com/racedesk/racedesk/suppressions"
	"github.com/racedesk/racedesk/views"
)

func newImportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "import FILE...",
		Short: "Bring in TSan suppression files, C or C++ string literals, or a JSON export",
		Long: "Bring in TSan suppression files, C or C++ string literals, or a JSON export.\n\n" +
			"A rule that lacks an owner, a reason, a removal condition or an expiry comes in as a draft,\n" +
			"which excuses nothing. The flags fill in what is lacking. Importing twice changes nothing.",
		Args: cobra.MinimumNArgs(1),
	}
	project, parts, by := requireProject(cmd), addPartFlags(cmd, " of rules that have none"), addByFlag(cmd)
	accept := cmd.Flags().Bool("accept-owners", false, "make the owners that CODEOWNERS and git blame suggest the real ones")
	dryRun := cmd.Flags().Bool("dry-run", false, "show what would be imported, and save nothing")
	cmd.RunE = withServer(func(cmd *cobra.Command, server *client.Client, paths []string) error {
		defaults, err := parts().Rule()
		if err != nil {
			return err
		}
		request := api.ImportRequest{Preview: *dryRun, By: by()}
		for _, path := range paths {
			rules, err := readRuleFile(cmd, path)
			if err != nil {
				return err
			}
			owners.Suggest(cmd.Context(), path, rules)
			for _, rule := range rules {
				if *accept {
					rule.Owner = cmp.Or(rule.Owner, rule.SuggestedOwner)
				}
				rule.FillFrom(defaults)
				request.Items = append(request.Items, rule)
			}
		}
		results, err := server.ImportRules(cmd.Context(), *project, request)
		if err != nil {
			return err
		}
		return printImported(cmd.OutOrStdout(), results, *dryRun)
	})
	return cmd
}

// readRuleFile reads a suppression file, and prints its warnings.
func readRuleFile(cmd *cobra.Command, path string) ([]suppressions.Rule, error) {
	in, err := openOrStdin(cmd.InOrStdin(), path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = in.Close() }()
	data, err := io.ReadAll(in)
	if err != nil {
		return nil, err
	}
	file, err := suppressions.Read(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	for _, warning := range file.Warnings {
		cmd.PrintErrln(printable.Line("racedesk: " + path + ": " + warning))
	}
	return file.Rules, nil
}

func printImported(w io.Writer, results []api.Imported, dryRun bool) error {
	rows, drafts := [][]string{{"ID", "OUTCOME", "STATE", "RULE", "OWNER", "NOTE"}}, map[string]bool{}
	for _, result := range results {
		id, owner := result.Rule.ID, result.Rule.Owner
		if dryRun && result.Outcome == api.Added {
			id = ""
		}
		if result.Rule.SuggestedOwner != "" {
			owner = "suggested: " + result.Rule.SuggestedOwner
		}
		rows = append(rows, []string{id, string(result.Outcome), string(result.State), result.Rule.Name(), owner, suppressions.InNativeKeys(result.Problem)})
		if result.State == suppressions.Draft {
			drafts[result.Rule.ID] = true
		}
	}
	summary := api.CountOutcomes(results)
	if len(drafts) > 0 {
		summary += fmt.Sprintf(" Drafts, which excuse nothing: %d. Complete them on the review page, or import again with --owner, --reason, --remove-when and --expires.", len(drafts))
	}
	if dryRun {
		summary += " Nothing was saved."
	}
	if err := views.TextTable(w, rows); err != nil {
		return err
	}
	_, err := fmt.Fprintln(w, "\n"+summary)
	return err
}

func newExportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "export",
		Short: "Print a project's suppressions as a native file, JSON or CSV",
		Long: "Print a project's suppressions as a native file, JSON or CSV.\n\n" +
			"ThreadSanitizer and GORACE=suppressions= both accept the native file. In it, a rule that is a draft,\n" +
			"has expired, or is limited to another job than --job is a comment, and silences nothing.",
		Args: cobra.NoArgs,
	}
	project := requireProject(cmd)
	format := cmd.Flags().String("format", "native", "native, json or csv")
	job := cmd.Flags().String("job", "", "the job that a native file is for")
	cmd.RunE = withServer(func(cmd *cobra.Command, server *client.Client, _ []string) error {
		file, err := server.ExportRules(cmd.Context(), *project, *format, *job)
		if err == nil {
			_, err = cmd.OutOrStdout().Write(file)
		}
		return err
	})
	return cmd
}
