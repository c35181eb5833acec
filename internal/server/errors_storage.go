package server

import (
	"errors"
	"io/fs"
	"os"
	"syscall"

	"github.com/labstack/echo/v4"

	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/internal/text/refusal"
)

// diskRetryAfter is in seconds. A client's retries then outlast a few minutes of a full disk.
const diskRetryAfter = "30"

// explainStorage names the cause of a failure of the data folder, without its paths. It returns nil for any other error.
func explainStorage(c echo.Context, err error) *refusal.Error {
	if what := store.Damaged(err); what != "" {
		return &refusal.Error{Kind: refusal.Internal, Message: what + " is damaged on the server: its admin should run 'racedesk check'"}
	}
	var cause error
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		cause = failure.Err
	} else if failure, ok := errors.AsType[*os.LinkError](err); ok {
		cause = failure.Err
	}
	errno, ok := errors.AsType[syscall.Errno](cause)
	if !ok {
		return nil
	}
	c.Response().Header().Set(echo.HeaderRetryAfter, diskRetryAfter)
	if errno == syscall.ENOSPC || errno == syscall.EDQUOT {
		return &refusal.Error{Kind: refusal.DiskFull, Message: "the server's disk is full (" + errno.Error() + "), and nothing was stored"}
	}
	return &refusal.Error{Kind: refusal.Unavailable, Message: "the server cannot use its disk (" + errno.Error() + "), and nothing was stored"}
}
