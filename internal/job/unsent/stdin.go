// Package unsent handles failed uploads: it saves standard input for a retry, gives a local verdict, and builds the retry command.
package unsent

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/racedesk/racedesk/internal/evidence"
	"github.com/racedesk/racedesk/internal/text/redact"
	"github.com/racedesk/racedesk/parsers"
)

// folder is where standard input is kept, below the current folder, so that a CI step can make an artifact of it.
const folder = "racedesk-unsent"

// Stdin is standard input in a file that only its owner can read.
type Stdin struct {
	Path     string
	Redacted bool
	scratch  string
}

// SaveStdin reads to the end of the input, or until the context ends. After an error it gives what it could save, if anything.
func SaveStdin(ctx context.Context, input io.Reader) (*Stdin, error) {
	scratch, err := os.MkdirTemp("", "racedesk-upload-")
	if err != nil {
		return nil, fmt.Errorf("cannot save standard input: %w", err)
	}
	// Nothing wakes a read of standard input, so it is left behind in a goroutine.
	piped, pipe := io.Pipe()
	defer func() { _ = piped.Close() }()
	go func() {
		_, err := io.Copy(pipe, input)
		pipe.CloseWithError(err)
	}()
	defer context.AfterFunc(ctx, func() { pipe.CloseWithError(context.Cause(ctx)) })()

	saved := &Stdin{Path: filepath.Join(scratch, evidence.LogFile), scratch: scratch}
	err = writePrivate(saved.Path, func(w io.Writer) error {
		_, err := io.Copy(w, piped)
		return err
	})
	if err != nil {
		err = fmt.Errorf("standard input was not read to its end: %w", err)
	}
	return saved, err
}

func writePrivate(path string, write func(io.Writer) error) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(write(file), file.Close())
}

// Empty reports whether nothing came.
func (s *Stdin) Empty() bool {
	info, err := os.Stat(s.Path)
	return err != nil || info.Size() == 0
}

// Redact replaces a log by its redacted text, and leaves anything else, such as an archive, as it came. Done before
// the first try, it makes a later upload of the kept file a repeat, should only the server's answer have been lost.
func (s *Stdin) Redact(redactor *redact.Redactor) {
	raw, err := os.Open(s.Path)
	if err != nil {
		return
	}
	clean := s.Path + ".redacted"
	err = writePrivate(clean, func(w io.Writer) error {
		text, err := parsers.Decode(raw)
		if err != nil {
			return err
		}
		redacted := redactor.Writer(w)
		_, err = io.Copy(redacted, text)
		return errors.Join(err, redacted.Close(), text.Close())
	})
	if s.Redacted = errors.Join(err, raw.Close()) == nil && os.Rename(clean, s.Path) == nil; !s.Redacted {
		_ = os.Remove(clean)
	}
}

// Keep moves the file to where CI can find it. One that is not redacted, or cannot be moved, stays where it is.
func (s *Stdin) Keep() {
	if !s.Redacted {
		return
	}
	if path, err := copyToFolder(s.Path); err == nil {
		s.Discard()
		s.Path = path
	}
}

func copyToFolder(path string) (string, error) {
	source, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer func() { _ = source.Close() }()
	if err := os.Mkdir(folder, 0o700); err == nil {
		_ = os.WriteFile(filepath.Join(folder, ".gitignore"), []byte("*\n"), 0o600)
	} else if !errors.Is(err, fs.ErrExist) {
		return "", err
	}
	kept, err := os.CreateTemp(folder, "stdin-*.log")
	if err != nil {
		return "", err
	}
	_, err = io.Copy(kept, source)
	if err = errors.Join(err, kept.Sync(), kept.Close()); err != nil {
		_ = os.Remove(kept.Name())
	}
	return kept.Name(), err
}

// Discard removes the temporary file.
func (s *Stdin) Discard() { _ = os.RemoveAll(s.scratch) }
