package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/racedesk/racedesk/internal/job/client"
	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/internal/system/atomicfile"
	"github.com/racedesk/racedesk/internal/text/plural"
)

func newBackupCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "backup FILE", Short: "Save a server's database and logs in one file",
		Long: "Saves the database and the logs as of one moment, in FILE or, for -, to standard output.\n" +
			"It works through a running server with the admin token, or on the folder of a stopped one.\n" +
			"FILE is replaced only by a backup that is whole. If the server has lost logs or has damaged records,\n" +
			"what there is goes to FILE.incomplete, and the exit status is 3.",
		Args: cobra.ExactArgs(1),
	}
	onFolderOrServer(cmd,
		func(dir string, args []string) error {
			if holds(dir, args[0]) {
				return fmt.Errorf("%s is in the data folder, and would be lost with it: name a file elsewhere", args[0])
			}
			return saveBackup(cmd, args[0], func(ctx context.Context, out io.Writer) error { return store.Backup(ctx, dir, out) })
		},
		func(server *client.Client, args []string) error { return saveBackup(cmd, args[0], server.Backup) })
	return cmd
}

// holds reports whether a file is directly in a folder.
func holds(dir, file string) bool {
	folder, err := os.Stat(dir)
	parent, failure := os.Stat(filepath.Dir(file))
	return file != "-" && err == nil && failure == nil && os.SameFile(folder, parent)
}

type backupSource func(context.Context, io.Writer) error

func saveBackup(cmd *cobra.Command, path string, source backupSource) (err error) {
	ctx, stop := interruptible(cmd)
	defer stop()
	var summary store.BackupSummary
	if path == "-" {
		path = "standard output"
		if info, err := os.Stdout.Stat(); err == nil && isTerminal(info) {
			return errors.New("standard output is a terminal: name a file, or redirect it")
		}
		summary, err = source.copyVerified(ctx, cmd.OutOrStdout())
	} else {
		summary, path, err = source.saveAs(ctx, path)
	}
	if err != nil {
		return err
	}
	cmd.PrintErrf("racedesk: saved the database and %s to %s\n", plural.Count(summary.Logs, "log"), path)
	if summary.LostLogs > 0 {
		cmd.PrintErrf("racedesk: the backup is incomplete: %d more logs are missing or damaged in the data folder, and 'racedesk check' names them\n", summary.LostLogs)
	}
	if summary.Problems > 0 {
		cmd.PrintErrf("racedesk: the backup is incomplete: the database has %s, which 'racedesk check' names\n", plural.Count(summary.Problems, "problem"))
	}
	if !summary.Sound() {
		return exitIncomplete
	}
	return nil
}

func isTerminal(info fs.FileInfo) bool {
	null, err := os.Stat(os.DevNull)
	return info.Mode()&fs.ModeCharDevice != 0 && (err != nil || !os.SameFile(info, null))
}

// copyVerified reads the backup as it passes, because a proxy may end a broken answer as if it were whole.
func (source backupSource) copyVerified(ctx context.Context, out io.Writer) (summary store.BackupSummary, err error) {
	passing, copied := io.Pipe()
	verified := make(chan error)
	go func() {
		var err error
		summary, err = store.VerifyBackup(passing)
		passing.CloseWithError(err)
		verified <- err
	}()
	err = source(ctx, io.MultiWriter(out, copied))
	_ = copied.Close()
	err = cmp.Or(err, <-verified)
	if ctx.Err() != nil {
		err = errors.New("the backup was interrupted")
	}
	return summary, err
}

// saveAs returns the path that the backup was given.
func (source backupSource) saveAs(ctx context.Context, path string) (summary store.BackupSummary, saved string, err error) {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return summary, "", fmt.Errorf("%s is not a regular file: name one, or - for standard output", path)
	}
	file, release, err := createPartial(path)
	if err != nil {
		return summary, "", fmt.Errorf("cannot write %s: %w", path, errors.Unwrap(err))
	}
	defer release()
	summary, err = source.copyVerified(ctx, file)
	if err := cmp.Or(err, file.Sync(), file.Close()); err != nil {
		return summary, "", err
	}
	if !summary.Sound() {
		// The earlier backup may hold the only copy of what is lost.
		path += ".incomplete"
	}
	if err := os.Rename(file.Name(), path); err != nil {
		return summary, "", err
	}
	// Not every file system can sync a folder.
	_ = atomicfile.Sync(filepath.Dir(path))
	return summary, path, nil
}
