package admit

import (
	"context"
	"runtime"
)

// The largest work, in bytes of text, that a lane takes.
const (
	SmallSize  = 1 << 20
	MediumSize = 32 << 20
)

// fileWeight is the length of text that takes as long as opening and syncing one more file.
const fileWeight = 64 << 10

// Lanes sort work by size, so that none waits behind work that is far larger.
type Lanes struct{ Small, Medium, Large *Limiter }

// LaneWidths returns how much medium and large work this machine's cores should do at once.
func LaneWidths() (medium, large int) {
	cores := runtime.GOMAXPROCS(0)
	return max(2, cores/2), max(1, cores/4)
}

// Enter takes a place in the lane for that much text in that many files.
func (l Lanes) Enter(ctx context.Context, bytes int64, files int) (leave func(), err error) {
	switch weight := bytes + int64(files)*fileWeight; {
	case weight <= SmallSize:
		return l.Small.Enter(ctx)
	case weight <= MediumSize:
		return l.Medium.Enter(ctx)
	default:
		return l.Large.Enter(ctx)
	}
}
