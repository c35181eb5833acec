package client

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"
)

const (
	// firstPatience is how long a server may neither take nor give a byte.
	firstPatience = 20 * time.Second
	// slowestWork is the bytes a second at which a server must get through an upload, which may be compressed.
	slowestWork = 32 << 10
	longestWork = 4 * time.Minute
)

// errStalled is a server that holds the connection and does nothing.
var errStalled = errors.New("it does not respond")

// watch ends one attempt at a request when it makes no headway.
type watch struct {
	timer    *time.Timer
	patience time.Duration
}

// watched runs an attempt under a watch.
func (c *Client) watched(ctx context.Context, patience time.Duration, attempt func(context.Context, watch) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	timer := time.AfterFunc(patience, func() { cancel(errStalled) })
	defer timer.Stop()
	err := attempt(ctx, watch{timer, patience})
	if err != nil && errors.Is(context.Cause(ctx), errStalled) {
		return unreachable{fmt.Errorf("cannot reach %s: %w", c.base, errStalled)}
	}
	return err
}

// watchedBody is a request's body whose reads count as headway.
type watchedBody struct {
	io.ReadCloser
	watch
	sent int64
}

func (b *watchedBody) Read(p []byte) (int, error) {
	// To wait for our own disk is no fault of the server's.
	b.timer.Stop()
	n, err := b.ReadCloser.Read(p)
	b.sent += int64(n)
	wait := b.patience
	if errors.Is(err, io.EOF) {
		wait += min(time.Duration(b.sent/slowestWork)*time.Second, longestWork)
	}
	b.timer.Reset(wait)
	return n, err
}
