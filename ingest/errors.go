package ingest

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"

	"github.com/racedesk/racedesk/internal/system/admit"
)

// Refusal says why an upload cannot be taken as it is. Nothing of it has been stored.
type Refusal struct {
	// Status is the HTTP status that fits.
	Status  int
	Message string
}

func (r *Refusal) Error() string { return r.Message }

func malformed(format string, args ...any) error {
	return &Refusal{http.StatusBadRequest, fmt.Sprintf(format, args...)}
}

func unusable(format string, args ...any) error {
	return &Refusal{http.StatusUnprocessableEntity, fmt.Sprintf(format, args...)}
}

func tooLarge(format string, args ...any) error {
	return &Refusal{http.StatusRequestEntityTooLarge, fmt.Sprintf(format, args...)}
}

// blame makes a failure to read into a refusal that names what was being read.
// A failure of the server's own disk or capacity stays as it is.
func blame(what string, err error) error {
	if refusal, ok := errors.AsType[*Refusal](err); ok {
		return refusal
	}
	if _, disk := errors.AsType[*fs.PathError](err); disk || err == nil || errors.Is(err, admit.ErrBusy) || errors.Is(err, context.Canceled) {
		return err
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return &Refusal{http.StatusRequestTimeout, "the upload stalled, or came too slowly, before its end"}
	}
	return malformed("%s is damaged or cut off: %v", what, err)
}
