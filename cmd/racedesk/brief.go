package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/racedesk/racedesk/internal/checkout/brief"
	"github.com/racedesk/racedesk/internal/checkout/git"
	"github.com/racedesk/racedesk/internal/evidence/policy"
	"github.com/racedesk/racedesk/internal/job/client"
	"github.com/racedesk/racedesk/internal/text/printable"
	"github.com/racedesk/racedesk/internal/text/redact"
	"github.com/racedesk/racedesk/triage/diagnosis"
)

// briefJob is one use of racedesk brief.
type briefJob struct {
	cmd                                             *cobra.Command
	cluster, document, finding, after, out, keyFile string
	sources, earlier, analysts, answers             []string
	mask                                            bool
	timeout                                         time.Duration

	redactor *redact.Redactor
	server   *client.Client
	key      *brief.Key
	// stored is what answers are checked against, and sent is what analysts see.
	stored diagnosis.Brief
	sent   string
}

func newBriefCommand() *cobra.Command {
	job := &briefJob{}
	job.cmd = &cobra.Command{
		Use:   "brief [flags] {LOG | DIR | --cluster ID | --document FILE}",
		Short: "Gather the code around a conflict for an analyst, and check the answer",
		Long: "Writes one Markdown file with the code that bears on a conflict, and a form for its analysis.\n" +
			"Run it in the project's clone. With --analyst or --answer it prints the checked diagnoses\n" +
			"instead, stores them if there is a cluster, and exits 1 if an answer does not hold up.",
		Example: "  racedesk brief --out brief.md racedesk-out\n  racedesk brief --cluster 12 --mask --analyst ./ask.sh",
		Args:    cobra.MaximumNArgs(1),
		RunE:    job.run,
	}
	flags := job.cmd.Flags()
	flags.StringVar(&job.cluster, "cluster", "", "the `ID` of a cluster on the server")
	flags.StringVar(&job.document, "document", "", "make a brief of the design document in this `FILE`, in place of a conflict")
	flags.StringVar(&job.finding, "finding", "", "take the finding with this `TEXT` in its title or its fingerprint (default: the first)")
	flags.StringVar(&job.after, "after", "", "ask whether the repaired code at this `REV` rules out the earlier diagnoses")
	flags.StringArrayVar(&job.earlier, "earlier", nil, "with --after, a `FILE` with a diagnosis from before the repair")
	flags.StringArrayVar(&job.sources, "source", nil, "a further `FILE` to show whole")
	flags.StringVar(&job.out, "out", "", "write the brief to this `FILE`")
	flags.BoolVar(&job.mask, "mask", false, "replace the project's words, drop comments and strings, and unmask answers")
	flags.StringVar(&job.keyFile, "key", "", "the `FILE` that keeps the masking key (default: in your configuration folder)")
	flags.StringArrayVar(&job.analysts, "analyst", nil, "a shell `COMMAND` that reads the brief and prints an answer; may be repeated")
	flags.StringArrayVar(&job.answers, "answer", nil, "a `FILE` with an answer to the brief; may be repeated")
	flags.DurationVar(&job.timeout, "timeout", 15*time.Minute, "how long each analyst may take")
	return job.cmd
}

func (j *briefJob) checkUsage(args []string) error {
	switch hasCluster, hasDocument := j.cluster != "", j.document != ""; {
	case len(args) == 1 && (hasCluster || hasDocument), len(args) == 0 && hasCluster == hasDocument:
		return errors.New("name one of a log, a folder that run wrote, --cluster ID and --document FILE")
	case hasDocument && j.mask:
		return errors.New("--mask cannot hide what a document says: it is for code")
	case hasDocument && (j.after != "" || j.sources != nil):
		return errors.New("--after and --source are for code, not for --document")
	case j.finding != "" && len(args) == 0:
		return errors.New("--finding picks one finding of a log")
	case j.earlier != nil && j.after == "":
		return errors.New("--earlier needs --after")
	case j.keyFile != "" && !j.mask:
		return errors.New("--key needs --mask")
	}
	return nil
}

func (j *briefJob) run(cmd *cobra.Command, args []string) (err error) {
	if err = j.checkUsage(args); err != nil {
		return err
	}
	ctx, stop := interruptible(cmd)
	defer stop()
	root := "."
	if repo, _ := git.Open(ctx, root); repo != nil {
		root = repo.Root
	}
	project, err := policy.Read(root)
	if err != nil {
		return err
	}
	if j.redactor, err = redact.New(project.Redact, redact.EnvSecrets(os.Environ())); err != nil {
		return err
	}
	if j.document != "" {
		err = j.briefDocument()
	} else {
		err = j.briefCode(ctx, args)
	}
	if err != nil {
		return err
	}
	asked := len(j.analysts)+len(j.answers) > 0
	if j.out != "" {
		err = os.WriteFile(j.out, []byte(j.sent), 0o644)
	} else if !asked {
		_, err = fmt.Fprint(cmd.OutOrStdout(), j.sent)
	}
	if err == nil && j.server != nil {
		if j.stored.ID, err = j.server.AddBrief(ctx, j.stored); err != nil && !asked {
			j.warn("the brief is not stored, so the cluster's page cannot take an answer to it: %v", err)
			return nil
		}
	}
	if err != nil || !asked {
		return err
	}
	return j.diagnose(ctx)
}

func (j *briefJob) warn(format string, args ...any) {
	j.cmd.PrintErrln("racedesk:", printable.Text(fmt.Sprintf(format, args...)))
}

func (j *briefJob) briefDocument() error {
	text, err := brief.ReadText(j.document)
	j.sent = brief.Document(filepath.Base(j.document), j.redactor.String(text))
	j.stored.Text = j.sent
	return err
}

// write renders the material, with a key that is saved before the brief can leave.
func (j *briefJob) write(material *brief.Material) (err error) {
	j.stored.Commit, j.stored.Text = material.Commit, material.Markdown(nil)
	if j.sent = j.stored.Text; !j.mask {
		return nil
	}
	if j.keyFile == "" {
		if j.keyFile, err = brief.DefaultKeyFile(); err != nil {
			return err
		}
	}
	if j.key, err = brief.LoadKey(j.keyFile); err != nil {
		return err
	}
	if len(j.key.Originals) == 0 && j.answers != nil {
		return fmt.Errorf("there is no masking key in %s: name the one that masked the brief with --key", j.keyFile)
	}
	j.sent = material.Markdown(j.key)
	j.warn("the masking key is in %s: keep it here", j.keyFile)
	return j.key.Save(j.keyFile)
}

// diagnose goes on after an answer that fails, so that the others are not lost.
func (j *briefJob) diagnose(ctx context.Context) error {
	var accepted []diagnosis.Diagnosis
	var status exitStatus
	take := func(analyst, answer string, err error) {
		var d diagnosis.Diagnosis
		if err == nil {
			d, err = j.check(ctx, analyst, j.key.Unmask(answer))
		}
		if _, refused := errors.AsType[diagnosis.Problems](err); refused {
			j.warn("the answer of %s does not hold up:\n%v", analyst, err)
			status = max(status, exitFailed)
		} else if err != nil {
			j.warn("%s: %v", analyst, err)
			status = exitTrouble
		} else {
			accepted = append(accepted, d)
		}
	}
	for _, file := range j.answers {
		answer, err := brief.ReadText(file)
		take(filepath.Base(file), answer, err)
	}
	for _, command := range j.analysts {
		name, before := printable.Line(j.redactor.String(command)), len(accepted)
		j.warn("asking %s", name)
		answer, err := brief.Ask(ctx, command, j.sent, j.timeout)
		if take(name, answer, err); len(accepted) == before && answer != "" {
			j.keep(answer)
		}
	}
	if len(accepted) > 0 {
		if _, err := fmt.Fprint(j.cmd.OutOrStdout(), printable.Text(diagnosis.Report(accepted))); err != nil {
			return err
		}
	}
	if status != 0 {
		return status
	}
	return nil
}

func (j *briefJob) check(ctx context.Context, analyst, answer string) (diagnosis.Diagnosis, error) {
	d, err := diagnosis.New(j.stored, analyst, answer, time.Now())
	if err != nil || j.server == nil {
		return d, err
	}
	if d, err = j.server.AddDiagnosis(ctx, d); err == nil {
		j.warn("stored as diagnosis %s of cluster %s", d.ID, d.Cluster)
	}
	return d, err
}

// keep saves an answer that was not taken, since asking again may be slow and cost money.
func (j *briefJob) keep(answer string) {
	file, err := os.CreateTemp("", "racedesk-answer-*.md")
	if err == nil {
		_, err = file.WriteString(answer)
		err = errors.Join(err, file.Close())
	}
	if err != nil {
		j.warn("cannot keep the answer: %v\n%s", err, answer)
		return
	}
	j.warn("the answer is kept in %s: correct it, and give it with --answer", file.Name())
}
