package main

import (
	"fmt"
	"slices"
	"time"
)

// figure is one measured number.
type figure struct {
	what  string
	value float64
	// unit follows the number, such as "x" or " ms".
	unit string
	// detail gives what a ratio was made from.
	detail string
}

func (f figure) atMost(limit float64) { f.judge("at most", limit, f.value <= limit) }

func (f figure) atLeast(limit float64) { f.judge("at least", limit, f.value >= limit) }

// show prints a figure that has no target.
func (f figure) show() { f.print("", "") }

func (f figure) judge(relation string, limit float64, met bool) {
	outcome := "MISSED"
	if met {
		outcome = "met"
	}
	f.print(fmt.Sprintf("%s %g%s", relation, limit, f.unit), outcome)
}

func (f figure) print(target, outcome string) {
	fmt.Printf("  %-52s %12s  %-18s %-6s  %s\n", f.what, fmt.Sprintf("%.2f%s", f.value, f.unit), target, outcome, f.detail)
}

// percentile takes p from 0 to 100.
func percentile(times []time.Duration, p int) time.Duration {
	return slices.Sorted(slices.Values(times))[(len(times)-1)*p/100]
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }
