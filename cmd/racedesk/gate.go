package main

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/racedesk/racedesk/internal/evidence"
	"github.com/racedesk/racedesk/internal/job/binaries"
	"github.com/racedesk/racedesk/internal/text/printable"
	"github.com/racedesk/racedesk/triage"
	"github.com/racedesk/racedesk/views"
)

func newGateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "gate DIR",
		Short: "Check a run's folder again, or a release binary, and exit with the verdict",
		Long: "Works out the verdict of a folder written by 'racedesk run' again, and checks its record against its log.\n" +
			"It changes nothing in the folder. Exits 0 for passed, 1 for failed and 3 for incomplete.",
		Example: "  racedesk gate racedesk-out\n  racedesk gate --release dist/server",
	}
	releases := cmd.Flags().StringArray("release", nil, "fail if this `BINARY` carries a sanitizer runtime (may be repeated)")
	allowAttested := cmd.Flags().Bool("allow-attested", false, "take the word of another script's record that the build was instrumented")
	packet := cmd.Flags().Bool("packet", false, "print the packet, in Markdown, in place of the summary")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) > 1 || len(args)+len(*releases) == 0 {
			return errors.New("gate takes one run's folder, or --release BINARY (see 'racedesk gate --help')")
		}
		result, err := gateReleases(cmd.OutOrStdout(), *releases)
		if err != nil {
			return err
		}
		if len(args) == 0 {
			return exitWith(result)
		}
		loaded, err := evidence.Load(args[0])
		if err != nil {
			return err
		}
		loaded.AllowAttested, loaded.Now = *allowAttested, time.Now()
		verdict, render := triage.Decide(loaded), func(w io.Writer, v triage.Verdict) error { return views.Summary(w, v, args[0]) }
		if *packet {
			render = views.Packet
		}
		if err := render(cmd.OutOrStdout(), verdict); err != nil {
			return err
		}
		return exitWith(triage.Worse(result, verdict.Result))
	}
	return cmd
}

func gateReleases(out io.Writer, paths []string) (triage.Result, error) {
	result := triage.Passed
	for _, path := range paths {
		runtimes, err := binaries.Sanitizers(path)
		if err != nil {
			return triage.Incomplete, err
		}
		line := "passed: " + path + " carries no sanitizer runtime"
		if len(runtimes) > 0 {
			result = triage.Failed
			line = fmt.Sprintf("failed: %s carries a sanitizer runtime (%s). Build the release without -race and -fsanitize.",
				path, strings.Join(runtimes, ", "))
		}
		if _, err := fmt.Fprintln(out, printable.Line(line)); err != nil {
			return triage.Incomplete, err
		}
	}
	return result, nil
}
