package client

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httptrace"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/racedesk/racedesk/internal/test/testenv"
	"github.com/racedesk/racedesk/internal/test/testenv/fuzzing"
	"github.com/racedesk/racedesk/triage"
)

func TestBackoffGrowsWithJitterAndObeysRetryAfter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for _, asked := range []time.Duration{0, 30 * time.Second} {
			firsts := map[time.Duration]bool{}
			for range 20 {
				var waits []time.Duration
				client := Client{Retries: DefaultRetries, firstWait: firstWait, OnRetry: func(_ error, wait time.Duration) { waits = append(waits, wait) }}
				_ = client.retry(t.Context(), func() error { return &Error{Status: http.StatusTooManyRequests, retryAfter: asked} })
				for i, wait := range waits {
					if wait < asked || asked == 0 && i > 0 && wait <= waits[i-1] || len(waits) != DefaultRetries {
						t.Fatalf("asked for %s, it waited %v", asked, waits)
					}
				}
				firsts[waits[0]] = true
			}
			if len(firsts) < 10 {
				t.Errorf("asked for %s, the jobs come back together: %v", asked, firsts)
			}
		}
	})
}

func FuzzRetryAfter(f *testing.F) {
	known := map[string]time.Duration{
		"7": 7 * time.Second, "86400": longestWait, "-9223372036854775807": 0, "soon": 0,
		"Fri, 25 Dec 2026 09:00:12 GMT": 12 * time.Second, "Thu, 24 Dec 2026 09:00:00 GMT": 0,
	}
	var seeds []string
	for value := range known {
		seeds = append(seeds, value)
	}
	slices.Sort(seeds)
	fuzzing.Run(f, seeds, func(t *testing.T, value string) {
		got := retryAfter(http.Header{"Retry-After": {value}, "Date": {"Fri, 25 Dec 2026 09:00:00 GMT"}})
		if want, found := known[value]; found && got != want || got < 0 || got > longestWait {
			t.Errorf("waits %s", got)
		}
	})
}

func clientOf(t *testing.T, handler http.HandlerFunc) *Client {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	client, err := newClient(server.URL, "token")
	if err != nil {
		t.Fatal(err)
	}
	client.firstWait = time.Millisecond
	return client
}

func TestStalledServerTimesOut(t *testing.T) {
	testenv.SkipIfShort(t, "waits for real timeouts")
	dir := t.TempDir()
	testenv.WriteFiles(t, dir, map[string]string{"small": "ok\n", "large": strings.Repeat("more than a socket holds\n", 1<<20)})
	for name, test := range map[string]struct {
		file       string
		beforeHang func(http.ResponseWriter, *http.Request)
	}{
		"in the body":       {"large", func(_ http.ResponseWriter, r *http.Request) { _, _ = r.Body.Read(make([]byte, 1)) }},
		"before the answer": {"small", func(_ http.ResponseWriter, r *http.Request) { _, _ = io.Copy(io.Discard, r.Body) }},
		"in the answer": {"small", func(w http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
			_, _ = io.WriteString(w, `{"id": "1", "result": "passed"`)
			_ = http.NewResponseController(w).Flush()
		}},
	} {
		t.Run(name, func(t *testing.T) {
			client, retries := clientOf(t, func(w http.ResponseWriter, r *http.Request) {
				test.beforeHang(w, r)
				<-t.Context().Done()
			}), 0
			client.stallTimeout, client.OnRetry = 50*time.Millisecond, func(error, time.Duration) { retries++ }
			_, err := client.Upload(t.Context(), Upload{Project: "acme/shop", Paths: []string{filepath.Join(dir, test.file)}})
			if !errors.Is(err, errStalled) || retries != 1 {
				t.Errorf("after %d retries: %v", retries, err)
			}
		})
	}
}

func TestSlowUploadIsNotAStall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const size = 100 * slowestWork
		err := new(Client).watched(t.Context(), firstStallTimeout, func(ctx context.Context, watch *watchdog) error {
			body := &watchedBody{ReadCloser: io.NopCloser(strings.NewReader(strings.Repeat("x", size))), watchdog: watch}
			for err := error(nil); err == nil; _, err = body.Read(make([]byte, slowestWork)) {
				time.Sleep(firstStallTimeout - time.Second)
			}
			time.Sleep(100 * time.Second)
			return ctx.Err()
		})
		if err != nil {
			t.Error(err)
		}
	})
}

func TestAdmittedUploadGetsALongerTimeout(t *testing.T) {
	for _, admitted := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			client := Client{stallTimeout: firstStallTimeout}
			err := client.watched(t.Context(), firstStallTimeout, func(ctx context.Context, watch *watchdog) error {
				_, _ = io.Copy(io.Discard, &watchedBody{ReadCloser: io.NopCloser(strings.NewReader("ok")), watchdog: watch})
				if admitted {
					httptrace.ContextClientTrace(ctx).Got100Continue()
				}
				time.Sleep(2 * time.Minute)
				return ctx.Err()
			})
			if errors.Is(err, errStalled) == admitted {
				t.Errorf("admitted = %t: %v", admitted, err)
			}
		})
	}
}

func TestAwaitCommitSurvivesOutageAndRejectsOtherServers(t *testing.T) {
	var requests atomic.Int32
	client := clientOf(t, func(w http.ResponseWriter, _ *http.Request) {
		switch n := requests.Add(1); {
		case n <= 2*DefaultRetries:
			w.WriteHeader(http.StatusBadGateway)
		case n == 2*DefaultRetries+1:
			_, _ = io.WriteString(w, `{"commit": "3f9d0b2", "result": "failed"}`)
		default:
			_, _ = io.WriteString(w, `{"result": "passed"}`)
		}
	})
	if got, err := client.AwaitCommit(t.Context(), "acme/shop", "3f9d0b2", time.Hour, nil); err != nil || got.Result != triage.Failed {
		t.Errorf("%+v, %v", got, err)
	}
	if got, err := client.AwaitCommit(t.Context(), "acme/shop", "3f9d0b2", time.Hour, nil); err == nil {
		t.Errorf("%+v", got)
	}
}
