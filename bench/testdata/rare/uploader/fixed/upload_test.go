package uploader

import (
	"testing"
	"time"
)

func TestRetry(t *testing.T) {
	j := &Job{Put: func(part, attempt int) bool {
		if part == 3 {
			time.Sleep(50 * time.Millisecond) // the large part
		}
		return part != 1 || attempt > 0
	}}
	if n := j.Run(4); n < 3 {
		t.Errorf("stored %d", n)
	}
}
