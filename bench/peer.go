package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"time"

	"github.com/maruel/panicparse/v2/stack"
)

// panicparse gives the peer its best case: the reports are cut out of the log and in memory before
// the clock starts, and its options that read source files are off.
func panicparse(path string, want int) side {
	return func() (time.Duration, error) {
		// Its garbage would otherwise be collected while the next side is timed.
		defer debug.FreeOSMemory()
		log, err := os.ReadFile(path)
		if err != nil {
			return 0, err
		}
		reports := cutReports(log)
		began, read := time.Now(), 0
		for _, report := range reports {
			snapshot, _, err := stack.ScanSnapshot(bytes.NewReader(report), io.Discard, &stack.Opts{})
			if err != nil && !errors.Is(err, io.EOF) {
				return 0, fmt.Errorf("panicparse: %w", err)
			}
			if snapshot != nil && snapshot.IsRace() && len(snapshot.Goroutines) == 2 {
				read++
			}
		}
		if read != want {
			return 0, fmt.Errorf("panicparse read %d of %d reports", read, want)
		}
		return time.Since(began), nil
	}
}

func cutReports(log []byte) (reports [][]byte) {
	rule := []byte("==================\n")
	for {
		start := bytes.Index(log, rule)
		if start < 0 {
			return reports
		}
		end := start + len(rule) + bytes.Index(log[start+len(rule):], rule) + len(rule)
		reports, log = append(reports, log[start:end]), log[end:]
	}
}
