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
	// firstPatience is how long a server may neither take nor give a byte.
	firstPatience = 20 * time.Second
	// admittedPatience multiplies that once the server has asked for the body, and so is there. The upload
	// may then wait two minutes for its turn, or lie in the buffers before a slow link.
	admittedPatience = 8
	// slowestWork is the bytes a second at which a server must get through an upload, which may be compressed.
	slowestWork = 32 << 10
	longestWork = 4 * time.Minute
)

// errStalled is a server that holds the connection and does nothing.
var errStalled = errors.New("it does not respond")

// watch ends one attempt at a request when it makes no headway.
type watch struct {
	mutex    sync.Mutex
	timer    *time.Timer
	patience time.Duration
	// work is what the server gets on top, once it has the whole body.
	work time.Duration
}

// watched runs an attempt under a watch.
func (c *Client) watched(ctx context.Context, patience time.Duration, attempt func(context.Context, *watch) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	w := &watch{timer: time.AfterFunc(patience, func() { cancel(errStalled) }), patience: patience}
	defer w.timer.Stop()
	err := attempt(httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{Got100Continue: func() {
		w.restart(admittedPatience*c.patience, 0)
	}}), w)
	if err != nil && errors.Is(context.Cause(ctx), errStalled) {
		return unreachable{fmt.Errorf("cannot reach %s: %w", c.base, errStalled)}
	}
	return err
}

// restart notes headway. It may raise the time that is allowed, and never lowers it.
func (w *watch) restart(patience, work time.Duration) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.patience, w.work = max(w.patience, patience), max(w.work, work)
	w.timer.Reset(w.patience + w.work)
}

// watchedBody is a request's body whose reads count as headway.
type watchedBody struct {
	io.ReadCloser
	*watch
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
