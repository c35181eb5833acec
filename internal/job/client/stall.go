package client

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http/httptrace"
	"sync"
	"time"
)

const (
	// firstStallTimeout is how long a server may neither take nor give a byte.
	firstStallTimeout = 20 * time.Second
	// admittedFactor multiplies that once the server has asked for the body, and so is there. The upload
	// may then wait two minutes for its turn, or lie in the buffers before a slow link.
	admittedFactor = 8
	// slowestWork is the bytes a second at which a server must get through an upload, which may be compressed.
	slowestWork = 32 << 10
	longestWork = 4 * time.Minute
)

// errStalled is a server that holds the connection and does nothing.
var errStalled = errors.New("it does not respond")

// watchdog ends one attempt at a request when it makes no progress.
type watchdog struct {
	mutex   sync.Mutex
	timer   *time.Timer
	timeout time.Duration
	// work is what the server gets on top, once it has the whole body.
	work time.Duration
}

// watched runs an attempt under a watchdog.
func (c *Client) watched(ctx context.Context, timeout time.Duration, attempt func(context.Context, *watchdog) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	w := &watchdog{timer: time.AfterFunc(timeout, func() { cancel(errStalled) }), timeout: timeout}
	defer w.timer.Stop()
	err := attempt(httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{Got100Continue: func() {
		w.restart(admittedFactor*c.stallTimeout, 0)
	}}), w)
	if err != nil && errors.Is(context.Cause(ctx), errStalled) {
		return unreachable{fmt.Errorf("cannot reach %s: %w", c.base, errStalled)}
	}
	return err
}

// restart notes progress. It may raise the time that is allowed, and never lowers it.
func (w *watchdog) restart(timeout, work time.Duration) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.timeout, w.work = max(w.timeout, timeout), max(w.work, work)
	w.timer.Reset(w.timeout + w.work)
}

// watchedBody is a request's body whose reads count as progress.
type watchedBody struct {
	io.ReadCloser
	*watchdog
	sent int64
}

func (b *watchedBody) Read(p []byte) (int, error) {
	// To wait for our own disk is no fault of the server's.
	b.timer.Stop()
	n, err := b.ReadCloser.Read(p)
	b.sent += int64(n)
	var work time.Duration
	if errors.Is(err, io.EOF) {
		work = min(time.Duration(b.sent/slowestWork)*time.Second, longestWork)
	}
	b.restart(0, work)
	return n, err
}
