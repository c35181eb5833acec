package ingest

import (
	"context"
	"errors"
	"io/fs"
	"os"

	"github.com/racedesk/racedesk/internal/system/admit"
	"github.com/racedesk/racedesk/internal/text/refusal"
)

func malformed(format string, args ...any) error {
	return refusal.Malformed.Errorf(format, args...)
}

func unusable(format string, args ...any) error {
	return refusal.Invalid.Errorf(format, args...)
}

func tooLarge(format string, args ...any) error {
	return refusal.TooLarge.Errorf(format, args...)
}

// blame makes a failure to read into a refusal that names what was being read.
// A failure of the server's own disk or capacity stays as it is.
func blame(what string, err error) error {
	if refused := refusal.From(err); refused != nil {
		return refused
	}
	if _, disk := errors.AsType[*fs.PathError](err); disk || err == nil || errors.Is(err, admit.ErrBusy) || errors.Is(err, context.Canceled) {
		return err
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return refusal.Timeout.Errorf("the upload stalled, or came too slowly, before its end")
	}
	return malformed("%s is damaged or cut off: %v", what, err)
}
