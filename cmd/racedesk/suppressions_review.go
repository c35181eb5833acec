package main

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/racedesk/racedesk/internal/checkout/owners"
	"github.com/racedesk/racedesk/internal/evidence/policy"
	"github.com/racedesk/racedesk/internal/job/onboard"
	"github.com/racedesk/racedesk/suppressions"
	"github.com/racedesk/racedesk/triage"
	"github.com/racedesk/racedesk/views"
)

// ruleSource is where list and review find their rules: a server's project, or else files.
type ruleSource struct {
	project, format string
	files           []string
}

func addRuleSource(cmd *cobra.Command) *ruleSource {
	var source ruleSource
	cmd.Long = cmd.Short + ".\n\nWith --project the rules are the server's. Otherwise they are those of --suppressions, or else of the file that\n" +
		".racedesk.yaml names, or racedesk.supp, and of the files that the detector had in the last run."
	flags := cmd.Flags()
	flags.StringVar(&source.project, "project", "", "the server's project, as `OWNER/REPO`")
	flags.StringArrayVar(&source.files, "suppressions", nil, "a `FILE` of rules (may be repeated)")
	flags.StringVar(&source.format, "format", "text", "text or json")
	cmd.MarkFlagsMutuallyExclusive("project", "suppressions")
	return &source
}

// fileItems assesses the rules of files. Each has its place for an ID, and its age from git.
func (s *ruleSource) fileItems(cmd *cobra.Command) ([]suppressions.Item, error) {
	root, _, err := openCheckout(cmd.Context())
	if err != nil {
		return nil, err
	}
	settings, err := policy.Read(root)
	if err != nil {
		return nil, err
	}
	if len(s.files) == 0 {
		s.files = committedRules(root, settings)
	}
	if len(s.files) == 0 {
		return nil, errors.New("there is no suppression file here: name one with --suppressions FILE, or a server's project with --project OWNER/REPO")
	}
	terms := triage.Checkout{Root: root}.Terms(time.Now())
	terms.MaxDays = settings.MaxSuppressionDays
	items := []suppressions.Item{}
	for _, path := range s.files {
		rules, err := readRuleFile(cmd, path)
		if err != nil {
			return nil, err
		}
		owners.Suggest(cmd.Context(), path, rules)
		for _, rule := range rules {
			rule.CreatedAt = cmp.Or(rule.CreatedAt, terms.Now)
			item := suppressions.Assess(suppressions.Entry{Rule: rule, History: []suppressions.Event{}}, suppressions.Usage{}, suppressions.Facts{}, terms)
			item.ID, item.Hides = cmp.Or(rule.ID, path+":"+strconv.Itoa(rule.Line)), []suppressions.ClusterRef{}
			if rule.Removal.Kind != suppressions.OnDate {
				item.Progress = "" // only a server knows
			}
			items = append(items, item)
		}
	}
	return items, nil
}

// committedRules gives paths from the current folder.
func committedRules(root string, settings *policy.File) (paths []string) {
	names := []string{cmp.Or(settings.Suppressions, onboard.UsualRules)}
	if verdict, _, err := lastRun(usualFolder); err == nil {
		names = append(names, onboard.GivenRules(verdict.Record))
		for _, e := range verdict.Record.Exclusions {
			if e.Kind == triage.ExcludedBySuppression {
				names = append(names, e.Path)
			}
		}
	}
	for i, name := range names {
		if !filepath.IsLocal(name) || slices.Index(names, name) < i {
			continue
		}
		path := fromHere(root, name)
		// A program may have its rules built in. It is an error if the policy's own file cannot be read.
		if text, err := os.ReadFile(path); name == settings.Suppressions || err == nil && (i == 0 || !slices.Contains(text, 0)) {
			paths = append(paths, path)
		}
	}
	return paths
}

type ruleList struct {
	Items []suppressions.Item `json:"items"`
}

func newRuleListCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List the suppressions of a file, or those of a project, newest first", Args: cobra.NoArgs}
	source := addRuleSource(cmd)
	removed := cmd.Flags().Bool("removed", false, "list a project's removed rules too")
	load := func(cmd *cobra.Command) ([]suppressions.Item, error) {
		if source.project == "" {
			return source.fileItems(cmd)
		}
		server, err := connect(cmd)
		if err != nil {
			return nil, err
		}
		return server.ListRules(cmd.Context(), source.project, *removed)
	}
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := checkTextOrJSON(source.format); err != nil {
			return err
		}
		items, err := load(cmd)
		if err != nil {
			return err
		}
		if source.format == "json" {
			return printJSON(cmd.OutOrStdout(), ruleList{Items: append([]suppressions.Item{}, items...)})
		}
		rows := [][]string{{"ID", "STATE", "OWNER", "EXPIRES", "CLUSTERS", "HITS", "RULE", "REMOVE WHEN"}}
		for _, item := range items {
			rows = append(rows, []string{
				item.ID, string(item.State), item.Owner, suppressions.FormatTime(item.ExpiresAt),
				strconv.Itoa(item.HiddenCount), strconv.Itoa(item.Usage.Hits), item.Name(), item.Removal.String(),
			})
		}
		for i := 0; source.project == "" && i < len(rows); i++ {
			rows[i] = slices.Delete(rows[i], 4, 6) // a file has no counts
		}
		return views.TextTable(cmd.OutOrStdout(), rows)
	}
	return cmd
}

func newReviewCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "review", Short: "Print the agenda of the suppression review", Args: cobra.NoArgs}
	source := addRuleSource(cmd)
	failOn := cmd.Flags().StringSlice("fail-on", nil,
		"exit 1 if a rule has one of these needs: condition-met, expired, drifting, stale, draft, expiring, manual; or any, for all but manual")
	load := func(cmd *cobra.Command) (suppressions.Agenda, error) {
		if source.project != "" {
			server, err := connect(cmd)
			if err != nil {
				return suppressions.Agenda{}, err
			}
			return server.Agenda(cmd.Context(), source.project)
		}
		if slices.Contains(*failOn, string(suppressions.NeedStale)) || slices.Contains(*failOn, string(suppressions.NeedDrifting)) {
			return suppressions.Agenda{}, errors.New("a file does not show that a rule is stale or drifting: take that out of --fail-on, or give --project")
		}
		items, err := source.fileItems(cmd)
		agenda := suppressions.NewAgenda(strings.Join(source.files, ", "), items, suppressions.Meeting{}, time.Now())
		// A file knows neither meetings nor the rules that have left it.
		agenda.Meeting, agenda.Trend = 0, []suppressions.TrendPoint{}
		return agenda, err
	}
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		kinds, err := suppressions.ParseNeeds(*failOn)
		if err := errors.Join(err, checkTextOrJSON(source.format)); err != nil {
			return err
		}
		agenda, err := load(cmd)
		if err != nil {
			return err
		}
		if source.format == "json" {
			err = printJSON(cmd.OutOrStdout(), agenda)
		} else {
			err = views.AgendaText(cmd.OutOrStdout(), agenda)
		}
		if err == nil && agenda.Has(kinds) {
			return exitFailed
		}
		return err
	}
	return cmd
}
