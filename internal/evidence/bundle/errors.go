package bundle

import (
	"context"
	"errors"
	"io/fs"
	"os"

	"github.com/racedesk/racedesk/internal/system/admit"
	"github.com/racedesk/racedesk/internal/text/refusal"
)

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
	return refusal.Malformed.Errorf("%s is damaged or cut off: %v", what, err)
}
