package github

import (
	"errors"
	"net/http"
	"net/url"
	"testing"
	"time"
)

func TestWritesAreRateLimited(t *testing.T) {
	base := &url.URL{Scheme: "http", Host: "127.0.0.1", Path: "/"}
	start := time.Now()
	now, g := start, newGuard(base, new(failures))
	g.now = func() time.Time { return now }
	sentAt := map[time.Duration]int{}
	for range 510 {
		if limit, held := errors.AsType[*Error](g.admit(&http.Request{Method: http.MethodPost, URL: base})); held {
			now = limit.RetryAt
		} else {
			sentAt[now.Sub(start)]++
		}
	}
	if sentAt[0] != 80 || sentAt[5*time.Minute] != 80 || sentAt[6*time.Minute] != 20 || sentAt[time.Hour] == 0 {
		t.Errorf("writes by time: %v", sentAt)
	}
}
