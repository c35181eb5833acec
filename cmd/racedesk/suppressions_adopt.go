package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/racedesk/racedesk/internal/api"
	"github.com/racedesk/racedesk/internal/checkout/owners"
	"github.com/racedesk/racedesk/internal/evidence"
	"github.com/racedesk/racedesk/internal/evidence/policy"
	"github.com/racedesk/racedesk/internal/job/onboard"
	"github.com/racedesk/racedesk/internal/system/atomicfile"
	"github.com/racedesk/racedesk/internal/text/printable"
	"github.com/racedesk/racedesk/suppressions"
	"github.com/racedesk/racedesk/triage"
	"github.com/racedesk/racedesk/views"
)

type adoptOptions struct {
	project, file string
	yes           bool
	request       api.AdoptRequest
}

func newAdoptCommand() *cobra.Command {
	var options adoptOptions
	cmd := &cobra.Command{
		Use:   "adopt (--project OWNER/REPO | DIR...)",
		Short: "Give each open cluster one narrow, expiring rule, so that the gate can be turned on today",
		Long: "Give each open cluster one narrow, expiring rule, so that the gate can be turned on today.\n\n" +
			"With --project the clusters and the rules are the server's. With DIR, a folder written by hunt or run,\n" +
			"the rules for its findings are added to a file. Hunt first: one run shows only some of the races.\n" +
			"Owners come from this repository's CODEOWNERS.\n" +
			"Unless flags say otherwise, a rule expires in 90 days, and its removal condition is \"fix verified\".\n" +
			"It shows the rules first, and saves them only when you agree.",
		Example: "  racedesk hunt -- go test -race ./...\n  racedesk suppressions adopt --owner @acme/shop racedesk-out",
	}
	parts, by := addPartFlags(cmd, " of the rules"), addByFlag(cmd)
	flags := cmd.Flags()
	flags.Lookup("owner").Usage = "the owner of clusters for which CODEOWNERS names nobody"
	flags.StringVar(&options.project, "project", "", "the project, as `OWNER/REPO`")
	flags.StringVar(&options.file, "suppressions", "racedesk.supp", "with DIR, the file that the rules are added to")
	flags.BoolVar(&options.yes, "yes", false, "save without asking")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if (options.project == "") == (len(args) == 0) {
			return errors.New("give either --project OWNER/REPO, or a folder written by hunt or run")
		}
		root, _, err := openCheckout(cmd.Context())
		if err != nil {
			return err
		}
		codeowners, err := owners.Find(os.DirFS(root))
		if err != nil {
			return err
		}
		options.request = api.AdoptRequest{Parts: parts(), Codeowners: string(codeowners), By: by()}
		if len(args) > 0 {
			return options.fromFolders(cmd, args)
		}
		return options.onServer(cmd)
	}
	return cmd
}

func (o adoptOptions) onServer(cmd *cobra.Command) error {
	server, err := connect(cmd)
	if err != nil {
		return err
	}
	plan, err := server.Adopt(cmd.Context(), o.project, o.request)
	if err != nil {
		return err
	}
	if agreed, err := o.agree(cmd, plan); !agreed {
		return err
	}
	for _, adoption := range plan {
		o.request.Clusters = append(o.request.Clusters, api.ClusterID(adoption.Cluster.ID))
	}
	if plan, err = server.Adopt(cmd.Context(), o.project, o.request); err == nil {
		cmd.PrintErrf("Rules added: %d.\n", len(plan))
	}
	return err
}

// findingsIn gives each race of the folders once, as the shards of a hunt may share some.
func findingsIn(cmd *cobra.Command, dirs []string) (known suppressions.Clusters, terms suppressions.Terms, _ error) {
	hunted := false
	for i, dir := range dirs {
		run, err := evidence.Load(dir)
		if err != nil {
			return nil, terms, err
		}
		if len(run.Logs) == 0 {
			return nil, terms, fmt.Errorf("%s holds no log: give a folder written by hunt or run", dir)
		}
		run.Now = time.Now()
		verdict := triage.Decide(run)
		if i == 0 {
			terms = verdict.Checkout.Terms(run.Now)
		}
		if record := run.Record; record != nil {
			terms.MaxDays = cmp.Or(terms.MaxDays, record.MaxSuppressionDays)
			hunted = hunted || record.Schedules != nil && len(record.Schedules.Hunt) > 0
		}
		seen := known.Fingerprints()
		for _, cluster := range verdict.KnownClusters() {
			if at := slices.Index(seen, cluster.Fingerprint); at >= 0 {
				known[at].Variables = suppressions.Clusters{known[at], cluster}.Variables()
			} else {
				known = append(known, cluster)
			}
		}
	}
	if !hunted && slices.ContainsFunc(known, func(c suppressions.Cluster) bool { return !c.Sample.Detector.Info().TestFailure }) {
		cmd.PrintErrln("One run shows only some of the races, and the others will fail the gate later. 'racedesk hunt' finds more: adopt its folder too.")
	}
	return known, terms, nil
}

func (o adoptOptions) fromFolders(cmd *cobra.Command, dirs []string) error {
	model, err := o.request.Rule()
	if err != nil {
		return errors.New(suppressions.InNativeKeys(err.Error()))
	}
	known, terms, err := findingsIn(cmd, dirs)
	if err != nil {
		return err
	}
	existing, err := readRuleFile(cmd, o.file)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	plan := known.Adopt(existing, model, owners.Parse([]byte(o.request.Codeowners)).Owner, terms)
	if agreed, err := o.agree(cmd, plan); !agreed {
		return err
	}
	if err := suppressions.CheckAdoption(plan, terms); err != nil {
		return errors.New(suppressions.InNativeKeys(err.Error()))
	}
	if err := appendAdopted(o.file, plan); err != nil {
		return err
	}
	cmd.PrintErrf("Rules added to %s: %d. Commit it, and pass it to 'racedesk run --suppressions'.\n", o.file, len(plan))
	if run, err := evidence.Load(dirs[0]); err == nil && run.Record != nil && len(run.Record.Command) > 0 {
		// The reader is in the job's directory already.
		job := *run.Record
		if at := slices.Index(job.Flags, "--suppressions"); at >= 0 {
			job.Flags = slices.Delete(job.Flags, at, min(at+2, len(job.Flags)))
		}
		job.Directory, job.Schedules, job.Flags = "", nil, append(job.Flags, "--suppressions", o.file)
		cmd.PrintErrln(printable.Line("  " + views.JobCommand(&job)))
	}
	return nil
}

// adoptCommand adds the rules for a run's races to the file that the run was given, by its flag or by its policy.
func adoptCommand(ctx context.Context, record *triage.Record, dir string) string {
	words := []string{"racedesk suppressions adopt --owner OWNER"}
	file := onboard.GivenRules(record)
	root, _, _ := openCheckout(ctx)
	if settings, err := policy.Read(root); err == nil {
		file = cmp.Or(file, settings.Suppressions)
	}
	if file != "" {
		words = append(words, "--suppressions", printable.ShellWord(fromHere(root, file)))
	}
	return strings.Join(append(words, printable.ShellWord(dir)), " ")
}

func appendAdopted(path string, plan []suppressions.Adoption) error {
	before, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	after, err := suppressions.AppendAdopted(before, plan)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return atomicfile.Write(path, after)
}

// agree shows the plan, and reports whether it is to be saved.
func (o adoptOptions) agree(cmd *cobra.Command, plan []suppressions.Adoption) (bool, error) {
	if len(plan) == 0 {
		cmd.PrintErrln("There is nothing to adopt: no open cluster is without a rule.")
		return false, nil
	}
	rows, ownerless := [][]string{{"CLUSTER", "OWNER", "EXPIRES", "PATTERN FOR THE DETECTOR"}}, 0
	for _, adoption := range plan {
		rule := adoption.Rule
		rows = append(rows, []string{adoption.Cluster.Title, rule.Owner, suppressions.FormatTime(rule.ExpiresAt), rule.Pattern})
		if rule.Owner == "" {
			ownerless++
		}
	}
	if err := views.TextTable(cmd.OutOrStdout(), rows); err != nil {
		return false, err
	}
	if ownerless > 0 {
		advice := fmt.Sprintf("CODEOWNERS names nobody for %d of these %d: give --owner for them", ownerless, len(plan))
		if o.yes {
			return false, errors.New(advice)
		}
		cmd.PrintErrln(advice + ", and --yes to save the rules. Nothing was saved.")
		return false, nil
	}
	if o.yes || confirmed(cmd, fmt.Sprintf("Save these rules (%d)?", len(plan))) {
		return true, nil
	}
	cmd.PrintErrln("Nothing was saved. Add --yes to save these rules.")
	return false, nil
}
