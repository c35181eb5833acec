package main

import (
	"bytes"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"time"
)

// rounds is how often the sides of a comparison take turns. The median of each counts.
const rounds = 9

// side does its work once, checks the result, and returns the time that the work took.
type side func() (time.Duration, error)

func medians(sides ...side) ([]time.Duration, error) {
	times := make([][]time.Duration, len(sides))
	for range rounds {
		for i, run := range sides {
			took, err := run()
			if err != nil {
				return nil, err
			}
			times[i] = append(times[i], took)
		}
	}
	var middle []time.Duration
	for _, all := range times {
		middle = append(middle, percentile(all, 50))
	}
	return middle, nil
}

func ratio(a, b time.Duration) float64 { return a.Seconds() / b.Seconds() }

func compared(ours, theirs time.Duration) string {
	return fmt.Sprintf("%.0f ms and %.0f ms", milliseconds(ours), milliseconds(theirs))
}

// command is a side whose last line must have that start and end.
func command(start, end string, words ...string) side {
	return func() (time.Duration, error) {
		began := time.Now()
		output, err := exec.Command(words[0], words[1:]...).Output()
		took := time.Since(began)
		lines := slices.Collect(bytes.Lines(append([]byte("\n"), output...)))
		last := strings.TrimSpace(string(lines[len(lines)-1]))
		if err != nil || !strings.HasPrefix(last, start) || !strings.HasSuffix(last, end) {
			return 0, errors.Join(fmt.Errorf("%s ended with %q, and not with %q", words[0], last, start+end), err)
		}
		return took, nil
	}
}
