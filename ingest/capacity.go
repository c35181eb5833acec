package ingest

import (
	"runtime"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/racedesk/racedesk/internal/system/admit"
)

const (
	// maxReceiving is high, since an upload that is being received costs little, and may be slow.
	maxReceiving = 256
	maxQueued    = 512
	// maxPiped is for uploads that last as long as their jobs, of which a matrix has hundreds.
	maxPiped    = 512
	maxAdmitted = maxReceiving + maxPiped
	// An upload that has not been sent yet is cheap to send again, and one that has been is not.
	receiveTimeout = 10 * time.Second
	workTimeout    = 2 * time.Minute

	// sharedScratch must exceed what one upload can need: an archive, its contents, and one layer between.
	sharedScratch = 4 << 30
	sharedWindows = 128 << 20
)

// capacity bounds the memory and the scratch space of all uploads together.
type capacity struct {
	receiving, piped *admit.Limiter
	// working is held from the end of an upload's body until it is filed, as its conflicts are.
	working admit.Lanes
	// parsing leaves a parser for each core to the small uploads, whose other places wait for the disk.
	parsing *admit.Limiter
	// windows counts the bytes that zstd decoders hold.
	windows *admit.Limiter
	scratch *semaphore.Weighted
}

func newCapacity() capacity {
	cores := runtime.GOMAXPROCS(0)
	medium, large := admit.LaneWidths()
	return capacity{
		receiving: admit.NewLimiter("other uploads", maxReceiving, maxQueued, receiveTimeout),
		piped:     admit.NewLimiter("other uploads from a pipe", maxPiped, maxQueued/2, receiveTimeout),
		working: admit.Lanes{
			Small:  admit.NewLimiter("other uploads", maxGroup, maxAdmitted, workTimeout),
			Medium: admit.NewLimiter("other uploads", medium, maxAdmitted, workTimeout),
			Large:  admit.NewLimiter("other large uploads", large, maxReceiving/4, workTimeout),
		},
		parsing: admit.NewLimiter("other uploads", cores+medium+large, maxReceiving, workTimeout),
		windows: admit.NewLimiter("other uploads in zstd", sharedWindows, maxReceiving, receiveTimeout),
		scratch: semaphore.NewWeighted(sharedScratch),
	}
}

func (c *capacity) entrance(upload Upload) *admit.Limiter {
	if upload.Piped {
		return c.piped
	}
	return c.receiving
}
