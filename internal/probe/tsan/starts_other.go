//go:build !linux

package tsan

import (
	"context"

	"github.com/racedesk/racedesk/internal/probe"
)

const watchesStarts = false

// startWatcher sees nothing: only on Linux does the runtime give a sign as it starts.
type startWatcher struct{}

func watchStarts(context.Context, *probe.Job) *startWatcher { return &startWatcher{} }

func (*startWatcher) stop() (map[int]*sighting, []int) { return nil, nil }
func (*startWatcher) leftAlone(string) bool            { return false }
func (*startWatcher) release()                         {}
