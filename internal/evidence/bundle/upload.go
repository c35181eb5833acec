package bundle

import (
	"io"

	"github.com/racedesk/racedesk/triage"
)

// Upload is one run as it is sent.
type Upload struct {
	// Project is made if it is new, so the caller must have checked the right to that.
	Project string
	// Origin overrides the record, where it is not empty.
	Origin triage.Origin
	// Vouched says that the CI system itself gave Origin. The record's branch, pull request and run
	// are then ignored, even where Origin has none.
	Vouched bool
	// Lost says why the evidence of a run that took place cannot be had. Body is then a log that says so too.
	Lost string
	// Body is a log or an archive, or a form if ContentType says multipart.
	Body        io.Reader
	ContentType string
	// Size is the length of Body, where it is known. One that is too large is then refused unread.
	Size int64
	// Piped says that Body may be the output of a job that is still running, and so may take as long.
	Piped bool
}
