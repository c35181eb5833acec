package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/racedesk/racedesk/internal/listing"
	"github.com/racedesk/racedesk/parsers"
)

var parseFormats = map[string]func(io.Writer) listing.Writer{
	"text": listing.NewText,
	"json": listing.NewJSON,
	"sarif": func(out io.Writer) listing.Writer {
		return listing.NewSARIF(out, currentCheckout(context.Background()))
	},
}

func newParseCommand() *cobra.Command {
	var format string
	cmd := &cobra.Command{
		Use:   "parse [flags] FILE...",
		Short: "Show the conflicts in logs, with no server",
		Long: "Reads Go race, ThreadSanitizer and Loom output from each FILE (- is standard input).\n" +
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
			return parseLogs(cmd.InOrStdin(), paths, newWriter(cmd.OutOrStdout()))
		},
	}
	cmd.Flags().StringVar(&format, "format", "text", "text, json or sarif")
	return cmd
}

// parseLogs shows what it can read of every log. If that is nothing, it shows no count of zero.
func parseLogs(stdin io.Reader, paths []string, out listing.Writer) error {
	var failures []error
	found := false
	for _, path := range paths {
		summary, err := scanLog(stdin, path, func(conflict parsers.Conflict) error {
			found = true
			return out.Conflict(path, conflict)
		})
		out.Summary(path, summary)
		failures = append(failures, err)
	}
	err := errors.Join(failures...)
	if err != nil && !found {
		return err
	}
	return errors.Join(err, out.Close())
}

func scanLog(stdin io.Reader, path string, emit func(parsers.Conflict) error) (parsers.Summary, error) {
	log := stdin
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return parsers.Summary{}, err
		}
		defer func() { _ = file.Close() }()
		log = file
	}
	summary, err := parsers.Scan(log, emit)
	if err != nil {
		err = fmt.Errorf("%s: %w", path, err)
	}
	return summary, err
}
