package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/racedesk/racedesk/internal/evidence"
	"github.com/racedesk/racedesk/internal/job/ci"
	"github.com/racedesk/racedesk/internal/job/client"
	"github.com/racedesk/racedesk/internal/text/printable"
	"github.com/racedesk/racedesk/internal/text/redact"
	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/triage"
)

// conflictChoice holds --cluster and --finding.
type conflictChoice struct{ cluster, finding string }

// addFlags adds those of the commands that work on one race of a report.
func (c *conflictChoice) addFlags(cmd *cobra.Command, format, project *string) {
	flags := cmd.Flags()
	flags.StringVar(format, "format", "text", "text or json")
	flags.StringVar(&c.cluster, "cluster", "", "take the report from the server's cluster with this `ID`")
	flags.StringVar(&c.finding, "finding", "", "choose the report by `TEXT` in its fingerprint or title")
	flags.StringVar(project, "project", "", "the project, as `OWNER/REPO` (default: from the remote origin)")
}

// reportsIn checks such a command's line, and counts the arguments before the user's own command.
func (c conflictChoice) reportsIn(cmd *cobra.Command, format string, budget time.Duration, example string) (int, error) {
	reports := cmd.ArgsLenAtDash()
	switch {
	case format != "text" && format != "json":
		return 0, fmt.Errorf("--format must be text or json, not %q", format)
	case reports < 0 || reports > 1 || (reports == 0) == (c.cluster == ""):
		return 0, fmt.Errorf("name one report or give --cluster, and then the command after --, as in 'racedesk %s ci.log -- go test -race ./...'", example)
	case budget <= 0:
		return 0, errors.New("--budget must be more than 0")
	}
	return reports, nil
}

// conflict takes the cluster's sample, or else reads the one report that is named.
func (c conflictChoice) conflict(ctx context.Context, cmd *cobra.Command, report []string) (parsers.Conflict, error) {
	if c.cluster == "" {
		conflict, _, err := c.fromReport(cmd, report[0], nil)
		return conflict, err
	}
	id, err := triage.ParseID(c.cluster)
	if err != nil {
		return parsers.Conflict{}, fmt.Errorf("--cluster: %w", err)
	}
	server, err := connect(cmd)
	if err != nil {
		return parsers.Conflict{}, err
	}
	cluster, err := server.SampledCluster(ctx, id)
	return cluster.Conflict, err
}

// tellServer calls send if a server is set. The cluster is 0 without --cluster.
func (c conflictChoice) tellServer(ctx context.Context, cmd *cobra.Command, send func(context.Context, *client.Client, triage.ID, ci.Job) error) (asked bool, err error) {
	server, err := connect(cmd)
	if err != nil {
		return !errors.Is(err, client.ErrNoServer), err
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), gracePeriod)
	defer cancel()
	// It was checked when the report was read.
	cluster, _ := triage.ParseID(c.cluster)
	return true, send(ctx, server, cluster, currentJob(ctx, triage.Origin{}))
}

// fromReport reads a log or a run's folder. Only the folder names a commit.
func (c conflictChoice) fromReport(cmd *cobra.Command, name string, redactor *redact.Redactor) (chosen parsers.Conflict, commit string, err error) {
	logs, commit, err := logsIn(cmd, name, redactor)
	if err != nil {
		return chosen, "", err
	}
	var titles, matching []string
	for _, log := range logs {
		for _, report := range log.Reports {
			title := report.Fingerprint + "  " + triage.Title(report.Conflict)
			if report.Conflict.Unreported || slices.Contains(titles, title) {
				continue
			}
			if titles = append(titles, title); strings.Contains(title, c.finding) {
				if matching = append(matching, title); len(matching) == 1 {
					chosen = report.Conflict
				}
			}
		}
	}
	switch {
	case titles == nil:
		err = fmt.Errorf("%s holds no report and no failed invariant", name)
	case matching == nil:
		err = fmt.Errorf("no finding matches %q. %s has:\n  %s", c.finding, name, strings.Join(titles, "\n  "))
	case len(matching) > 1:
		cmd.PrintErrln(printable.Text("racedesk: this is about the first of these; pick another with --finding:\n  " + strings.Join(matching, "\n  ")))
	}
	return chosen, commit, err
}

func logsIn(cmd *cobra.Command, name string, redactor *redact.Redactor) (logs []triage.Log, commit string, err error) {
	if info, err := os.Stat(name); err == nil && info.IsDir() {
		run, err := evidence.Load(name)
		if err == nil && run.LogProblem != "" {
			err = errors.New(run.LogProblem)
		}
		if run.Record != nil {
			commit = run.Record.Commit
		}
		return run.Logs, commit, err
	}
	log, err := openOrStdin(cmd.InOrStdin(), name)
	if err != nil {
		return nil, "", err
	}
	defer func() { _ = log.Close() }()
	reader := evidence.Reader{Redactor: redactor}
	err = reader.Read(name, log, io.Discard)
	return reader.Logs(), "", err
}
