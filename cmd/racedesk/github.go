package main

import (
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/racedesk/racedesk/internal/github"
	"github.com/racedesk/racedesk/internal/job/client"
	"github.com/racedesk/racedesk/internal/server"
	"github.com/racedesk/racedesk/internal/text/printable"
	"github.com/racedesk/racedesk/triage"
)

func newGitHubCommand() *cobra.Command {
	check := &cobra.Command{Use: "check", Short: "Check the server's GitHub set-up, and name what is missing", Args: cobra.NoArgs}
	project := requireProject(check)
	check.RunE = withServer(func(cmd *cobra.Command, server *client.Client, _ []string) error {
		points, err := server.CheckGitHub(cmd.Context(), *project)
		if err != nil {
			return err
		}
		result := triage.Passed
		for _, point := range points {
			line := "ok       " + point.Name
			if point.Problem != "" {
				result, line = triage.Failed, "PROBLEM  "+point.Name+": "+point.Problem
			}
			if _, err := fmt.Fprintln(cmd.OutOrStdout(), printable.Line(line)); err != nil {
				return err
			}
		}
		return exitWith(result)
	})
	cmd := &cobra.Command{Use: "github", Short: "Look after the server's connection to GitHub", RunE: needSubcommand}
	cmd.AddCommand(check)
	return cmd
}

// gitHubOptions are the flags with which serve connects to GitHub. The secrets come from the environment.
type gitHubOptions struct {
	url, appKey string
	appID       int64
	pollEvery   time.Duration
}

func (o *gitHubOptions) addFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&o.url, "github-url", "https://github.com", "the `URL` of GitHub's site, for comments, checks and signing in")
	flags.Int64Var(&o.appID, "github-app-id", 0, "the ID of the GitHub App to act as; without one, RACEDESK_GITHUB_TOKEN is used")
	flags.StringVar(&o.appKey, "github-app-key", "", "the file with the App's private key")
	flags.DurationVar(&o.pollEvery, "github-poll", 5*time.Minute, "how often to ask GitHub for changes that no webhook reported")
	cmd.MarkFlagsRequiredTogether("github-app-id", "github-app-key")
}

func (o gitHubOptions) config(secrets serverSecrets) (config server.GitHubConfig, err error) {
	access := github.Config{APIURL: o.url, Token: secrets.gitHubToken, AppID: o.appID}
	config = server.GitHubConfig{WebhookSecret: secrets.gitHubWebhook, PollEvery: o.pollEvery}
	switch {
	case o.pollEvery < time.Second:
		return config, errors.New("--github-poll must be a second or more")
	case o.appKey != "":
		if access.PrivateKey, err = os.ReadFile(o.appKey); err != nil {
			return config, fmt.Errorf("--github-app-key: %w", err)
		}
	case access.Token == "" && config.WebhookSecret != "":
		return config, errors.New("RACEDESK_GITHUB_WEBHOOK_SECRET is set, but neither RACEDESK_GITHUB_TOKEN nor --github-app-id")
	case access.Token == "":
		return config, nil
	}
	config.Client, err = github.New(access)
	return config, err
}
