package server

import (
	"errors"
	"io/fs"
	"net/http"
	"os"
	"syscall"

	"github.com/labstack/echo/v4"

	"github.com/racedesk/racedesk/internal/store"
)

// diskRetryAfter is in seconds. A client's retries then outlast a few minutes of a full disk.
const diskRetryAfter = "30"

// explainStorage names the cause of a failure of the data folder, without its paths. It returns 0 for any other error.
func explainStorage(c echo.Context, err error) (int, string) {
	if what := store.Damaged(err); what != "" {
		return http.StatusInternalServerError, what + " is damaged on the server: its admin should run 'racedesk check'"
	}
	var cause error
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		cause = failure.Err
	} else if failure, ok := errors.AsType[*os.LinkError](err); ok {
		cause = failure.Err
	}
	errno, ok := errors.AsType[syscall.Errno](cause)
	if !ok {
		return 0, ""
	}
	c.Response().Header().Set(echo.HeaderRetryAfter, diskRetryAfter)
	if errno == syscall.ENOSPC || errno == syscall.EDQUOT {
		return http.StatusInsufficientStorage, "the server's disk is full (" + errno.Error() + "), and nothing was stored"
	}
	return http.StatusServiceUnavailable, "the server cannot use its disk (" + errno.Error() + "), and nothing was stored"
}
