// Command racedesk is the CI client, the server and the dashboard.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/racedesk/racedesk/internal/text/printable"
	"github.com/racedesk/racedesk/internal/text/version"
)

func main() { os.Exit(statusOf(newRootCommand().Execute(), os.Stderr)) }

// statusOf gives the exit status for how a command ended, and prints an error that has a message.
func statusOf(err error, stderr io.Writer) int {
	if err == nil {
		return 0
	}
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	}
	_, _ = fmt.Fprintln(stderr, "racedesk:", printable.Text(err.Error()))
	return int(exitTrouble)
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "racedesk",
		Short: "Turn Go race, ThreadSanitizer and Loom output into evidence",
		Long: "Turns the output of Go's race detector, ThreadSanitizer and Loom into verdicts, clusters and tracked suppressions.\n\n" +
			"Commands that talk to a server read its URL from RACEDESK_SERVER, and a token from RACEDESK_TOKEN.\n" +
			"The exit status is 0 for passed or done, 1 for failed, 3 for incomplete, and 2 if racedesk could not do its work.",
		Example:       "  racedesk run -- go test -race ./...\n  racedesk serve --demo",
		Version:       version.Number,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	// Left to itself, cobra would also take -v for good.
	root.Flags().Bool("version", false, "print the version")
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w (see '%s --help')", err, cmd.CommandPath())
	})
	addCommands(root)
	return root
}

// interruptible gives a context that ends on a signal, for commands that must clean up after one.
func interruptible(cmd *cobra.Command) (context.Context, context.CancelFunc) {
	return signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
}
