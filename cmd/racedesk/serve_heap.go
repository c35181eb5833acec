package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

const heapHeadroom = 16 << 20

// paceCollector lets the heap grow by heapHeadroom between collections, or by a quarter if that is
// more. Go's default of doubling collects a small heap all the time, and doubles the cost of a large upload.
func paceCollector() {
	if os.Getenv("GOGC") != "" {
		return
	}
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(int(min(400, max(25, 100*heapHeadroom/max(1, live[0].Value.Uint64())))))
	// The next collection finds this object unused, and so calls again.
	runtime.AddCleanup(new(*int), func(struct{}) { paceCollector() }, struct{}{})
}
