//go:build !linux

package tsan

import (
	"context"

	"github.com/racedesk/racedesk/internal/job/probe"
)

const watchesStarts = false

// startWatcher sees nothing: only on Linux does the runtime give a sign as it starts.
type startWatcher struct{}

func watchStarts(context.Context, *probe.Job) *startWatcher { return &startWatcher{} }

func (*startWatcher) stop() (map[int]*sighting, []int) { return nil, nil }
func (*startWatcher) leftAlone(string) bool            { return false }
func (*startWatcher) release()                         {}

func (*tsanProbe) installHook(context.Context) (remove func()) { return func() {} }

// useWatcher sees nothing either.
type useWatcher struct{}

func watchUses(context.Context, *probe.Job) *useWatcher { return &useWatcher{} }

func (*useWatcher) finish()                          {}
func (*useWatcher) files() (map[string]string, bool) { return nil, false }
func (*useWatcher) sawRunning(string) bool           { return false }
func (*useWatcher) release()                         {}
