package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/rogpeppe/go-internal/diff"
	"github.com/spf13/cobra"

	"github.com/racedesk/racedesk/internal/checkout/git"
	"github.com/racedesk/racedesk/internal/evidence"
	"github.com/racedesk/racedesk/internal/job/onboard"
	"github.com/racedesk/racedesk/internal/job/probe"
	"github.com/racedesk/racedesk/internal/text/lazyregexp"
	"github.com/racedesk/racedesk/internal/text/printable"
	"github.com/racedesk/racedesk/suppressions"
	"github.com/racedesk/racedesk/triage"
	"github.com/racedesk/racedesk/views"
)

const usualFolder = "racedesk-out"

var actionName = lazyregexp.New(`^[\w.-]+/[\w./-]+@[\w./-]+$`)

func newInitCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "init [DIR]",
		Short: "Write what would make the last run complete, and a workflow that runs it",
		Long: "Reads the run in DIR, or in racedesk-out, and writes what it lacked: Loom's bounds and the reasons for exclusions\n" +
			"in .racedesk.yaml, the four parts of each rule in its suppression file, and a GitHub workflow if none runs racedesk.\n" +
			"It keeps comments and layout, asks for owners and reasons, shows the change, and saves it only when you agree.\n" +
			"Unless flags say otherwise, a rule expires in 90 days, and is to be removed when it is \"not hit in 50 runs\".\n" +
			"It writes no rule for a race that the run reported: 'racedesk suppressions adopt' does.\n" +
			"Exits 3 if an owner or a reason is still needed.",
		Example: "  racedesk run -- ctest --test-dir build\n  racedesk init",
		Args:    cobra.MaximumNArgs(1),
	}
	parts := addPartFlags(cmd, " of rules that have none")
	cmd.Flags().Lookup("reason").Usage = "the reason of rules, exclusions and waivers that have none"
	action := cmd.Flags().String("action", "", "where the workflow finds racedesk's action, as `OWNER/REPO@REF` (default: the repository racedesk of the same account)")
	yes := cmd.Flags().Bool("yes", false, "save without asking, and take the owners that are suggested")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		in, dir := onboard.Input{Action: *action}, cmp.Or(append(args, usualFolder)...)
		if in.Action != "" && !actionName.MatchString(in.Action) {
			return fmt.Errorf("--action must be OWNER/REPO@REF, not %q", in.Action)
		}
		if in.Parts, err = parts().Rule(); err != nil {
			return errors.New(suppressions.InNativeKeys(err.Error()))
		}
		if in.Root, in.Repo, err = openCheckout(cmd.Context()); err != nil {
			return err
		}
		if in.Verdict, in.Terms, err = lastRun(dir); err != nil {
			return err
		}
		given := suppressions.Rule{Target: suppressions.ByCluster, Fingerprints: []string{"any"}}
		given.FillFrom(in.Parts)
		given.FillFrom(suppressions.Rule{Owner: "someone", Reason: "some"})
		given.FillFrom(given.UsualParts(in.Terms))
		if err := given.Check(in.Terms); err != nil {
			return errors.New(suppressions.InNativeKeys(err.Error()))
		}
		in.Ask = func(question, suggestion string) string {
			if *yes {
				return suggestion
			}
			if suggestion != "" {
				question += " [" + suggestion + "]"
			}
			return cmp.Or(ask(cmd, question+":"), suggestion)
		}
		proposal, err := onboard.Propose(cmd.Context(), in)
		if err != nil {
			return err
		}
		return settle(cmd, in, proposal, dir, *yes)
	}
	return cmd
}

// openCheckout gives no repository where git cannot read one.
func openCheckout(ctx context.Context) (root string, repo *git.Repo, err error) {
	if repo, err := git.Open(ctx, "."); err == nil {
		return repo.Root, repo, nil
	}
	root, err = filepath.Abs(".")
	return git.FindRoot(root), nil, err
}

// fromHere respells a path that starts at the root.
func fromHere(root, name string) string {
	here, _ := filepath.Abs(".")
	here, _ = filepath.EvalSymlinks(here)
	relative, _ := filepath.Rel(here, probe.From(root, name))
	return cmp.Or(relative, probe.From(root, name))
}

func lastRun(dir string) (triage.Verdict, suppressions.Terms, error) {
	run, err := evidence.Load(dir)
	if err == nil && (run.Record == nil || len(run.Record.Command) == 0 || run.Record.Instrumentation == nil) {
		err = fmt.Errorf("%s holds no run: start with 'racedesk run -- COMMAND', or name the folder that it wrote", dir)
	}
	if err != nil {
		return triage.Verdict{}, suppressions.Terms{}, err
	}
	run.Now = time.Now()
	verdict := triage.Decide(run)
	terms := verdict.Checkout.Terms(run.Now)
	terms.MaxDays = run.MaxDays
	return verdict, terms, nil
}

// settle shows a proposal, saves it if that is agreed, and says what is left to do.
func settle(cmd *cobra.Command, in onboard.Input, proposal onboard.Proposal, dir string, yes bool) error {
	say := func(format string, args ...any) { cmd.PrintErrln(printable.Line(fmt.Sprintf(format, args...))) }
	var paths []string
	for _, change := range proposal.Changes {
		paths = append(paths, change.Path)
		_, hunks, _ := strings.Cut(string(diff.Diff("a/"+change.Path, change.Before, "b/"+change.Path, change.After)), "\n")
		if _, err := fmt.Fprintln(cmd.OutOrStdout(), printable.Text(strings.ReplaceAll(hunks, "\r\n", "\n"))); err != nil {
			return err
		}
	}
	for _, note := range proposal.Notes {
		say("%s", note)
	}
	for _, reason := range in.Verdict.Reasons {
		if !strings.Contains(reason.Remedy, triage.InitCommand) && reason.Code != triage.CodeFinding {
			say("Left to you: %s: %s. %s", reason.Code, strings.TrimSuffix(reason.Message, "."), reason.Remedy)
		}
	}
	if slices.ContainsFunc(in.Verdict.Findings, func(f triage.Finding) bool { return f.Suppression == nil && suppressions.CanExcuse(f.Conflict) }) {
		say("The run has races with no rule. Fix them, or excuse them for now: `%s`", adoptCommand(cmd.Context(), in.Verdict.Record, dir))
	}
	for _, part := range proposal.Unanswered {
		say("Still needed: %s", part)
	}
	unsaved := len(paths) > 0 && !yes && !confirmed(cmd, "Save "+strings.Join(paths, ", ")+"?")
	switch {
	case len(paths) == 0:
		say("There is nothing to write.")
	case unsaved:
		say("Nothing was saved.")
	default:
		if err := proposal.Save(in.Root); err != nil {
			return err
		}
		say("Saved %s. Commit that, and from the repository root run:", strings.Join(paths, ", "))
		say("  %s", views.JobCommand(&proposal.Job))
	}
	if unsaved || len(proposal.Unanswered) > 0 {
		say("To go on with no questions: `%s`", initAgain(proposal.Unanswered, yes))
	}
	if len(proposal.Unanswered) > 0 {
		return exitIncomplete
	}
	return nil
}

// initAgain gives this command with the flags that it lacked.
func initAgain(unanswered []string, yes bool) string {
	words := []string{"racedesk"}
	for _, arg := range os.Args[1:] {
		words = append(words, printable.ShellWord(arg))
	}
	for _, flag := range []string{"--owner", "--reason"} {
		if slices.ContainsFunc(unanswered, func(part string) bool { return strings.HasPrefix(part, flag) }) {
			words = append(words, flag, strings.ToUpper(flag[2:]))
		}
	}
	if !yes {
		words = append(words, "--yes")
	}
	return strings.Join(words, " ")
}
