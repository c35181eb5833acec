package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime/debug"
	"time"

	"github.com/spf13/cobra"

	"github.com/racedesk/racedesk/internal/checkout/declarations"
	"github.com/racedesk/racedesk/internal/checkout/explain"
	"github.com/racedesk/racedesk/internal/text/printable"
	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/views/listing"
)

var parseFormats = map[string]func(io.Writer) listing.Writer{
	"text": listing.NewText,
	"json": listing.NewJSON,
	"sarif": func(out io.Writer) listing.Writer {
		return listing.NewSARIF(out, currentCheckout(context.Background()))
	},
}

func newParseCommand() *cobra.Command {
	var format, source string
	cmd := &cobra.Command{
		Use:   "parse [flags] FILE...",
		Short: "Show the conflicts in logs, with no server",
		Long: "Reads Go race, ThreadSanitizer, Loom, Helgrind, DRD and Miri output from each FILE (- is standard input).\n" +
			"It exits 0 whenever it could read, whatever it found: use run or upload for a verdict.",
		Example: "  go test -race ./... 2>&1 | racedesk parse -",
		RunE: func(cmd *cobra.Command, paths []string) error {
			newWriter, ok := parseFormats[format]
			if !ok {
				return fmt.Errorf("unknown format %q: use text, json or sarif", format)
			}
			if len(paths) == 0 {
				return errors.New("name a log, or - for standard input")
			}
			out := newWriter(cmd.OutOrStdout())
			if !cmd.Flags().Changed("source") {
				collectSparingly()
				return parseLogs(cmd.InOrStdin(), paths, out)
			}
			root, err := sourceFolder(source)
			if err != nil {
				return err
			}
			redactor, err := redactorOf(root)
			if err != nil {
				return err
			}
			return parseLogs(cmd.InOrStdin(), paths, &explaining{
				Writer: out, cmd: cmd, explainer: explain.New(explain.Source{Root: root, Redactor: redactor}), names: declarations.In(root),
				told: map[[2]string]bool{},
			})
		},
	}
	cmd.Flags().StringVar(&format, "format", "text", "text, json or sarif")
	cmd.Flags().StringVar(&source, "source", "", "the checkout in `DIR` that the logs were made from, to name what raced and under which locks")
	return cmd
}

func sourceFolder(dir string) (string, error) {
	folder, err := os.OpenRoot(dir)
	if err != nil {
		return "", fmt.Errorf("--source needs the folder of a checkout: %w", err)
	}
	_ = folder.Close()
	return filepath.Abs(dir)
}

// explaining adds what the source says to each conflict on its way out.
type explaining struct {
	listing.Writer
	cmd       *cobra.Command
	explainer *explain.Explainer
	names     *declarations.Finder
	// told has each log with the files that were said to have changed since.
	told map[[2]string]bool
}

func (w *explaining) Conflict(log string, conflict parsers.Conflict) error {
	var written time.Time
	if info, err := os.Stat(log); log != "-" && err == nil && info.Mode().IsRegular() {
		written = info.ModTime()
	}
	file := w.explainer.Outdated(w.cmd.Context(), conflict, written)
	if file == "" {
		return w.Writer.Conflict(log, w.explainer.Explain(w.cmd.Context(), w.names.Name(conflict)))
	}
	if !w.told[[2]string{log, file}] {
		w.told[[2]string{log, file}] = true
		w.cmd.PrintErrf("racedesk: %s has changed since %s was made, so the races in it are not explained: run the tests again, or check out what they ran on\n",
			printable.Line(file), printable.Line(log))
	}
	return w.Writer.Conflict(log, conflict)
}

// collectSparingly trades memory for time, up to a limit: parsing keeps little, and throws much away.
func collectSparingly() {
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		debug.SetGCPercent(400)
		debug.SetMemoryLimit(56 << 20)
	}
}

// parseLogs shows what it can read of every log. If that is nothing, it shows no count of zero.
func parseLogs(stdin io.Reader, paths []string, out listing.Writer) error {
	var failures []error
	found := 0
	for _, path := range paths {
		conflicts, err := scanLog(stdin, path, out)
		found, failures = found+conflicts, append(failures, err)
	}
	err := errors.Join(failures...)
	if err != nil && found == 0 {
		return err
	}
	return errors.Join(err, out.Close())
}

func scanLog(stdin io.Reader, path string, out listing.Writer) (conflicts int, err error) {
	log, err := openOrStdin(stdin, path)
	if err != nil {
		return 0, err
	}
	defer func() { _ = log.Close() }()
	if conflicts, err = listing.Scan(path, log, out); err != nil {
		err = fmt.Errorf("%s: %w", path, err)
	}
	return conflicts, err
}
