package client

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
)

// download takes an answer of any length as it comes.
type download struct {
	out io.Writer
	*watchdog
}

// Backup copies the server's backup to out. Whether it is whole is for the caller to verify.
func (c *Client) Backup(ctx context.Context, out io.Writer) error {
	// The server is silent while it copies its database.
	return c.watched(ctx, answerTimeout, func(ctx context.Context, watch *watchdog) error {
		request, err := c.newRequest(ctx, http.MethodGet, "/backup", nil, nil)
		if err != nil {
			return err
		}
		return c.send(request, download{out, watch})
	})
}

func (d download) receive(body io.Reader) error {
	buffer := make([]byte, 64<<10)
	for {
		d.timer.Reset(d.timeout)
		n, broken := body.Read(buffer)
		// To wait for our own output is no fault of the server's.
		d.timer.Stop()
		if _, err := d.out.Write(buffer[:n]); err != nil || errors.Is(broken, io.EOF) {
			return err
		}
		if broken != nil {
			return fmt.Errorf("the server's answer broke off, and its log may say why: %w", broken)
		}
	}
}
